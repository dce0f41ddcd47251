"""Every token of the tokenizer."""

from functools import lru_cache

import numpy as np

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.visible import visible, visible_bytes
from llmexplorer.core.bpe.trace import parents_of
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.gui.widgets.table_model import Chips, RowsModel


class VocabularyModel(RowsModel):
    headings = ("ID", "Token", "Bytes", "Merged from", "Count")
    sort_keys = ("id", "text", "length", "id", "count")
    right_aligned = (0, 4)
    ids: Indices = np.empty(0, np.int64)

    def show(self, tokenizer: Tokenizer, ids: Indices, counts: Indices | None) -> None:
        with self.resetting(len(ids)):
            self._tokenizer, self.ids, self._counts = tokenizer, ids, counts
            self._origin = lru_cache(512)(self._describe_origin)

    def cell(self, row: int, column: int) -> str | int | Chips:
        token_id, vocabulary = int(self.ids[row]), self._tokenizer.vocabulary
        match column:
            case 0:
                return str(token_id)
            case 1:
                return Chips([token_id], vocabulary, token_id)
            case 2:
                return vocabulary.pieces[token_id].hex(" ")
            case 3:
                return self._origin(token_id)
        return "…" if self._counts is None else int(self._counts[token_id])

    def _describe_origin(self, token_id: int) -> str:
        vocabulary = self._tokenizer.vocabulary
        if parents := parents_of(token_id, self._tokenizer):
            return "  +  ".join(map(visible_bytes, parents))
        if token_id in vocabulary.special_ids:
            return "(special)"
        if len(vocabulary.pieces[token_id]) == 1 and self._tokenizer.lossless:
            return "(a byte)"
        return f"(stored as {visible(vocabulary.spelling(token_id))})"
