"""The most frequent pairs at one step of training. The first is the next to be merged."""

from llmexplorer.core.bpe.history import History
from llmexplorer.gui.widgets.table_model import Chips, RowsModel


class LeadingPairsModel(RowsModel):
    headings = ("Next to merge", "Count")
    right_aligned = (1,)

    def show(self, history: History, merges_done: int) -> None:
        pairs = history.leaders_after(merges_done)
        with self.resetting(len(pairs)):
            self._pairs, self._vocabulary = pairs, history.vocabulary

    def cell(self, row: int, column: int) -> int | Chips:
        left, right, count = self._pairs[row]
        return int(count) if column else Chips([left, right], self._vocabulary)
