"""Table views that stay quick over millions of rows, and cells that show tokens as chips."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFont,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPalette,
    QResizeEvent,
    QShowEvent,
)
from PySide6.QtWidgets import (
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import named
from llmexplorer.gui.widgets.painting.chips import paint_row
from llmexplorer.gui.widgets.painting.flow import Metrics, cells_of, metrics_for, one_row
from llmexplorer.gui.widgets.table_model import (
    ALIGNMENT_ROLE,
    CELL_ROLE,
    LEFT,
    Chips,
    Index,
    cell_text,
)
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_ARROW_KEYS = {Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Left, Qt.Key.Key_Right}
_JUMP_KEYS = {Qt.Key.Key_PageUp, Qt.Key.Key_PageDown, Qt.Key.Key_Home, Qt.Key.Key_End}
_CHOOSING_KEYS = _ARROW_KEYS | _JUMP_KEYS | {Qt.Key.Key_Return, Qt.Key.Key_Enter}
_ELLIPSIS_WIDTH = 14
_LEAST_STRETCHED = 130
_MOST_CELLS_REMEMBERED = 4000
_ITEM = QStyle.ControlElement.CE_ItemViewItem
_TEXT = QStyleOptionViewItem.ViewItemFeature.HasDisplay
_TEXT_AND_TICK = _TEXT | QStyleOptionViewItem.ViewItemFeature.HasCheckIndicator


class Sorting(NamedTuple):
    column: int
    descending: bool


class _Look(NamedTuple):
    """What a model says about one cell."""

    text: str
    chips: Chips | None
    alignment: Qt.AlignmentFlag
    colour: QColor | None
    font: QFont | None
    tick: Qt.CheckState | None


def _look_of(index: Index) -> _Look:
    data = index.model().data  # from Python to Python: a way through Qt costs several times more
    cell = data(index, CELL_ROLE)
    chips = cell if isinstance(cell, Chips) else None
    return _Look(
        "" if chips or cell is None else cell_text(cell),
        chips,
        data(index, ALIGNMENT_ROLE) or LEFT,
        data(index, Qt.ItemDataRole.ForegroundRole),
        data(index, Qt.ItemDataRole.FontRole),
        data(index, Qt.ItemDataRole.CheckStateRole),
    )


class ChipDelegate(QStyledItemDelegate):
    """Asks about a cell once, and again only after the model has announced a change."""

    metrics: Metrics
    cut_at_the_start: Sequence[int] = ()

    def __init__(self, table: QTableView, model: QAbstractItemModel) -> None:
        super().__init__(table)
        self._looks: dict[tuple[int, int], _Look] = {}
        for change in (model.modelReset, model.dataChanged, model.layoutChanged):
            change.connect(self.forget)

    def forget(self) -> None:
        self._looks.clear()

    def _look(self, index: Index) -> _Look:
        place = index.row(), index.column()
        if place not in self._looks:
            if len(self._looks) > _MOST_CELLS_REMEMBERED:
                self.forget()
            self._looks[place] = _look_of(index)
        return self._looks[place]

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        look, cell = self._look(index), QStyleOptionViewItem(option)
        cell.text, cell.displayAlignment = look.text, look.alignment
        cell.features = _TEXT if look.tick is None else _TEXT_AND_TICK
        if look.tick is not None:
            cell.checkState = look.tick
        if look.font is not None:
            cell.font = look.font.resolve(option.font)
        if look.colour is not None:
            cell.palette.setColor(QPalette.ColorRole.Text, look.colour)
        if index.column() in self.cut_at_the_start:
            cell.textElideMode = Qt.TextElideMode.ElideLeft
        table = option.widget
        table.style().drawControl(_ITEM, cell, painter, table)
        if look.chips:
            self._paint_chips(painter, option, look.chips)

    def _paint_chips(self, painter: QPainter, option: QStyleOptionViewItem, chips: Chips) -> None:
        room, metrics = option.rect.width() - 2 * px(6), self.metrics
        cells = cells_of(chips.ids, chips.vocabulary, metrics, chips.first)
        used, is_cut = sum(cell.width for cell in cells), chips.is_cut
        while used > (room - px(_ELLIPSIS_WIDTH) if is_cut else room) and len(cells) > 1:
            left_out = cells.pop(0) if chips.keep_end else cells.pop()
            used -= left_out.width
            is_cut = True
        is_at_right = chips.keep_end and (is_cut or not chips.starts_left)
        painter.save()
        painter.setClipRect(option.rect, Qt.ClipOperation.IntersectClip)
        x = option.rect.left() + px(6) + (room - used if is_at_right else 0)
        painter.translate(x, option.rect.top() + (option.rect.height() - metrics.height) // 2)
        paint_row(painter, one_row(cells), chips.vocabulary, metrics, theme.current())
        if is_cut:
            painter.setFont(metrics.font)
            painter.setPen(QColor(theme.current().muted))
            painter.drawText(
                -px(13) if chips.keep_end else int(used) + px(3), metrics.baseline, "…"
            )
        painter.restore()


class _Header(QHeaderView):
    """A header sized by its last section. Qt's own would measure hundreds at every change."""

    def sizeHint(self) -> QSize:
        if not self.count() or not self.isVisible():  # showing the table asks again
            return QSize(0, 0)
        size = self.sectionSizeFromContents(self.count() - 1)
        return size + QSize(self.fontMetrics().horizontalAdvance("0,00"), 0)


