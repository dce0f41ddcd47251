"""The most frequent pairs at one step of training. The first is the next to be merged."""

from llmexplorer.core.bpe.trained import Trained
from llmexplorer.gui.widgets.table_model import Chips, RowsModel


class LeadingPairsModel(RowsModel):
    headings = ("Next to merge", "Count")
    right_aligned = (1,)

    def show(self, trained: Trained, merges_done: int) -> None:
        leaders = trained.leaders[merges_done : merges_done + 1].reshape(-1, 3).tolist()
        pairs = [leader for leader in leaders if leader[2]]
        with self.resetting(len(pairs)):
            self._pairs, self._vocabulary = pairs, trained.vocabulary

    def cell(self, row: int, column: int) -> int | Chips:
        left, right, count = self._pairs[row]
        return int(count) if column else Chips([left, right], self._vocabulary)
