"""The current window as its next-token tasks: row i has i + 1 tokens of context."""

from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.table_model import Chips, RowsModel

_CONTEXT_SHOWN = 48  # more than fit a row


class PredictionsModel(RowsModel):
    headings = ("Task", "Given this context", "", "predict")
    right_aligned = (0, 1)

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state, self._corpus = state, state.corpus
        self.targets = range(0)

    def refresh(self) -> None:
        state = self._state
        targets = range(0)
        if state.window_index is not None:
            (span,) = state.side.spans(state.window_index)
            targets = span.targets
        if (targets, state.corpus) != (self.targets, self._corpus):
            with self.resetting(len(targets)):
                self.targets, self._corpus = targets, state.corpus

    def cell(self, row: int, column: int) -> str | int | Chips:
        corpus, target = self._corpus, self.targets[row]
        vocabulary = corpus.tokenizer.vocabulary
        if column == 1:
            first = target - min(row + 1, _CONTEXT_SHOWN)
            is_cut = row >= _CONTEXT_SHOWN
            return Chips(corpus.ids(first, target), vocabulary, first, True, is_cut)
        if column == 3:
            return Chips(corpus.ids(target, target + 1), vocabulary, target)
        return "→" if column else row + 1