class Table(QTableView):
    chosen = Signal(QModelIndex)  # by a click or a key, never by the program
    sorting: Sorting

    def __init__(self, model: QAbstractItemModel, name: str, accessible_name: str) -> None:
        super().__init__()
        named(self, name, accessible_name)
        self._lesser: Sequence[int] = ()
        self.empty_hint: Callable[[], str] = str
        self._delegate = ChipDelegate(self, model)
        self._painted_in: theme.Theme | None = None
        self.setItemDelegate(self._delegate)
        self.setHorizontalHeader(_Header(Qt.Orientation.Horizontal))
        self.setVerticalHeader(_Header(Qt.Orientation.Vertical))
        model.setParent(self)
        self.setModel(model)
        model.modelReset.connect(self._lay_out_now, Qt.ConnectionType.QueuedConnection)
        # Selecting a million rows of a Python model would freeze the app.
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setCornerButtonEnabled(False)
        self.setTabKeyNavigation(False)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setHighlightSections(False)
            header.setSectionsClickable(False)
        self._widths: Sequence[int] = ()
        follow_zoom(self, self._take_zoom)

    def _lay_out_now(self) -> None:
        """Lays out before the next painting. Qt would do it during that, and then paint again."""
        if self.isVisible():
            self.executeDelayedItemsLayout()

    def _take_zoom(self) -> None:
        self.set_metrics(metrics_for(px(13), ids=False))
        self.set_widths(self._widths, self._lesser)

    def set_metrics(self, metrics: Metrics) -> None:
        self._delegate.metrics = metrics
        self.verticalHeader().setDefaultSectionSize(metrics.height + px(6))
        self.viewport().update()

    def refresh_cells(self) -> None:
        """Shows a change that the model has not announced."""
        self._delegate.forget()
        self.viewport().update()

    def refresh_only(self, cells: Iterable[tuple[int, int]]) -> None:
        """Like `refresh_cells`, where of the cells in sight only these have changed."""
        self._delegate.forget()
        for row, column in cells:
            self.update(self.model().index(row, column))

    def rows_in_sight(self) -> range:
        last = self.rowAt(self.viewport().height() - 1)
        return range(max(0, self.rowAt(0)), self.model().rowCount() if last < 0 else last + 1)

    def cut_at_the_start(self, *columns: int) -> None:
        self._delegate.cut_at_the_start = columns

    def sort_on_request(
        self, column: int, on_change: Callable[[], object], ascending_first: Sequence[int]
    ) -> None:
        """Calls `on_change` when a click on a heading, or Space, has changed `sorting`."""
        self._ascending_first, self._on_sorting = ascending_first, on_change
        header = self.horizontalHeader()
        header.setSectionsClickable(True)
        header.setSortIndicatorShown(True)
        header.sectionClicked.connect(self._sort_by)
        self.setAccessibleDescription("Space sorts by the current column.")
        self.show_sorting(column, column not in ascending_first)

    def _sort_by(self, column: int) -> None:
        if column == self.sorting.column:
            self.show_sorting(column, not self.sorting.descending)
        else:
            self.show_sorting(column, column not in self._ascending_first)
        self._on_sorting()

    def show_sorting(self, column: int, descending: bool) -> None:
        self.sorting = Sorting(column, descending)
        order = Qt.SortOrder.DescendingOrder if descending else Qt.SortOrder.AscendingOrder
        self.horizontalHeader().setSortIndicator(column, order)

    def set_widths(self, widths: Sequence[int], lesser: Sequence[int] = ()) -> None:
        """Sets the widths of the columns at 100 %. One of width 0 takes what the others leave.

        Where that is too little, the `lesser` columns give way, in their order.
        """
        self._widths = widths
        for position in set(self._lesser) - set(lesser):
            self.setColumnHidden(position, False)
        self._lesser = lesser
        for position, width in enumerate(widths):
            if width:
                self.setColumnWidth(position, px(width))
            else:
                stretch = QHeaderView.ResizeMode.Stretch
                self.horizontalHeader().setSectionResizeMode(position, stretch)
        self._fit_columns()

    def _fit_columns(self) -> None:
        needed = [px(width or _LEAST_STRETCHED) for width in self._widths]
        excess = sum(needed) - self.width()
        for position in self._lesser:
            self.setColumnHidden(position, excess > 0)
            excess -= needed[position]

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_columns()
        super().resizeEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        index = self.indexAt(event.position().toPoint())
        if index.isValid():
            self.chosen.emit(index)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and self.horizontalHeader().isSortIndicatorShown():
            self._sort_by(max(0, self.currentIndex().column()))
            return
        super().keyPressEvent(event)
        if event.key() in _CHOOSING_KEYS and self.currentIndex().isValid():
            self.chosen.emit(self.currentIndex())

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.updateGeometries()

    def keyboardSearch(self, search: str) -> None:
        """Does nothing, since Qt's search would read every row."""

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._painted_in is not theme.current():  # the models take their colours from it
            self._painted_in = theme.current()
            self._delegate.forget()
        super().paintEvent(event)
        if not self.model().rowCount():
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(theme.current().muted))
                painter.setFont(theme.label_font(px(13)))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect(), flags, self.empty_hint())
