"""Each hit of the search, in its context."""

from llmexplorer.core.analysis.search import Hits
from llmexplorer.core.base.visible import visible
from llmexplorer.core.corpus.places import place_of
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.table_model import ROOT, Chips, RowsModel

_CONTEXT = 24  # tokens


class HitsModel(RowsModel):
    headings = ("Hit", "Before", "Found", "After", "Where")
    right_aligned = (0, 1)

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state, self._corpus = state, state.corpus
        self.hits = Hits()

    def refresh(self) -> None:
        hits, known = self._state.hits or Hits(), self._row_count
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
        return visible(
            str(place_of(corpus, tokens.start, int(self.hits.listed["bytes_in"][row]))), " "
        )
