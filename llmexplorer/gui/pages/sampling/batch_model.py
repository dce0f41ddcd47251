"""The inputs, or the targets, of the current batch. `Qt.UserRole` gives token IDs."""

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, Qt

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.visible import visible_bytes
from llmexplorer.gui.state.descriptions import token_details
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import plain_tooltip
from llmexplorer.gui.widgets.table_model import (
    ALIGNMENT_ROLE,
    DISPLAY_ROLE,
    MOST_ROWS,
    ROOT,
    USER_ROLE,
    Index,
)

_BACKGROUND_ROLE = int(Qt.ItemDataRole.BackgroundRole)
_TOOLTIP_ROLE = int(Qt.ItemDataRole.ToolTipRole)
_CENTRE = Qt.AlignmentFlag.AlignCenter


class BatchModel(QAbstractTableModel):
    def __init__(self, state: State, shift: int) -> None:
        """`shift` is 0 for the inputs and 1 for the targets."""
        super().__init__()
        self._state, self._shift = state, shift
        self._corpus, self._side = state.corpus, state.side
        self._windows: Indices = np.empty(0, np.int64)
        self._columns = 0
        self._current: int | None = None
        self.shows_pieces = False
        self.refresh()

    def refresh(self) -> None:
        state, side = self._state, self._state.side
        batches, batch_index, windows = state.batches_of(side), state.batch_index, self._windows[:0]
        if batches is not None and batch_index is not None:
            rows = side.rows_of(range(batch_index, batch_index + 1))
            windows = batches.windows_at(rows[:MOST_ROWS])
        columns = min(side.spec.max_length, MOST_ROWS) if len(windows) else 0
        reshaped = (len(windows), columns) != (len(self._windows), self._columns)
        if reshaped:
            self.beginResetModel()
        self._corpus, self._side, self._current = state.corpus, side, state.window_index
        self._windows, self._columns = windows, columns
        colours = theme.current()
        self._highlight = theme.translucent(colours.target if self._shift else colours.accent, 0.14)
        if reshaped:
            self.endResetModel()
        elif columns:  # so the view keeps its scroll position and its current cell
            self.dataChanged.emit(self.index(0, 0), self.index(len(windows) - 1, columns - 1))
            self.headerDataChanged.emit(Qt.Orientation.Vertical, 0, len(windows) - 1)

    def token_index(self, index: Index) -> int:
        token_index = self._side.token_at(self.window_index(index.row()), index.column())
        assert token_index is not None  # sliding windows have no padding
        return token_index + self._shift

    def window_index(self, row: int) -> int:
        return int(self._windows[row])

    def index_of(self, token_index: int) -> Index:
        """Returns the token's cell in the current window's row, if there is one."""
        for row in np.flatnonzero(self._windows == self._current).tolist():
            column = self._side.column_of(self.window_index(row), token_index - self._shift)
            if column is not None:
                return self.index(row, column)
        return ROOT

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self._windows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else self._columns

    def data(self, index: Index, role: int = DISPLAY_ROLE) -> Any:
        if role in (DISPLAY_ROLE, USER_ROLE) and index.isValid():
            token_id = int(self._corpus.tokens[self.token_index(index)])
            if role == USER_ROLE:
                return token_id
            piece = self._corpus.tokenizer.vocabulary.pieces[token_id]
            return visible_bytes(piece) if self.shows_pieces else str(token_id)
        if role == ALIGNMENT_ROLE:
            return _CENTRE
        if role == _BACKGROUND_ROLE and self._windows[index.row()] == self._current:
            return self._highlight
        if role == _TOOLTIP_ROLE:
            return plain_tooltip(token_details(self._state, self.token_index(index)))
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = DISPLAY_ROLE
    ) -> Any:
        if role != DISPLAY_ROLE:
            return None
        if orientation == Qt.Orientation.Horizontal:
            return str(section)
        return f"window {self.window_index(section):,}"
