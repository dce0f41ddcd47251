"""The current window as its next-token tasks."""

from PySide6.QtCore import QModelIndex
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from llmexplorer.core.sampling.placing import id_at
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
        self._state, self._corpus, self._stream = state, state.corpus, state.plan.stream
        self._side, self._window_index = state.side, 0
        self._spans: list[Span] = []

    def refresh(self) -> None:
        state = self._state
        self._side, self._window_index = state.side, state.window_index or 0
        spans = [] if state.window_index is None else state.side.spans(state.window_index)
        stream = state.plan.stream
        is_same_stream = stream is self._stream or (stream.is_whole and self._stream.is_whole)
        if (spans, state.corpus) != (self._spans, self._corpus) or not is_same_stream:
            with self.resetting(sum(span.length for span in spans)):
                self._spans, self._corpus, self._stream = spans, state.corpus, stream

    def target(self, row: int) -> int:
        position = self._side.token_at(self._window_index, row)
        assert position is not None  # padding has no row
        return position + 1

    def row_of(self, target: int) -> int | None:
        return self._side.column_of(self._window_index, target - 1) if self._spans else None

    def _context(self, row: int) -> list[range]:
        """Returns the positions of the last of the tokens that a row is given."""
        context: list[range] = []
        wanted, skipped = row + 1, max(0, row + 1 - _CONTEXT_SHOWN)
        for span in self._spans:
            given = span.inputs[:wanted]
            context += filter(None, [given[skipped:]])
            wanted, skipped = wanted - len(given), max(0, skipped - len(given))
        return context

    def cell(self, row: int, column: int) -> str | int | Chips:
        stream, vocabulary = self._stream, self._corpus.tokenizer.vocabulary
        if column == 1:
            context = self._context(row)
            ids = [token_id for part in context for token_id in stream.read(part).tolist()]
            first = stream.token_index(context[0].start)
            return Chips(ids, vocabulary, first, keep_end=True, is_cut=row >= _CONTEXT_SHOWN)
        if column == 3:
            target = self.target(row)
            return Chips([id_at(stream, target)], vocabulary, stream.token_index(target))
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
        rows = map(self._model.row_of, self._state.selected_positions)
        row = next((each for each in rows if each is not None), None)
        self._table.clearSelection()
        if row is not None:
            self._table.selectRow(row)
