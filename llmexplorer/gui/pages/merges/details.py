"""The tables of a word: the IDs and bytes of its tokens, and its variants."""

from collections.abc import Callable

from llmexplorer.core.base.visible import escaped_bytes
from llmexplorer.core.bpe.trace import variants_of
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.vocabulary import Vocabulary
from llmexplorer.gui.widgets.painting.flow import metrics_for
from llmexplorer.gui.widgets.table_model import Chips, RowsModel
from llmexplorer.gui.widgets.tables import Table
from llmexplorer.gui.widgets.zoom import follow_zoom, px


class _TokensModel(RowsModel):
    headings = ("Token", "ID", "Bytes")

    def show(self, ids: list[int], vocabulary: Vocabulary) -> None:
        with self.resetting(len(ids)):
            self._ids, self._vocabulary = ids, vocabulary

    def cell(self, row: int, column: int) -> str | Chips:
        token_id = self._ids[row]
        if column == 0:
            return Chips([token_id], self._vocabulary, row)
        return str(token_id) if column == 1 else escaped_bytes(self._vocabulary.pieces[token_id])


class _VariantsModel(RowsModel):
    """Each form in a row: as it is, and beside it with the space that it has inside a sentence."""

    headings = ("At the start, with IDs", "After a space")

    def show(self, word: str, tokenizer: Tokenizer) -> None:
        variants = variants_of(word)
        with self.resetting(len(variants) // 2):
            self._variants, self._tokenizer = variants, tokenizer

    def variant(self, row: int, column: int) -> str:
        return self._variants[2 * row + column]

    def cell(self, row: int, column: int) -> Chips:
        ids = self._tokenizer.encode_array(self.variant(row, column)).tolist()
        return Chips(ids, self._tokenizer.vocabulary)


class BytesTable(Table):
    def __init__(self, name: str) -> None:
        self.tokens = _TokensModel()
        super().__init__(self.tokens, name, "IDs and bytes of the tokens")
        self.set_widths([110, 60, 0])


class VariantsTable(Table):
    def __init__(self, name: str, choose: Callable[[str], object]) -> None:
        self.variants = _VariantsModel()
        super().__init__(self.variants, name, "Variants of the word")
        follow_zoom(self, lambda: self.set_metrics(metrics_for(px(12))))
        self.set_widths([0, 0])
        self.setSelectionBehavior(Table.SelectionBehavior.SelectItems)
        self.activated.connect(lambda at: choose(self.variants.variant(at.row(), at.column())))
