"""The corpus's split words, filtered and sorted."""

import numpy as np

from llmexplorer.core.analysis.split_words import SplitWords
from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.visible import visible
from llmexplorer.core.tokenizers.vocabulary import Vocabulary
from llmexplorer.gui.widgets.table_model import Chips, RowsModel

_SHOWN = 60  # characters or fragments of a very long word


class SplitWordsModel(RowsModel):
    headings = ("Word", "Fragments", "Count", "Tokens spent")
    sort_keys = ("word", "fragments", "count", "tokens")
    right_aligned = (2, 3)
    table: SplitWords | None = None
    rows: Indices = np.empty(0, np.int64)

    def show(self, table: SplitWords | None, rows: Indices, vocabulary: Vocabulary) -> None:
        with self.resetting(len(rows)):
            self.table, self.rows, self._vocabulary = table, rows, vocabulary

    def cell(self, row: int, column: int) -> str | int | Chips:
        assert self.table is not None
        table, at = self.table, self.rows[row]
        match column:
            case 0:
                return visible(table.word(at)[:_SHOWN])
            case 1:
                ids = table.ids(at)
                return Chips(ids[:_SHOWN], self._vocabulary, is_cut=len(ids) > _SHOWN)
            case 2:
                return int(table.counts[at])
        return int(table.counts[at] * table.fragment_counts[at])
