"""The page on what a corpus holds. The text stands below, since the tables are wide."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from llmexplorer.gui.pages.corpus.fate_panel import FatePanel
from llmexplorer.gui.pages.page import Page
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.cards import splitter
from llmexplorer.gui.widgets.controls import column


class CorpusPage(Page):
    def __init__(self, state: State) -> None:
        super().__init__(state, "Corpus", "corpus_tabs")
        rows = splitter(Qt.Orientation.Vertical, self.editor_place, self.tabs_card, self.text_card)
        self.splitters = {"corpus_rows": rows}
        self.usual_sizes = {"corpus_rows": [1100, 5200, 2500]}
        self.setLayout(column(rows))

    def around_text(self, state: State) -> QWidget:
        return FatePanel(state, self.text_place)
