"""The row of controls over the pages: what is open, which page is shown, Find and Export."""

from collections.abc import Callable

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QLayoutItem, QMenu, QSizePolicy, QWidget

from llmexplorer.gui.pages.contents import PAGES
from llmexplorer.gui.shell.find_bar import FindBar
from llmexplorer.gui.state.finder import Finder
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import (
    STRETCH,
    Button,
    Segments,
    button,
    holder,
    named,
    plain_tooltip,
    row,
)
from llmexplorer.gui.widgets.tokenizer_box import TokenizerBox
from llmexplorer.gui.widgets.wrapping_row import WrappingRow
from llmexplorer.gui.widgets.zoom import follow_zoom, px

Action = Callable[[], object]
_ARROW_WIDTH = 22


class _OpenButton(Button):
    """Opens files. Its arrow offers a folder too, since no system's chooser takes both."""

    folder_wanted = Signal()

    def __init__(self, choose_files: Action) -> None:
        super().__init__("Open…")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.clicked.connect(lambda: choose_files())
        self._menu = named(QMenu(self), "open_menu", "What to open")
        self._menu.addAction("Files…", self.click)
        self._menu.addAction("A folder…", self.folder_wanted.emit)
        follow_zoom(self, self._leave_room)

    def _leave_room(self) -> None:
        self.setStyleSheet(f"QPushButton {{ padding-right: {px(_ARROW_WIDTH + 4)}px }}")

    def _arrow(self) -> QRect:
        return self.rect().adjusted(self.width() - px(_ARROW_WIDTH), 0, 0, 0)

    def _offer(self) -> None:
        self._menu.popup(self.mapToGlobal(self.rect().bottomLeft()))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        arrow = self._arrow()
        with QPainter(self) as painter:
            painter.drawText(arrow, Qt.AlignmentFlag.AlignCenter, "▾")
            painter.fillRect(arrow.left(), 1, 1, arrow.height() - 2, theme.current().border)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._arrow().contains(event.position().toPoint()):
            self._offer()
        else:
            super().mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Down:
            self._offer()
        else:
            super().keyPressEvent(event)


class _CentredRow(WrappingRow):
    """Three parts, with the second as near to the middle as the others allow."""

    def extra_widths(self, line: list[QLayoutItem], spare: int) -> list[int]:
        if len(line) < 3:
            return super().extra_widths(line, spare)
        left, _, right = (item.sizeHint().width() for item in line)
        for_left = max(0, min((spare + right - left) // 2, spare))
        return [for_left, 0, spare - for_left]


class Toolbar(QWidget):
    def __init__(
        self,
        window: QWidget,
        state: State,
        finder: Finder,
        open_: Action,
        type_: Action,
        show_page: Callable[[str], object],
        export: Action,
    ) -> None:
        super().__init__(window)
        self._state = state
        tip = "Text, archives, records, exports or a workspace. The arrow opens a folder."
        self.opening = named(_OpenButton(open_), "open", "Open", tip)
        self.typing = named(button("Type text", type_), "type_text", "Type text")
        self.typing.setCheckable(True)
        self.tokenizers = TokenizerBox("tokenizer", "Tokenizer")
        self.tokenizers.requested.connect(state.requests.switch_tokenizer.emit)
        self._pages = Segments("page", "Page", {title: title for title in PAGES})
        self._pages.chosen.connect(show_page)
        for number, segment in enumerate(self._pages.buttons.values(), 1):
            segment.setToolTip(plain_tooltip(f"Alt+{number}"))
        self.find_bar = FindBar(window, state, finder, self._pages)
        _let_shrink(self.tokenizers, 110, 200)
        _let_shrink(self.find_bar, 90, 220)
        left = holder(row(self.opening, self.typing, self.tokenizers, STRETCH))
        right = holder(row(STRETCH, self.find_bar, button("Export…", export, "primary")))
        for side in (left, right):
            side.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setLayout(_CentredRow(left, self._pages, right))
        state.corpus_replaced.connect(self._refresh)
        state.view_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        self.tokenizers.show_tokenizer(self._state.corpus.tokenizer)
        self._pages.show_value(self._state.view.page)


def _let_shrink(field: QWidget, narrowest: int, widest: int) -> None:
    def fit() -> None:
        field.setMinimumWidth(px(narrowest))
        field.setMaximumWidth(px(widest))

    field.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    follow_zoom(field, fit)
