"""The current window as its next-token tasks."""

from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QWidget

from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import column
from llmexplorer.gui.widgets.flow import metrics_for
from llmexplorer.gui.widgets.table_model import Chips, RowsModel
from llmexplorer.gui.widgets.tables import Table

_CONTEXT_SHOWN = 48  # more than fit a row


class PredictionsModel(RowsModel):
    """A row for each target of the current window: row i has i + 1 tokens of context."""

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
            return Chips(corpus.ids(first, target), vocabulary, first, keep_end=True, is_cut=is_cut)
        if column == 3:
            return Chips(corpus.ids(target, target + 1), vocabulary, target)
        return "→" if column else row + 1


class PredictionsPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._model = PredictionsModel(state)
        self._table = Table(self._model, "predictions", "Next-token tasks of the window")
        self._table.empty_hint = lambda: "No window fits yet. Lower max_length, or add text."
        self._table.chosen.connect(self._lead_to_text)
        self.setLayout(column(self._table, margin=6))
        state.window_changed.connect(self._model.refresh)
        state.selection_changed.connect(self._show_selection)
        state.display_changed.connect(self._restyle)
        self._model.refresh()
        self._restyle()

    def _restyle(self) -> None:
        display = self._state.display
        self._table.set_metrics(
            metrics_for(round(13 * display.zoom), display.ids, display.whitespace)
        )
        self._table.set_widths([56, 0, 28, round(220 * display.zoom)])

    def _lead_to_text(self, index: QModelIndex) -> None:
        self._state.select_token(self._model.targets[index.row()], self._state.window_index)

    def _show_selection(self) -> None:
        selection, targets = self._state.selection, self._model.targets
        self._table.clearSelection()
        if selection and selection[0] in targets:
            self._table.selectRow(targets.index(selection[0]))
