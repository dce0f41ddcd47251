"""The methods side by side: what each would make of this corpus with these settings."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from llmexplorer.core.plan.costs import Costs, compare_methods
from llmexplorer.core.recipe.overriding import with_method
from llmexplorer.core.sampling.spec import METHODS, SamplingSpec
from llmexplorer.gui.pages.sampling.batches.model import TOOLTIP_ROLE
from llmexplorer.gui.pages.sampling.settings.form import METHOD_MEANINGS
from llmexplorer.gui.state.running.jobs import Job, after_a_rest_if_large
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import label, named, plain_tooltip, yielding_label
from llmexplorer.gui.widgets.painting.chips import colour
from llmexplorer.gui.widgets.table_model import (
    DISPLAY_ROLE,
    LEFT,
    RIGHT,
    USER_ROLE,
    Index,
    RowsModel,
)
from llmexplorer.gui.widgets.tables import Table
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_PADDING_COLUMN, _CROSSING_COLUMN = 2, 3
_ROW_HEIGHT, _BAR_HEIGHT, _SHARE_WIDTH = 23, 7, 38
_SHORTEST_BAR, _THIN_BAR_HEIGHT = 24, 3
_PADDING_HEADING_WIDTH = 52
_COUNTED = (
    "training windows, before drop_last",
    "cells are padding",
    "windows run from one document into the next",
    "tokens are in no window",
)
_WHY_PACK_NEVER_CROSSES = "Packed documents share a window, but no target crosses a boundary."


def _brief(count: int) -> str:
    """Returns a count in at most six characters."""
    if count < 100_000:
        return f"{count:,}"
    size, unit = next(
        (count / 1000**power, unit)
        for power, unit in enumerate("kMGTPE", 1)
        if count < 999.5 * 1000**power or unit == "E"
    )
    return f"{size:.3g} {unit}"


def _percent(share: float) -> str:
    if 0 < share < 0.01:
        return "<1 %"
    return f"{min(share * 100, 99):.0f} %"  # every window has an input


def _strides_line(spec: SamplingSpec) -> str:
    """Returns the stride of each row that has one, which is the one that choosing it gives."""
    specs = (with_method(spec, method) for method in METHODS)
    methods_of: dict[int, list[str]] = {}
    for each in specs:
        if each.uses_stride:
            methods_of.setdefault(each.stride, []).append(each.method)
    strides = [f"{stride:,} for {' and '.join(names)}" for stride, names in methods_of.items()]
    return f"Stride: {', '.join(strides)}"


class _CostsModel(RowsModel):
    """`Qt.UserRole` gives the exact counts."""

    headings: tuple[str, ...] = ("", "windows", "padding", "across", "unused")
    right_aligned = (1, 2, 3, 4)
    _row_count = len(METHODS)

    def __init__(self) -> None:
        super().__init__()
        self._costs: dict[str, Costs] = {}

    def show_costs(self, costs: dict[str, Costs]) -> None:
        self._costs = costs
        self.dataChanged.emit(self.index(0, 0), self.index(len(METHODS) - 1, len(_COUNTED)))

    def _count(self, row: int, column: int) -> int | None:
        costs = self._costs.get(METHODS[row])
        if costs is None or not column:
            return None
        return (costs.windows, costs.padding, costs.crossing, costs.lost)[column - 1]

    def padding_share(self, row: int) -> float | None:
        costs = self._costs.get(METHODS[row])
        return costs.padding_share if costs and costs.windows else None

    def cell(self, row: int, column: int) -> str:
        if not column:
            return METHODS[row]
        count, share = self._count(row, column), self.padding_share(row)
        if count is None:
            return "–" if self._costs else "…"
        if column == _PADDING_COLUMN:
            return "–" if share is None else _percent(share)
        return _brief(count)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = DISPLAY_ROLE
    ) -> Any:
        if role == TOOLTIP_ROLE and section:
            return plain_tooltip(f"How many {_COUNTED[section - 1]}")
        return super().headerData(section, orientation, role)

    def data(self, index: Index, role: int = DISPLAY_ROLE) -> Any:
        if role not in (USER_ROLE, TOOLTIP_ROLE):
            return super().data(index, role)
        count = self._count(index.row(), index.column())
        if role == USER_ROLE:
            return count
        if count is None:
            return plain_tooltip(METHOD_MEANINGS[METHODS[index.row()]], wrap=True)
        if (METHODS[index.row()], index.column()) == ("pack", _CROSSING_COLUMN):
            return plain_tooltip(_WHY_PACK_NEVER_CROSSES, wrap=True)
        return plain_tooltip(f"{count:,} {_COUNTED[index.column() - 1]}")


class MethodTable(Table):
    """A row chooses its method. Older numbers stay, faintly, until the new ones are there.

    Its holder puts `strides` under it: the stride box shows only one, and may be greyed out.
    `crossing_note` goes there too.
    """

    def __init__(self, state: State) -> None:
        self.costs = _CostsModel()
        super().__init__(self.costs, "methods", "The methods side by side")
        self.shown_method, self.is_current = state.spec.method, False
        self.strides = named(yielding_label(), "method_strides", "")
        note = label(_WHY_PACK_NEVER_CROSSES, "muted", wrap=True)
        self.crossing_note = named(note, "method_crossing", "")
        self._state = state
        self._asked: object = None
        self._comparing = Job(self)
        self._comparing.failed.connect(state.report)
        self.setItemDelegate(_CostCells(self))
        self.setSelectionMode(Table.SelectionMode.NoSelection)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.set_widths([66, 62, 0, 52, 56])
        self.horizontalHeader().sectionResized.connect(self._fit_heading)
        self.chosen.connect(lambda index: state.choose_method(METHODS[index.row()]))
        state.corpus_replaced.connect(self.forget)
        follow_zoom(self, self._fit)

    def _fit(self) -> None:
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(px(_ROW_HEIGHT))
        self.horizontalHeader().setStyleSheet(f"font-size: {px(12)}px")
        self.horizontalHeader().setFixedHeight(px(_ROW_HEIGHT))
        self.setFixedHeight((len(METHODS) + 1) * px(_ROW_HEIGHT))

    def _fit_heading(self, column: int, _old_width: int, width: int) -> None:
        if column == _PADDING_COLUMN:
            headings = list(_CostsModel.headings)
            if width < px(_PADDING_HEADING_WIDTH):
                headings[column] = "pad"
            self.costs.headings = tuple(headings)
            self.costs.headerDataChanged.emit(Qt.Orientation.Horizontal, column, column)

    def forget(self) -> None:
        self.pause()
        self.costs.show_costs({})
        self.strides.clear()

    def pause(self) -> None:
        self._comparing.cancel()
        self._asked = None
        self._show_as_current(False)

    def refresh(self) -> None:
        state, corpus, spec = self._state, self._state.corpus, self._state.spec
        self.crossing_note.setVisible(spec.method == "pack")
        if self.shown_method != spec.method:
            self.shown_method = spec.method
            self.viewport().update()
        self.setCurrentIndex(self.costs.index(METHODS.index(spec.method), 0))
        counted = replace(spec, drop_last=False)
        if not spec.trim:  # else the padding depends on which windows share a batch
            counted = replace(counted, batch_size=1, shuffle=False)
        asked = corpus, state.outcome, counted
        if not corpus.complete or state.is_behind:
            self.pause()
        elif asked != self._asked:
            self._asked = asked
            self._show_as_current(False)
            work = compare_methods(corpus, state.plan)
            self._comparing.start(after_a_rest_if_large(work, corpus), partial(self._take, spec))

    def _take(self, spec: SamplingSpec, costs: dict[str, Costs]) -> None:
        self.costs.show_costs(costs)
        self.strides.setText(_strides_line(spec))
        self._show_as_current(True)

    def _show_as_current(self, is_current: bool) -> None:
        if is_current != self.is_current:
            self.is_current = is_current
            self.strides.setEnabled(is_current)
            self.viewport().update()


class _CostCells(QStyledItemDelegate):
    def __init__(self, table: MethodTable) -> None:
        super().__init__(table)
        self._table = table

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        table, colours, row, column = self._table, theme.current(), index.row(), index.column()
        if METHODS[row] == table.shown_method:
            painter.fillRect(option.rect, colour(colours.accent_soft))
        box = option.rect.adjusted(0 if column else px(4), 0, -px(4) if column else 0, 0)
        painter.setFont(theme.label_font(px(12)))
        painter.setPen(colour(colours.text if table.is_current or not column else colours.faint))
        painter.drawText(box, RIGHT if column else LEFT, table.costs.cell(row, column))
        if column == _PADDING_COLUMN and (share := table.costs.padding_share(row)) is not None:
            _paint_bar(painter, _bar_in(QRectF(box).adjusted(px(6), 0, 0, 0)), share)


def _bar_in(cell: QRectF) -> QRectF:
    """Returns the bar's place: beside the share, or under it where it would be too short."""
    width = cell.width() - px(_SHARE_WIDTH)
    if width >= px(_SHORTEST_BAR):
        return QRectF(cell.x(), cell.center().y() - px(_BAR_HEIGHT) / 2, width, px(_BAR_HEIGHT))
    height = px(_THIN_BAR_HEIGHT)
    return QRectF(cell.x(), cell.bottom() - height - px(1), cell.width(), height)


def _paint_bar(painter: QPainter, bar: QRectF, padding: float) -> None:
    """Fills as much of the bar as is padding."""
    colours, radius = theme.current(), bar.height() / 2
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour(colours.border))
    painter.drawRoundedRect(bar, radius, radius)
    if padding:
        filled = QRectF(bar)
        filled.setWidth(max(1, bar.width() * padding))
        painter.setClipRect(filled, Qt.ClipOperation.IntersectClip)
        painter.setBrush(colour(colours.accent))
        painter.drawRoundedRect(bar, radius, radius)
    painter.restore()
