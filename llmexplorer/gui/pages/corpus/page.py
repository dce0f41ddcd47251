"""The page on what a corpus holds. The text stands below, since the tables are wide."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from llmexplorer.gui.pages.corpus.documents.fate_panel import FatePanel
from llmexplorer.gui.pages.corpus.recipe.card import RecipePanel
from llmexplorer.gui.pages.corpus.recipe.edits.changes import ChangesPanel
from llmexplorer.gui.pages.corpus.recipe.values_card import ValuesPanel
from llmexplorer.gui.pages.page import Page
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.cards import CardStack, splitter
from llmexplorer.gui.widgets.controls import column
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_MOST_KEPT_HEIGHT = 250  # so that the app fits a small screen at any zoom


class CorpusPage(Page):
    def __init__(self, state: State) -> None:
        super().__init__(state, "Corpus", "corpus_tabs")
        rows = splitter(Qt.Orientation.Vertical, self.editor_place, self.tabs_card, self.text_card)
        recipe, values = RecipePanel(state), ValuesPanel(state)
        self.side_panels = {"Recipe": recipe, "Values": values}
        right = CardStack({"recipe": recipe, "values": values})
        lower = right.widget(1)  # a chart that scrolls is of no use
        assert lower is not None
        follow_zoom(lower, lambda: lower.setMinimumHeight(min(px(160), _MOST_KEPT_HEIGHT)))
        columns = splitter(Qt.Orientation.Horizontal, rows, right)
        columns.setStretchFactor(0, 1)
        self.splitters = {"corpus_columns": columns, "corpus_rows": rows, "corpus_right": right}
        self.usual_sizes = {
            "corpus_columns": [1040, 380],
            "corpus_rows": [1100, 5200, 2500],
            "corpus_right": [5000, 2800],
        }
        self.setLayout(column(columns))
        self._values_card, self._shown_state = lower, state
        self._arranged = "", False
        self._had_values = self._has_values
        state.corpus_changed.connect(self._follow_corpus)

    @property
    def _has_values(self) -> bool:
        """One document has nothing to be compared with."""
        return self._shown_state.corpus.document_count > 1

    def arrange(self, filled: str, is_typing: bool) -> None:
        self._arranged = filled, is_typing
        super().arrange(filled, is_typing)
        if not self._has_values and not filled:
            self._values_card.hide()

    def _follow_corpus(self) -> None:
        if self._had_values != self._has_values:
            self._had_values = self._has_values
            self.arrange(*self._arranged)

    def around_text(self, state: State) -> QWidget:
        return ChangesPanel(state, FatePanel(state, self.text_place))
