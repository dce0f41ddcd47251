"""The documents, with their sources and lengths; and the groups of duplicates among them."""

from llmexplorer.core.base.arrays import Indices, Records
from llmexplorer.core.base.visible import visible
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.places import place_of
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.gui.widgets.table_model import Chips, RowsModel

_OPENING_TOKENS = 40


def _opening(corpus: Corpus, document: range) -> str:
    return visible(
        corpus.text(document.start, min(document.stop, document.start + _OPENING_TOKENS)), " "
    )


class DocumentsModel(RowsModel):
    headings = ("Document", "Source", "Tokens", "Starts with")
    right_aligned = (0, 2)

    def show(self, corpus: Corpus, order: Indices | range) -> None:
        with self.resetting(len(order)):
            self._corpus, self.order = corpus, order

    def tokens(self, row: int) -> range:
        return self._corpus.document(int(self.order[row]))

    def cell(self, row: int, column: int) -> str | int:
        match column:
            case 0:
                return int(self.order[row])
            case 1:
                return visible(str(place_of(self._corpus, self.tokens(row).start)), " ")
            case 2:
                return len(self.tokens(row))
        return _opening(self._corpus, self.tokens(row))


class DuplicatesModel(RowsModel):
    headings = ("Copies", "Starts with")
    right_aligned = (0,)

    def show(self, corpus: Corpus, groups: Records) -> None:
        with self.resetting(len(groups)):
            self._corpus, self.groups = corpus, groups

    def cell(self, row: int, column: int) -> str | int:
        first, copies = self.groups[["first", "copies"]][row].tolist()
        return _opening(self._corpus, self._corpus.document(first)) if column else int(copies)


class TopTokensModel(RowsModel):
    headings = ("Token", "Count")
    right_aligned = (1,)

    def show(self, tokenizer: Tokenizer, ids: Indices, counts: Indices) -> None:
        with self.resetting(len(ids)):
            self._vocabulary, self._ids, self._counts = tokenizer.vocabulary, ids, counts

    def cell(self, row: int, column: int) -> int | Chips:
        token_id = int(self._ids[row])
        return int(self._counts[token_id]) if column else Chips([token_id], self._vocabulary, row)
