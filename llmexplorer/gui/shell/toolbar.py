"""The row of controls over the text."""

from collections.abc import Callable

from PySide6.QtWidgets import QCheckBox, QWidget

from llmexplorer.gui.shell.find_bar import FindBar
from llmexplorer.gui.state.finder import Finder
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import button, named, row
from llmexplorer.gui.widgets.tokenizer_box import TokenizerBox

Action = Callable[[], object]


class Toolbar(QWidget):
    def __init__(
        self, state: State, finder: Finder, open_: Action, type_: Action, export: Action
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
        self._switches = {
            "ids": named(QCheckBox("IDs"), "show_ids", "Show IDs"),
            "whitespace": named(QCheckBox("Whitespace"), "show_whitespace", "Show whitespace"),
        }
        for name, switch in self._switches.items():
            switch.clicked.connect(lambda on, name=name: state.change_display(**{name: on}))
        self.find_bar = FindBar(state, finder)
        layout = row(opening, self.typing, self.tokenizers, spacing=8)
        for switch in self._switches.values():
            layout.addWidget(switch)
        layout.addSpacing(6)
        layout.addWidget(self.find_bar, 1)
        layout.addWidget(button("Export…", export, "primary"))
        self.setLayout(layout)
        state.corpus_replaced.connect(self._refresh)
        state.display_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        self.tokenizers.show_tokenizer(self._state.corpus.tokenizer)
        for name, switch in self._switches.items():
            switch.setChecked(getattr(self._state.display, name))
