"""The inputs or the targets of the current batch, as a table of tokens."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, Qt

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.visible import visible, visible_bytes
from llmexplorer.core.plan.token_uses import id_at
from llmexplorer.core.sampling.batches import IGNORED
from llmexplorer.core.sampling.trimming import batch_width
from llmexplorer.gui.pages.sampling.row_cells import MOST_NAMED, RowCells
from llmexplorer.gui.state.descriptions import position_details
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import plain_tooltip
from llmexplorer.gui.widgets.table_model import DISPLAY_ROLE, MOST_ROWS, ROOT, USER_ROLE, Index

TOOLTIP_ROLE = int(Qt.ItemDataRole.ToolTipRole)
_PADDING_TIPS = (
    "Padding fills the window up. Its input is the end-of-text token.",
    f"Padding has the target {IGNORED}, which the loss leaves out.",
)
MASKED_TIP = f"Masked: it is no part of an answer to learn, so its target is {IGNORED}."


class BatchModel(QAbstractTableModel):
    """One side of the current batch. `Qt.UserRole` gives the values that are exported."""

    def __init__(self, state: State, shift: int) -> None:
        """Makes the model of the inputs if `shift` is 0, or of the targets if it is 1."""
        super().__init__()
        self._state, self.shift = state, shift
        self.corpus, self.plan, self.side = state.corpus, state.plan, state.side
        self._windows: Indices = np.empty(0, np.int64)
        self._columns = 0
        self._current: int | None = None
        self._rows: dict[int, RowCells] = {}
        self.shows_pieces = self.shows_ids = True
        self.shows_positions = False  # in place of the IDs
        self.refresh()

    def refresh(self) -> None:
        state, side = self._state, self._state.side
        batches, batch_index = state.batches_of(side), state.batch_index
        windows: Indices = np.empty(0, np.int64)
        if batches is not None and batch_index is not None:
            rows = side.rows_of(range(batch_index, batch_index + 1))
            windows = batches.windows_at(rows[:MOST_ROWS])
        self.width = batch_width(side, windows) if len(windows) else side.spec.max_length
        columns = min(self.width, MOST_ROWS) if len(windows) else 0
        reshaped = (len(windows), columns) != (len(self._windows), self._columns)
        if reshaped:
            self.beginResetModel()
        self.corpus, self.side, self._current = state.corpus, side, state.window_index
        self.plan = state.plan
        self._windows, self._columns, self._rows = windows, columns, {}
        if reshaped:
            self.endResetModel()
        elif columns:  # so the view keeps its scroll position and its current cell
            self.dataChanged.emit(self.index(0, 0), self.index(len(windows) - 1, columns - 1))
            self.headerDataChanged.emit(Qt.Orientation.Vertical, 0, len(windows) - 1)

    def cells(self, row: int) -> RowCells:
        if row not in self._rows:
            spans = self.side.spans(self.window_index(row))
            self._rows[row] = RowCells(self.corpus, self.plan, spans)
        return self._rows[row]

    def position(self, row: int, column: int) -> int | None:
        """Returns where a cell's token stands in the stream, or None for padding."""
        position = self.cells(row).position(column)
        return None if position is None else position + self.shift

    def loss(self, row: int, column: int) -> float | None:
        """Returns the loss of a cell's target, once a model has scored its window."""
        losses = self._state.losses
        if not losses or self.plan is not self._state.plan:
            return None
        windows = losses.windows_beside([self.window_index(row)])
        return losses.loss_at(windows[0], column) if windows else None

    def mean_loss(self, row: int) -> float | None:
        losses = self._state.losses
        windows = losses.windows_beside([self.window_index(row)]) if losses else []
        return losses.mean_loss(windows[0]) if losses and windows else None

    def have_scored(self, rows: range, is_shown: Callable[[], bool]) -> None:
        if losses := self._state.losses:
            losses.want("batch", losses.windows_beside(map(self.window_index, rows)), is_shown)

    def window_index(self, row: int) -> int:
        return int(self._windows[row])

    def is_current(self, row: int) -> bool:
        return self.window_index(row) == self._current

    def current_row(self) -> int | None:
        rows = np.flatnonzero(self._windows == self._current)
        return int(rows[0]) if len(rows) else None

    def index_of(self, positions: list[int]) -> Index:
        """Returns the cell of the first of these that the current window's row has, if any."""
        row = self.current_row()
        if row is None:
            return ROOT
        window_index = self.window_index(row)
        columns = (self.side.column_of(window_index, each - self.shift) for each in positions)
        return next((self.index(row, column) for column in columns if column is not None), ROOT)

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self._windows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else self._columns

    def data(self, index: Index, role: int = DISPLAY_ROLE) -> Any:
        if role not in (DISPLAY_ROLE, USER_ROLE, TOOLTIP_ROLE) or not index.isValid():
            return None
        if role == TOOLTIP_ROLE:
            return plain_tooltip(self._details(index))
        cells, column = self.cells(index.row()), index.column()
        value = cells.target_id(column) if self.shift else cells.input_id(column)
        if role == USER_ROLE:
            return value
        if not self.shows_pieces:
            return str(value)
        number = cells.position_id(column) if self.shows_positions else value
        piece = self._piece(cells.position(column), value)
        return f"{piece}\n{number}" if self.shows_ids else piece

    def _piece(self, position: int | None, value: int) -> str:
        if position is None:
            return str(value) if value == IGNORED and not self.shows_ids else "pad"
        token_id = id_at(self.plan.stream, position + 1) if value == IGNORED else value
        return visible_bytes(self.corpus.tokenizer.vocabulary.pieces[token_id])

    def _details(self, index: Index) -> str:
        position = self.position(index.row(), index.column())
        lines = [
            _PADDING_TIPS[self.shift]
            if position is None
            else position_details(self._state, position)
        ]
        if self.plan.spec.by_document:
            lines.append(f"position {self.cells(index.row()).position_id(index.column()):,}")
        if self.shift and self.cells(index.row()).is_masked(index.column()):
            lines.append(MASKED_TIP)
        if self.shift and (loss := self.loss(index.row(), index.column())) is not None:
            lines.append(f"loss {loss:.2f}")
        return "\n".join(lines)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = DISPLAY_ROLE
    ) -> Any:
        if orientation == Qt.Orientation.Horizontal:
            return str(section) if role == DISPLAY_ROLE else None
        if role == TOOLTIP_ROLE:
            lines = [visible(str(place), " ") for place in self.cells(section).places]
            if len(lines) > MOST_NAMED:
                lines[-1] = "and more"
            return plain_tooltip("\n".join(lines))
        return f"window {self.window_index(section):,}" if role == DISPLAY_ROLE else None
