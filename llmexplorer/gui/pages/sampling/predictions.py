"""The current window as its next-token tasks."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from llmexplorer.core.base.visible import visible_bytes
from llmexplorer.core.plan.token_uses import id_at
from llmexplorer.core.sampling.batches import IGNORED
from llmexplorer.gui.pages.sampling.batches.model import MASKED_TIP, TOOLTIP_ROLE
from llmexplorer.gui.pages.sampling.row_cells import RowCells
from llmexplorer.gui.state.descriptions import why_no_window, window_settings
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import row
from llmexplorer.gui.widgets.painting.chips import TOKEN_KEY, colour
from llmexplorer.gui.widgets.painting.flow import metrics_for
from llmexplorer.gui.widgets.painting.picture import Picture
from llmexplorer.gui.widgets.table_model import DISPLAY_ROLE, USER_ROLE, Chips, Index, RowsModel
from llmexplorer.gui.widgets.tables import Table
from llmexplorer.gui.widgets.zoom import content_px, px

if TYPE_CHECKING:
    from llmexplorer.core.scoring.inspecting import Guesses

_HEADINGS = "Task", "Given", "", "predict"
_MODEL_HEADINGS = "the model's guess", "its chance", "target's loss"
_WIDTHS, _WIDTHS_WITH_MODEL = [56, 0, 28, 170], [56, 0, 28, 130, 130, 90, 96]
_TOKEN_WIDTH = 80  # ample, so that the columns stay put from window to window
_CONTEXT_SHOWN = 48  # more than fit a row
_INK_ROLE = int(Qt.ItemDataRole.ForegroundRole)


class PredictionsModel(RowsModel):
    """A row for each target of the current window, which is given its own span up to there."""

    headings: tuple[str, ...] = _HEADINGS
    right_aligned = (0, 5, 6)

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state, self._corpus, self._plan = state, state.corpus, state.plan
        self._side, self._window_index = state.side, 0
        self._cells = RowCells(state.corpus, state.plan, [])
        self._guesses: Guesses | None = None

    def refresh(self) -> None:
        state, plan = self._state, self._state.plan
        self._side, self._window_index = state.side, state.window_index or 0
        spans = [] if state.window_index is None else state.side.spans(state.window_index)
        stream, before = plan.stream, self._plan.stream
        is_same_stream = stream is before or (stream.is_whole and before.is_whole)
        shown = self._cells.spans, self._corpus, self._plan.spec.loss
        if (spans, state.corpus, plan.spec.loss) != shown or not is_same_stream:
            cells = RowCells(state.corpus, plan, spans)
            with self.resetting(cells.used):
                self._cells, self._corpus, self._plan = cells, state.corpus, plan

    def take_guesses(self, is_shown: Callable[[], bool]) -> None:
        """Has the model's columns while there is one, and fills them once it has answered."""
        losses, guesses = self._state.losses, None
        headings: tuple[str, ...] = _HEADINGS
        if losses and not losses.problem and losses.current:
            guesses = losses.guesses("predictions", losses.current, is_shown)
            headings += _MODEL_HEADINGS
        is_news, self._guesses = guesses is not self._guesses, guesses
        if headings != self.headings:
            with self.resetting(self._cells.used):
                self.headings = headings
        elif is_news and self.rowCount():
            last = self.index(self.rowCount() - 1, self.columnCount() - 1)
            self.dataChanged.emit(self.index(0, 0), last)

    def _guess(self, row: int, column: int) -> str | Chips:
        from llmexplorer.gui.state.model.wording import chance_text, guess_text

        if not self._guesses or row >= len(self._guesses):
            return "" if column else "…"
        expected, vocabulary = self._guesses[row].expectation, self._corpus.tokenizer.vocabulary
        if column == 1:
            return chance_text(expected.probabilities[0])
        if column == 2:
            return "" if expected.target_loss is None else f"{expected.target_loss:.2f}"
        if 0 <= expected.ids[0] < len(vocabulary):  # in the target's tint, as its rival
            return Chips(
                expected.ids[:1], vocabulary, self._plan.stream.token_index(self.target(row))
            )
        return guess_text(vocabulary, expected.ids[0])

    def target(self, row: int) -> int:
        position = self._cells.position(row)
        assert position is not None  # padding has no row
        return position + 1

    def row_of(self, target: int) -> int | None:
        return self._side.column_of(self._window_index, target - 1) if self._cells.spans else None

    def cell(self, row: int, column: int) -> str | int | Chips:
        stream, vocabulary = self._plan.stream, self._corpus.tokenizer.vocabulary
        target = self.target(row)
        if column >= len(_HEADINGS):
            return self._guess(row, column - len(_HEADINGS))
        if column == 1:
            given = self._cells.position_id(row) + 1
            context = range(target - min(given, _CONTEXT_SHOWN), target)
            ids, first = stream.read(context).tolist(), stream.token_index(context.start)
            is_cut = given > _CONTEXT_SHOWN
            return Chips(ids, vocabulary, first, keep_end=True, is_cut=is_cut, starts_left=True)
        if column == 3:
            token_id = id_at(stream, target)
            if self._cells.is_masked(row):
                return f"masked ({IGNORED}): {visible_bytes(vocabulary.pieces[token_id])}"
            return Chips([token_id], vocabulary, stream.token_index(target))
        return "→" if column else row + 1

    def data(self, index: Index, role: int = DISPLAY_ROLE) -> Any:
        if role == USER_ROLE and index.column() == 3:
            return self._cells.target_id(index.row())
        if role in (TOOLTIP_ROLE, _INK_ROLE) and self._cells.is_masked(index.row()):
            return MASKED_TIP if role == TOOLTIP_ROLE else colour(theme.current().faint)
        return super().data(index, role)


class PredictionsPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._model = PredictionsModel(state)
        self._table = Table(self._model, "predictions", "Next-token tasks of the window")
        self._table.empty_hint = lambda: why_no_window(state)
        self._table.chosen.connect(self._lead_to_text)
        layout = row(margin=6, spacing=0)
        layout.addWidget(self._table, 1)
        layout.addStretch()
        self.setLayout(layout)
        self._table.set_widths(_WIDTHS)
        state.losses_changed.connect(self._refresh_guesses)
        state.window_changed.connect(self._refresh)
        state.selection_changed.connect(self._refresh)
        state.display_changed.connect(self._restyle)
        self._restyle()

    def picture(self) -> Picture:
        return Picture(self._table, window_settings(self._state), [TOKEN_KEY])

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _fit(self) -> None:
        """Narrows the table for a short window, to keep each target near what is given."""
        widths = _WIDTHS if self._model.headings == _HEADINGS else _WIDTHS_WITH_MODEL
        given = _TOKEN_WIDTH * min(self._state.plan.spec.max_length + 1, _CONTEXT_SHOWN)
        self._table.setMaximumWidth(px(sum(widths)) + content_px(given))

    def _restyle(self) -> None:
        display = self._state.display
        self._table.set_metrics(metrics_for(content_px(13), display.ids, display.whitespace))
        self._fit()

    def _lead_to_text(self, index: QModelIndex) -> None:
        self._state.select_position(self._model.target(index.row()), self._state.window_index)

    def _refresh_guesses(self) -> None:
        if self.isVisible():
            self._model.refresh()
            before = self._model.headings
            self._model.take_guesses(self.isVisible)
            if self._model.headings != before:
                if before == _HEADINGS:
                    self._table.set_widths(_WIDTHS_WITH_MODEL, lesser=(5, 0))
                else:
                    self._table.set_widths(_WIDTHS)
            self._fit()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        self._refresh_guesses()
        rows = map(self._model.row_of, self._state.selected_positions)
        chosen = next((each for each in rows if each is not None), None)
        self._table.clearSelection()
        if chosen is not None:
            self._table.selectRow(chosen)
