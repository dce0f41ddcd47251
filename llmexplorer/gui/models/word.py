"""A word's fragments, with their IDs and bytes."""

from llmexplorer.core.tokenizers.vocabulary import Vocabulary
from llmexplorer.gui.models.table import Chips, RowsModel


class FragmentsModel(RowsModel):
    headings = ("Fragment", "ID", "Bytes")

    def show(self, ids: list[int], vocabulary: Vocabulary) -> None:
        with self.resetting(len(ids)):
            self._ids, self._vocabulary = ids, vocabulary

    def cell(self, row: int, column: int) -> str | Chips:
        token_id = self._ids[row]
        if column == 0:
            return Chips([token_id], self._vocabulary, row)
        return str(token_id) if column == 1 else self._vocabulary.pieces[token_id].hex(" ")
