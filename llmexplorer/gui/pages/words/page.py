"""The page on how words become tokens. Where a row leads to the text, that stands beside it."""

from PySide6.QtCore import Qt

from llmexplorer.gui.pages.page import Page
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.cards import splitter
from llmexplorer.gui.widgets.controls import column


class WordsPage(Page):
    def __init__(self, state: State) -> None:
        super().__init__(state, "Words", "words_tabs")
        columns = splitter(Qt.Orientation.Horizontal, self.tabs_card, self.text_card)
        rows = splitter(Qt.Orientation.Vertical, self.editor_place, columns)
        rows.setStretchFactor(1, 1)
        self.splitters = {"words_rows": rows, "words_columns": columns}
        self.usual_sizes = {"words_rows": [100, 670], "words_columns": [8200, 6000]}
        self.setLayout(column(rows))
