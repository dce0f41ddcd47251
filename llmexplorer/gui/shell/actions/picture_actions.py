"""Which views can be pictured now, and saving and copying them."""

import re
from pathlib import Path

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from llmexplorer.gui.shell.actions.pictures import Figure
from llmexplorer.gui.shell.actions.saving import Saving
from llmexplorer.gui.shell.workbench import Workbench
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme


class PictureActions:
    def __init__(self, state: State, bench: Workbench, saving: Saving) -> None:
        self._state, self._bench, self._saving = state, bench, saving
        self.chosen_colours: theme.Theme | None = None  # until the user chooses, the app's

    @property
    def colours(self) -> theme.Theme:
        return self.chosen_colours or theme.current()

    def views(self) -> dict[str, QWidget]:
        """Returns the panels on the screen by title: first the one with the focus, else the tab."""
        bench, tab = self._bench, self._bench.page.tab.title
        panels = [(tab, bench.page.panel(tab)), ("Text", bench.text), ("Word", bench.sampling.word)]
        panels += bench.page.side_panels.items()
        focused = bench.window().focusWidget()
        panels.sort(key=lambda each: not (focused and each[1].isAncestorOf(focused)))
        return dict([each for each in panels if each[1].isVisible()] or panels[:1])

    def figure(self, title: str, panel: QWidget) -> Figure:
        return Figure(title, panel, self._state.corpus, self.colours)

    def save(self, title: str, panel: QWidget) -> bool:
        def content(path: Path) -> bytes:
            figure = self.figure(title, panel)
            return figure.as_svg() if path.suffix.lower() == ".svg" else figure.as_png()

        return self._saving.save_picture(re.sub(r"\W+", "-", title.lower()), content)

    def copy(self, title: str, panel: QWidget) -> None:
        QGuiApplication.clipboard().setImage(self.figure(title, panel).as_image())
        self._state.requests.notice.emit(Notice(f"Copied a picture of {title}.", "note"))

    def copy_front_view(self) -> None:
        self.copy(*next(iter(self.views().items())))
