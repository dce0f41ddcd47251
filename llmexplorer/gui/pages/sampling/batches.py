"""The inputs and targets of one batch, in the order that will be exported."""

from functools import partial

from PySide6.QtCore import QItemSelectionModel, QModelIndex
from PySide6.QtWidgets import QComboBox, QHeaderView, QWidget

from llmexplorer.gui.pages.sampling.batch_model import BatchModel
from llmexplorer.gui.state.descriptions import order_pending
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import (
    IndexBox,
    column,
    icon_button,
    label,
    named,
    row,
    with_role,
    yielding_label,
)
from llmexplorer.gui.widgets.flow import metrics_for
from llmexplorer.gui.widgets.tables import Table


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
            if selection and (index := model.index_of(selection[0])).isValid():
                table.selectionModel().setCurrentIndex(
                    index, QItemSelectionModel.SelectionFlag.ClearAndSelect
                )
