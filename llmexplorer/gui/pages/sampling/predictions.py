"""The current window as its next-token tasks."""

from PySide6.QtCore import QModelIndex
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from llmexplorer.core.sampling.windows import Span
from llmexplorer.gui.state.descriptions import window_settings
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.chips import TOKEN_KEY
from llmexplorer.gui.widgets.controls import column
from llmexplorer.gui.widgets.flow import metrics_for
from llmexplorer.gui.widgets.picture import Picture
from llmexplorer.gui.widgets.table_model import Chips, RowsModel
from llmexplorer.gui.widgets.tables import Table
from llmexplorer.gui.widgets.zoom import px

_CONTEXT_SHOWN = 48  # more than fit a row


class PredictionsModel(RowsModel):
    """A row for each target of the current window: row i has i + 1 tokens of context."""

    headings = ("Task", "Given", "", "predict")
    right_aligned = (0, 1)

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state, self._corpus = state, state.corpus
        self._side, self._window_index = state.side, 0
        self._spans: list[Span] = []

    def refresh(self) -> None:
        state = self._state
        self._side, self._window_index = state.side, state.window_index or 0
        spans = [] if state.window_index is None else state.side.spans(state.window_index)
        if (spans, state.corpus) != (self._spans, self._corpus):
            with self.resetting(sum(span.length for span in spans)):
                self._spans, self._corpus = spans, state.corpus

    def target(self, row: int) -> int:
        token_index = self._side.token_at(self._window_index, row)
        assert token_index is not None  # padding has no row
        return token_index + 1

    def row_of(self, target: int) -> int | None:
        return self._side.column_of(self._window_index, target - 1) if self._spans else None

    def _context(self, row: int) -> list[int]:
        """Returns the last of the tokens that a row is given."""
        context: list[int] = []
        wanted = row + 1
        for span in self._spans:
            given = span.inputs[:wanted]
            context += given[-_CONTEXT_SHOWN:]
            wanted -= len(given)
        return context[-_CONTEXT_SHOWN:]

    def cell(self, row: int, column: int) -> str | int | Chips:
        tokens, vocabulary = self._corpus.tokens, self._corpus.tokenizer.vocabulary
        if column == 1:
            context = self._context(row)
            ids, is_cut = tokens[context].tolist(), row >= _CONTEXT_SHOWN
            return Chips(ids, vocabulary, context[0], keep_end=True, is_cut=is_cut)
        if column == 3:
            return Chips([int(tokens[self.target(row)])], vocabulary, self.target(row))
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
        self._table.set_widths([56, 0, 28, 170])
        state.window_changed.connect(self._refresh)
        state.selection_changed.connect(self._refresh)
        state.display_changed.connect(self._restyle)
        self._restyle()

    def picture(self) -> Picture:
        legend = [TOKEN_KEY]
        return Picture(self._table, window_settings(self._state), legend)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _restyle(self) -> None:
        display = self._state.display
        self._table.set_metrics(metrics_for(px(13), display.ids, display.whitespace))

    def _lead_to_text(self, index: QModelIndex) -> None:
        self._state.select_position(self._model.target(index.row()), self._state.window_index)

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        self._model.refresh()
        selection = self._state.selection
        row = self._model.row_of(selection[0]) if selection else None
        self._table.clearSelection()
        if row is not None:
            self._table.selectRow(row)
