"""The row of controls over the text."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from llmexplorer.gui.pages.contents import PAGES
from llmexplorer.gui.shell.find_bar import FindBar
from llmexplorer.gui.state.finder import Finder
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import button, named, row
from llmexplorer.gui.widgets.segments import Segments
from llmexplorer.gui.widgets.tokenizer_box import TokenizerBox

Action = Callable[[], object]


class Toolbar(QWidget):
    def __init__(
        self,
        state: State,
        finder: Finder,
        open_: Action,
        type_: Action,
        show_page: Callable[[str], object],
        export: Action,
    ) -> None:
        super().__init__()
        self._state = state
        opening = button("Open…", open_)
        named(
            opening,
            "open",
            "Open",
            "Text, archives, records, exports or a workspace. Or drop them here.",
        )
        self.typing = named(button("Type text", type_), "type_text", "Type text")
        self.typing.setCheckable(True)
        self.tokenizers = TokenizerBox("tokenizer", "Tokenizer")
        self.tokenizers.requested.connect(state.requests.switch_tokenizer)
        self._pages = Segments("page", "Page", {title: title for title in PAGES})
        self._pages.chosen.connect(show_page)
        self.find_bar = FindBar(state, finder)
        layout = row(opening, self.typing, self.tokenizers, spacing=8)
        layout.addWidget(self._pages)
        layout.addSpacing(6)
        layout.addWidget(self.find_bar, 1)
        layout.addWidget(button("Export…", export, "primary"))
        self.setLayout(layout)
        state.corpus_replaced.connect(self._refresh)
        state.view_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        self.tokenizers.show_tokenizer(self._state.corpus.tokenizer)
        self._pages.show_value(self._state.view.page)
