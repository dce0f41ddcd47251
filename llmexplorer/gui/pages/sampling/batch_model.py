"""The inputs or the targets of the current batch, as a table of tokens."""

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, Qt

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.visible import visible, visible_bytes
from llmexplorer.core.corpus.places import Place, place_of
from llmexplorer.core.sampling.placing import id_at
from llmexplorer.gui.state.descriptions import position_details
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import plain_tooltip
from llmexplorer.gui.widgets.table_model import DISPLAY_ROLE, MOST_ROWS, ROOT, USER_ROLE, Index

TOOLTIP_ROLE = int(Qt.ItemDataRole.ToolTipRole)


class BatchModel(QAbstractTableModel):
    """One side of the current batch. `Qt.UserRole` gives token IDs."""

    def __init__(self, state: State, shift: int) -> None:
        """Makes the model of the inputs if `shift` is 0, or of the targets if it is 1."""
        super().__init__()
        self._state, self.shift = state, shift
        self.corpus, self.stream, self.side = state.corpus, state.plan.stream, state.side
        self._windows: Indices = np.empty(0, np.int64)
        self._columns = 0
        self._current: int | None = None
        self._places: dict[int, Place] = {}
        self.shows_pieces = self.shows_ids = True
        self.refresh()

    def refresh(self) -> None:
        state, side = self._state, self._state.side
        batches, batch_index = state.batches_of(side), state.batch_index
        windows: Indices = np.empty(0, np.int64)
        if batches is not None and batch_index is not None:
            rows = side.rows_of(range(batch_index, batch_index + 1))
            windows = batches.windows_at(rows[:MOST_ROWS])
        columns = min(side.spec.max_length, MOST_ROWS) if len(windows) else 0
        reshaped = (len(windows), columns) != (len(self._windows), self._columns)
        if reshaped:
            self.beginResetModel()
        self.corpus, self.side, self._current = state.corpus, side, state.window_index
        self.stream = state.plan.stream
        self._windows, self._columns, self._places = windows, columns, {}
        if reshaped:
            self.endResetModel()
        elif columns:  # so the view keeps its scroll position and its current cell
            self.dataChanged.emit(self.index(0, 0), self.index(len(windows) - 1, columns - 1))
            self.headerDataChanged.emit(Qt.Orientation.Vertical, 0, len(windows) - 1)

    def position(self, row: int, column: int) -> int | None:
        """Returns where a cell's token stands in the stream, or None for padding."""
        position = self.side.token_at(self.window_index(row), column)
        return None if position is None else position + self.shift

    def window_index(self, row: int) -> int:
        return int(self._windows[row])

    def is_current(self, row: int) -> bool:
        return self.window_index(row) == self._current

    def current_row(self) -> int | None:
        rows = np.flatnonzero(self._windows == self._current)
        return int(rows[0]) if len(rows) else None

    def place(self, row: int) -> Place:
        """Returns where a row starts in its source."""
        if row not in self._places:
            start = self.side.start(self.window_index(row))
            self._places[row] = place_of(self.corpus, self.stream.token_index(start))
        return self._places[row]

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
        position = self.position(index.row(), index.column())
        if position is None:
            return None
        if role == TOOLTIP_ROLE:
            return plain_tooltip(position_details(self._state, position))
        token_id = id_at(self.stream, position)
        if role == USER_ROLE:
            return token_id
        if not self.shows_pieces:
            return str(token_id)
        piece = visible_bytes(self.corpus.tokenizer.vocabulary.pieces[token_id])
        return f"{piece}\n{token_id}" if self.shows_ids else piece

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = DISPLAY_ROLE
    ) -> Any:
        if orientation == Qt.Orientation.Horizontal:
            return str(section) if role == DISPLAY_ROLE else None
        if role == TOOLTIP_ROLE:
            return plain_tooltip(visible(str(self.place(section)), " "))
        return f"window {self.window_index(section):,}" if role == DISPLAY_ROLE else None
