"""The hits of the search, each in its context."""

from PySide6.QtWidgets import QWidget

from llmexplorer.core.analysis.query import Query
from llmexplorer.core.analysis.search import Hits
from llmexplorer.core.base.units import counted
from llmexplorer.core.base.visible import visible
from llmexplorer.core.recipe.explaining.drop_rules import rule_for_hits
from llmexplorer.core.recipe.settings import Step
from llmexplorer.gui.pages.corpus.drop_buttons import DropButtons, Offer
from llmexplorer.gui.pages.corpus.rows import (
    PLACE_HEADING,
    CorpusRows,
    RoomyTable,
    place_text,
    place_width,
)
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import column
from llmexplorer.gui.widgets.painting.picture import Picture
from llmexplorer.gui.widgets.table_model import ROOT, Chips

_CONTEXT = 24  # tokens
_HINTS = {"running": "Searching…", "cut short": "No hits so far.", "done": "No hits."}


class HitsModel(CorpusRows):
    headings = ("Hit", "Before", "Found", "After", PLACE_HEADING)
    right_aligned = (0, 1)
    muted = (0, 4)
    with_tooltip = (4,)

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state, self._corpus = state, state.corpus
        self.hits = Hits()

    def refresh(self) -> None:
        hits, known = self._state.search.hits or Hits(), self._row_count
        if hits is self.hits:
            return
        if 0 < known <= len(hits.listed):  # more of the same search: keep the user's place
            self.hits = hits
            if known < len(hits.listed):
                self.beginInsertRows(ROOT, known, len(hits.listed) - 1)
                self._row_count = len(hits.listed)
                self.endInsertRows()
        else:
            with self.resetting(len(hits.listed)):
                self.hits, self._corpus = hits, self._state.corpus

    def cell(self, row: int, column: int) -> str | int | Chips:
        corpus, tokens = self._corpus, self.hits.tokens(row)
        match column:
            case 0:
                return self.hits.skipped + row + 1
            case 1:
                return visible(corpus.text(max(0, tokens.start - _CONTEXT), tokens.start), " ")
            case 2:
                ids = corpus.ids(tokens.start, min(tokens.stop, tokens.start + _CONTEXT))
                vocabulary = corpus.tokenizer.vocabulary
                return Chips(ids, vocabulary, tokens.start, is_cut=len(tokens) > _CONTEXT)
            case 3:
                return visible(corpus.text(tokens.stop, tokens.stop + _CONTEXT), " ")
        return place_text(corpus, tokens.start, int(self.hits.listed["bytes_in"][row]))


class HitsPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._model = HitsModel(state)
        self._table = RoomyTable(self._model, "hits", "Hits of the search")
        self._model.modelReset.connect(self._size_columns)
        self._table.cut_at_the_start(1, 4)
        self._table.empty_hint = self._hint
        self._table.chosen.connect(
            lambda index: state.search.go_to_hit(self._model.hits.skipped + index.row())
        )
        offer = Offer("drop_hits", "Drop the documents with a hit", self._step)
        self._drop = DropButtons(state, self._table, [offer])
        self._offered_for: Query | None = None
        self.setLayout(column(self._table, self._drop, margin=6, spacing=2))
        state.search.hits_changed.connect(self._refresh)
        self._refresh()

    def picture(self) -> Picture:
        hits = self._state.search.hits
        return Picture(self._table, counted(hits.count, "hit") if hits else "")

    def _step(self) -> Step:
        return Step("drop_if", rule_for_hits(self._state.corpus, self._model.hits))

    def _hint(self) -> str:
        if not self._state.search.hits:
            return "Press Ctrl+F to search."
        return _HINTS[self._state.search.stage]

    def _size_columns(self) -> None:
        self._table.set_widths([72, 0, 150, 0, place_width(self._state.corpus)])

    def _offer_to_drop(self) -> None:
        """The button outlasts a repeat of its search, as when reading ends, so no click is lost."""
        query, has_hits = self._model.hits.query, self._model.rowCount() > 0
        if has_hits or self._state.search.stage != "running" or query != self._offered_for:
            self._offered_for = query if has_hits else None
            self._drop.offer(has_hits)

    def _refresh(self) -> None:
        self._model.refresh()
        self._offer_to_drop()
        self._table.viewport().update()  # the hint may have changed
        if self._state.search.hit_index is not None:
            row = self._state.search.hit_index - self._model.hits.skipped
            if row != self._table.currentIndex().row():
                self._table.selectRow(row)
