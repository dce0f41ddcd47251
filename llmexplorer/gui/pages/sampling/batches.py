"""The inputs and targets of one batch, in the order that will be exported."""

from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QItemSelectionModel, QModelIndex, Qt
from PySide6.QtWidgets import QComboBox, QHeaderView, QWidget

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.visible import visible_bytes
from llmexplorer.gui.state.descriptions import order_pending, token_details
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import (
    IndexBox,
    column,
    icon_button,
    label,
    named,
    plain_tooltip,
    row,
    with_role,
    yielding_label,
)
from llmexplorer.gui.widgets.flow import metrics_for
from llmexplorer.gui.widgets.table_model import (
    ALIGNMENT_ROLE,
    DISPLAY_ROLE,
    MOST_ROWS,
    ROOT,
    USER_ROLE,
    Index,
)
from llmexplorer.gui.widgets.tables import Table

_BACKGROUND_ROLE = int(Qt.ItemDataRole.BackgroundRole)
_TOOLTIP_ROLE = int(Qt.ItemDataRole.ToolTipRole)
_CENTRE = Qt.AlignmentFlag.AlignCenter


class BatchModel(QAbstractTableModel):
    """One side of the current batch. `Qt.UserRole` gives token IDs."""

    def __init__(self, state: State, shift: int) -> None:
        """Makes the model of the inputs if `shift` is 0, or of the targets if it is 1."""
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
        batches, batch_index = state.batches_of(side), state.batch_index
        windows: Indices = np.empty(0, np.int64)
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
        """Returns the token's cell in the current window's row, or an invalid index."""
        for row_index in np.flatnonzero(self._windows == self._current).tolist():
            column_index = self._side.column_of(
                self.window_index(row_index), token_index - self._shift
            )
            if column_index is not None:
                return self.index(row_index, column_index)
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


class BatchesPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._caption = label("batch")
        self._number = named(IndexBox(state.go_to_batch), "batch_number", "Current batch")
        self._shape = yielding_label()
        self._mode = named(QComboBox(), "batch_cells", "Show IDs or pieces")
        self._mode.addItems(["IDs", "Pieces"])
        self._mode.currentIndexChanged.connect(self._restyle)
        self._models = [BatchModel(state, shift) for shift in (0, 1)]
        self._tables = [
            self._table(self._models[0], "batch_inputs", "Inputs of the batch"),
            self._table(self._models[1], "batch_targets", "Targets of the batch"),
        ]
        inputs, targets = self._tables
        for one, other in [(inputs, targets), (targets, inputs)]:
            one.verticalScrollBar().valueChanged.connect(other.verticalScrollBar().setValue)
            one.horizontalScrollBar().valueChanged.connect(other.horizontalScrollBar().setValue)
        controls = row(
            icon_button("left", "Previous batch", partial(state.step_batch, -1)),
            self._caption,
            self._number,
            icon_button("right", "Next batch", partial(state.step_batch, 1)),
            self._shape,
            self._mode,
        )
        sides = row(
            column(label("inputs", "heading"), inputs, spacing=0),
            column(label("targets: the same, one token later", "heading"), targets, spacing=0),
            spacing=18,
        )
        for position in (0, 1):
            sides.setStretch(position, 1)
        self.setLayout(column(controls, sides, margin=8, spacing=4))
        state.window_changed.connect(self._refresh)
        state.selection_changed.connect(self._show_selection)
        state.display_changed.connect(self._restyle)
        self._restyle()

    def _table(self, model: BatchModel, name: str, accessible_name: str) -> Table:
        table = with_role(Table(model, name, accessible_name), "cells")
        table.setSelectionBehavior(Table.SelectionBehavior.SelectItems)
        table.setShowGrid(True)
        table.verticalHeader().show()
        table.verticalHeader().setMinimumSectionSize(12)
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        table.empty_hint = self._why_empty
        table.chosen.connect(partial(self._lead_to_text, model))
        return table

    def _why_empty(self) -> str:
        if self._state.side.batch_count:
            return order_pending(self._state)
        return "There is no batch with these settings. The Sampling panel says why."

    def _lead_to_text(self, model: BatchModel, index: QModelIndex) -> None:
        self._state.select_token(model.token_index(index), model.window_index(index.row()))

    def _restyle(self) -> None:
        zoom, pieces = self._state.display.zoom, bool(self._mode.currentIndex())
        for model, table in zip(self._models, self._tables, strict=True):
            model.shows_pieces = pieces
            table.setFont(theme.text_font(12 * zoom))
            table.set_metrics(metrics_for(round(9 * zoom), ids=False))
            table.horizontalHeader().setDefaultSectionSize(round((86 if pieces else 52) * zoom))
        self._refresh()

    def _refresh(self) -> None:
        state, side = self._state, self._state.side
        for model in self._models:
            model.refresh()
        self._caption.setText("batch" if side is state.plan.training else "validation batch")
        self._number.show_index(state.batch_index, side.batch_count)
        order = f"shuffled with seed {side.spec.seed}" if side.spec.shuffle else "in text order"
        shape = f"({self._models[0].rowCount()}, {side.spec.max_length})"
        text = f"of 0–{side.batch_count - 1:,} · shape {shape} · {order}"
        self._shape.setText("" if state.batch_index is None else text)
        self._show_selection()

    def _show_selection(self) -> None:
        selection = self._state.selection
        for model, table in zip(self._models, self._tables, strict=True):
            table.clearSelection()
            index = model.index_of(selection[0]) if selection else ROOT
            if index.isValid():
                table.selectionModel().setCurrentIndex(
                    index, QItemSelectionModel.SelectionFlag.ClearAndSelect
                )
