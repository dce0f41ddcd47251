"""The inputs and targets of one batch, in the order that will be exported."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QItemSelectionModel, QModelIndex, QSignalBlocker
from PySide6.QtGui import QGuiApplication, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QBoxLayout, QComboBox, QHeaderView, QSizePolicy, QWidget

from llmexplorer.core.plan.rows import rows_of
from llmexplorer.core.sampling.batches import tensor_literal
from llmexplorer.core.sampling.trimming import batch_width
from llmexplorer.gui.pages.sampling.batches.model import BatchModel
from llmexplorer.gui.pages.sampling.batches.table import (
    FLAT_ROW_HEIGHT,
    ROW_HEIGHT,
    BatchTable,
    BatchText,
    TokenCells,
)
from llmexplorer.gui.state.descriptions import is_long, order_pending, side_prefix, windows_pending
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import (
    IndexBox,
    button,
    column,
    holder,
    icon_button,
    label,
    named,
    row,
)
from llmexplorer.gui.widgets.labels import FittingLabel
from llmexplorer.gui.widgets.messages import listed
from llmexplorer.gui.widgets.painting.picture import Key, Picture
from llmexplorer.gui.widgets.zoom import content_px, control_zoom, px, zoom

_FORMS = _BOTH, _PIECES, _IDS, _TEXT = "Pieces and IDs", "Pieces", "IDs", "Text"
_POSITIONS = "Pieces and positions"  # only where they can start again
_NARROWEST_CELL, _NARROWEST_FLAT_CELL, _WIDEST_CELL = 52, 84, 110
_SOURCE_WIDTH, _NARROW_SOURCE_WIDTH = 136, 96
_PLAIN_CELL, _PLAIN_SOURCE = 40, 72  # the least for one short piece, and for a window's name
_ROOMY_WIDTH, _ROOMY_HEIGHT = 700, 200
MOST_COPIED_IDS = 65_536  # in a tensor; more would stall the app


class BatchesPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._chosen_forms: dict[bool, str] = {}  # for short and for long windows
        self._shown_batch: object = None
        self._caption = label("batch")
        self._number = named(IndexBox(state.go_to_batch), "batch_number", "Current batch")
        self._facts = FittingLabel()
        self._forms = named(QComboBox(), "batch_cells", "How the batch is shown")
        self._forms.addItems(_FORMS)
        self._forms.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self._forms.currentTextChanged.connect(self._choose_form)
        copy_all = partial(copy_whole_batch, state)
        self._copy = button("Copy", copy_all, "small")
        meaning = "Copy the batch as tensors. Ctrl+A, Ctrl+C in a table copies that one."
        named(self._copy, "copy_batch", "Copy as tensors", meaning)
        self._inputs, self._targets = self._grids = (
            self._grid("inputs", 0),
            self._grid("targets", 1),
        )
        self._targets.verticalHeader().hide()
        for one, other in [self._grids, self._grids[::-1]]:
            one.verticalScrollBar().valueChanged.connect(other.verticalScrollBar().setValue)
            one.horizontalScrollBar().valueChanged.connect(other.horizontalScrollBar().setValue)
        self._text = BatchText(self._inputs.batch)
        self._text.copy_all, self._text.empty_hint = copy_all, self._why_empty
        self._text.chosen.connect(self._lead_to_window)
        self._inputs_heading = label("inputs", "heading")
        self._targets_heading = label("targets", "heading")
        self._sides = row(
            column(self._inputs_heading, self._inputs, spacing=0),
            column(self._targets_heading, self._targets, spacing=0),
            spacing=14,
        )
        self._cells = holder(self._sides)
        for part in (self._cells, self._text):
            part.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._text.hide()
        back = icon_button("left", "Previous batch", partial(state.step_batch, -1))
        on = icon_button("right", "Next batch", partial(state.step_batch, 1))
        stepper = back, self._caption, self._number, on
        self._controls = holder(row(*stepper, self._facts, self._forms, self._copy, spacing=4))
        layout = column(self._controls, self._cells, self._text, margin=6, spacing=3)
        layout.setStretchFactor(self._cells, 1)
        layout.setStretchFactor(self._text, 1)
        self.setLayout(layout)
        state.window_changed.connect(self._refresh)
        state.selection_changed.connect(self._show_selection)
        state.display_changed.connect(self._refresh)
        state.losses_changed.connect(self._show_losses)

    def _grid(self, name: str, shift: int) -> BatchTable:
        model = BatchModel(self._state, shift)
        table = BatchTable(model, model, f"batch_{name}", f"{name.capitalize()} of the batch")
        table.setItemDelegate(TokenCells(table))
        table.setSelectionBehavior(BatchTable.SelectionBehavior.SelectItems)
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        table.empty_hint = self._why_empty
        table.copy_all = partial(copy_batch, self._state, name)
        table.chosen.connect(partial(self._lead_to_token, model))
        return table

    @property
    def _form(self) -> str:
        spec = self._state.plan.spec
        form = self._chosen_forms.get(is_long(spec)) or self._usual_form()
        return _BOTH if form == _POSITIONS and not spec.by_document else form

    def _usual_form(self) -> str:
        """Where the zoom leaves no room for a piece and its ID, the text's look chooses one."""
        spec = self._state.plan.spec
        if is_long(spec):
            return _TEXT
        if zoom() == control_zoom():
            return _BOTH
        cell = self._grid_width(is_stacked=False) // spec.max_length
        fit_beside = cell >= content_px(_NARROWEST_FLAT_CELL)
        fit_above = cell >= content_px(_NARROWEST_CELL) and (
            self._room_for_rows(is_stacked=False) >= spec.batch_size * content_px(ROW_HEIGHT)
        )
        if fit_beside or fit_above:
            return _BOTH
        return _IDS if self._state.display.ids else _PIECES

    def picture(self) -> Picture:
        state = self._state
        settings = [
            f"{side_prefix(state)}batch {state.batch_index or 0:,}",
            *self._shape_and_order(),
        ]
        spec = state.plan.spec
        if spec.by_document:
            settings.append(f"method {spec.method}")
        if spec.uses_stride:
            settings.append(f"stride {spec.stride}")
        inputs = Key("inputs of the current window", lambda colours: _shade(colours.accent))
        if self._form == _TEXT:
            last = Key("the last target", lambda colours: colours.target, "bar")
            return Picture(self._text, " · ".join(settings), [inputs, last])
        if self._has_losses:
            from llmexplorer.gui.widgets.painting.heat import HEAT_KEYS  # not needed at launch

            return Picture(self._cells, " · ".join(settings), [inputs, *HEAT_KEYS])
        targets = Key("its targets", lambda colours: _shade(colours.target))
        return Picture(self._cells, " · ".join(settings), [inputs, targets])

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._form != self._forms.currentText():
            self._refresh()
        self._fit()

    @property
    def _has_losses(self) -> bool:
        return bool(self._state.losses and not self._state.losses.problem)

    def _show_losses(self) -> None:
        if self.isVisible():
            self._fit()
            for table in (self._targets, self._text):
                table.viewport().update()

    def _why_empty(self) -> str:
        if self._state.side.batch_count:
            return order_pending(self._state)
        reason = "There is no batch with these settings. The Sampling panel says why."
        return windows_pending(self._state) or reason

    def _lead_to_token(self, model: BatchModel, index: QModelIndex) -> None:
        position = model.position(index.row(), index.column())
        if position is not None:
            self._state.select_position(position, model.window_index(index.row()))

    def _lead_to_window(self, index: QModelIndex) -> None:
        self._state.go_to_window(self._inputs.batch.window_index(index.row()))

    def _choose_form(self, form: str) -> None:
        self._chosen_forms[is_long(self._state.plan.spec)] = form
        self._refresh()

    def _shape_and_order(self) -> list[str]:
        spec, batch = self._state.side.spec, self._inputs.batch
        outcome = self._state.outcome
        is_mixed = outcome and outcome.recipe.moves_documents
        plain_order = "in the recipe's order" if is_mixed else "in text order"
        order = f"shuffled with seed {spec.seed}" if spec.shuffle else plain_order
        return [f"shape ({batch.rowCount()}, {batch.width})", order]

    def _refresh(self) -> None:
        state, form = self._state, self._form
        for grid in self._grids:  # programs read these models whether or not they are shown
            grid.batch.shows_pieces, grid.batch.shows_ids = form != _IDS, form != _PIECES
            grid.batch.shows_positions = form == _POSITIONS and grid is self._inputs
            grid.batch.refresh()
        if not self.isVisible():
            return
        with QSignalBlocker(self._forms):
            if not state.plan.spec.by_document:
                self._forms.removeItem(len(_FORMS))
            elif self._forms.count() == len(_FORMS):
                self._forms.addItem(_POSITIONS)
            self._forms.setCurrentText(form)
        self._cells.setVisible(form != _TEXT)
        self._text.setVisible(form == _TEXT)
        self._caption.setText(f"{side_prefix(state)}batch")
        self._number.show_index(state.batch_index, state.side.batch_count)
        self._copy.setEnabled(state.batch_index is not None)
        facts = [f"of 0–{state.side.batch_count - 1:,}", *self._shape_and_order()]
        self._facts.show_facts(*([] if state.batch_index is None else facts))
        self._text.refresh()
        self._fit()
        batch = side_prefix(state), state.batch_index
        if batch != self._shown_batch:
            self._shown_batch = batch
            for table in (*self._grids, self._text):
                table.horizontalScrollBar().setValue(0)
                table.scrollToTop()
        self._show_selection()

    @property
    def _is_wide(self) -> bool:
        return self.width() >= content_px(_ROOMY_WIDTH)

    @property
    def _source_width(self) -> int:
        if self._is_wide:
            return content_px(_SOURCE_WIDTH)
        return max(px(_NARROW_SOURCE_WIDTH), content_px(_PLAIN_SOURCE))

    def _grid_width(self, is_stacked: bool) -> int:
        """Returns the width that the cells of one grid have."""
        room = self.width() - self._source_width - px(12)
        return max(1, room if is_stacked else (room - px(16)) // 2 - px(12))

    def _room_for_rows(self, is_stacked: bool) -> int:
        room = self.height() - self._controls.sizeHint().height() - px(18)
        return room // (2 if is_stacked else 1) - self._inputs_heading.sizeHint().height()

    def _fit(self) -> None:
        """Shares the width among the sources and the columns of both grids.

        The targets go under the inputs if that spares both from scrolling.
        """
        batch, is_wide, source = self._inputs.batch, self._is_wide, self._source_width
        is_plain = self._form in (_IDS, _PIECES)
        narrowest = content_px(_PLAIN_CELL if is_plain else _NARROWEST_CELL)
        narrowest = max(narrowest, px(_NARROWEST_CELL))
        lowest = content_px(FLAT_ROW_HEIGHT if is_plain else ROW_HEIGHT)
        is_stacked = (
            self._grid_width(False) < narrowest * batch.width <= self._grid_width(True)
            and self._room_for_rows(True) >= batch.rowCount() * lowest
        )
        width, ways = self._grid_width(is_stacked), QBoxLayout.Direction
        cell = max(narrowest, min(width // batch.width, content_px(_WIDEST_CELL)))
        self._sides.setDirection(ways.TopToBottom if is_stacked else ways.LeftToRight)
        self._sides.setSpacing(0 if is_stacked else px(14))
        self._sides.setStretch(0, width + px(12) + (0 if is_stacked else source))
        self._sides.setStretch(1, width + px(12))
        self._targets.verticalHeader().setVisible(is_stacked)
        self._targets_heading.setIndent(source if is_stacked else 0)
        self._inputs_heading.setIndent(source)
        told = "coloured by loss" if self._has_losses else "the same, one token later"
        self._targets_heading.setText(f"targets: {told}" if is_wide else "targets")
        for table in (*self._grids, self._text):
            if table.verticalHeader().minimumWidth() != source:
                table.verticalHeader().setFixedWidth(source)
                table.updateGeometries()
        has_numbers, row_height = self._heights(cell, self._room_for_rows(is_stacked))
        for grid in self._grids:
            grid.horizontalHeader().setVisible(has_numbers)
            _set_section_size(grid.horizontalHeader(), cell)
            if grid.verticalHeader().defaultSectionSize() != row_height:
                grid.verticalHeader().setDefaultSectionSize(row_height)
                grid.updateGeometries()  # or it keeps a scroll bar that it no longer needs

    def _heights(self, cell_width: int, room: int) -> tuple[bool, int]:
        """Returns whether columns are numbered, and a row's height: less, if then all rows show."""
        rows = max(1, self._inputs.batch.rowCount())
        numbers = self._inputs.horizontalHeader().sectionSizeFromContents(0).height()
        has_numbers = self.height() >= px(_ROOMY_HEIGHT)
        is_wide = cell_width >= content_px(_NARROWEST_FLAT_CELL) or self._form in (_IDS, _PIECES)
        lowest = content_px(FLAT_ROW_HEIGHT if is_wide else ROW_HEIGHT)
        if has_numbers and (room - numbers) // rows >= lowest:
            return True, min(content_px(ROW_HEIGHT), (room - numbers) // rows)
        if room // rows >= lowest:
            return False, min(content_px(ROW_HEIGHT), room // rows)
        return has_numbers, lowest if zoom() > control_zoom() else content_px(ROW_HEIGHT)

    def _show_selection(self) -> None:
        if not self.isVisible():
            return
        positions, current_row = self._state.selected_positions, self._inputs.batch.current_row()
        self._text.deselect_all()
        if current_row is not None and self._form == _TEXT:
            self._text.setCurrentIndex(self._text.rows.index(current_row, 0))
        for grid in reversed(self._grids):  # they scroll together, and the inputs have the last say
            grid.deselect_all()
            grid.clearSelection()
            index = grid.batch.index_of(positions)
            if index.isValid():
                grid.selectionModel().setCurrentIndex(
                    index, QItemSelectionModel.SelectionFlag.ClearAndSelect
                )
                grid.scrollTo(index)


def _set_section_size(header: QHeaderView, size: int) -> None:
    if header.defaultSectionSize() != size:  # setting it visits every section
        header.setDefaultSectionSize(size)


def _shade(ink: str) -> str:
    """Returns the see-through colour that the current row is shaded with."""
    shade = theme.translucent(ink, 0.14)
    return shade.name(shade.NameFormat.HexArgb)


def copy_whole_batch(state: State) -> None:
    """Copies the tensors that an export has for this method."""
    positions = ["position_ids"] if state.plan.spec.by_document else []
    copy_batch(state, "inputs", "targets", *positions)


def copy_batch(state: State, *names: str) -> None:
    """Copies one tensor of `Rows` as a bare literal, or several as assignments."""
    side, batch_index = state.side, state.batch_index
    batches = state.batches_of(side)
    if batches is None or batch_index is None:
        return
    rows = side.rows_of(range(batch_index, batch_index + 1))
    length = batch_width(side, batches.windows_at(rows))
    if len(rows) * length > MOST_COPIED_IDS:
        text = (
            f"A tensor of at most {MOST_COPIED_IDS:,} IDs can be copied, and this one has "
            f"{len(rows) * length:,}. Export the current batch instead."
        )
        state.requests.notice.emit(Notice(text, "warning"))
        return
    as_wide = replace(state.plan, spec=replace(state.plan.spec, max_length=length))
    tensors = rows_of(state.corpus, as_wide, batches.spans(rows))
    literals = {name: tensor_literal(getattr(tensors, name)) for name in names}
    if len(names) == 1:
        text = literals[names[0]]
    else:
        text = "\n".join(_assignment(name, literals[name]) for name in names)
    QGuiApplication.clipboard().setText(text)
    said = f"Copied the {listed(names)} of batch {batch_index:,}."
    state.requests.notice.emit(Notice(said, "note"))


def _assignment(name: str, literal: str) -> str:
    start = f"{name} = "
    return start + literal.replace("\n", "\n" + " " * len(start))
