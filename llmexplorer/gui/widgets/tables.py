"""Table views that stay quick over millions of rows, and cells that show tokens as chips."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.chips import paint_row
from llmexplorer.gui.widgets.controls import named
from llmexplorer.gui.widgets.flow import Metrics, cells_of, metrics_for, one_row
from llmexplorer.gui.widgets.table_model import CHIPS_ROLE, Chips, Index
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_ARROW_KEYS = {Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Left, Qt.Key.Key_Right}
_JUMP_KEYS = {Qt.Key.Key_PageUp, Qt.Key.Key_PageDown, Qt.Key.Key_Home, Qt.Key.Key_End}
_CHOOSING_KEYS = _ARROW_KEYS | _JUMP_KEYS | {Qt.Key.Key_Return, Qt.Key.Key_Enter}
_ELLIPSIS_WIDTH = 14


class Sorting(NamedTuple):
    column: int
    descending: bool


class ChipDelegate(QStyledItemDelegate):
    metrics: Metrics
    cut_at_the_start: Sequence[int] = ()

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        if index.column() in self.cut_at_the_start:
            option.textElideMode = Qt.TextElideMode.ElideLeft

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        chips: Chips | None = index.data(CHIPS_ROLE)
        if chips is None:
            super().paint(painter, option, index)
            return
        blank = QStyleOptionViewItem(option)
        self.initStyleOption(blank, index)
        blank.text = ""
        style = option.widget.style()
        style.drawControl(style.ControlElement.CE_ItemViewItem, blank, painter, option.widget)

        room, metrics = option.rect.width() - 2 * px(6), self.metrics
        cells = cells_of(chips.ids, chips.vocabulary, metrics, chips.first)
        used, is_cut = sum(cell.width for cell in cells), chips.is_cut
        while used > (room - px(_ELLIPSIS_WIDTH) if is_cut else room) and len(cells) > 1:
            left_out = cells.pop(0) if chips.keep_end else cells.pop()
            used -= left_out.width
            is_cut = True
        painter.save()
        painter.setClipRect(option.rect, Qt.ClipOperation.IntersectClip)
        x = option.rect.left() + px(6) + (room - used if chips.keep_end else 0)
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
        self.empty_hint: Callable[[], str] = str
        self._delegate = ChipDelegate(self)
        self.setItemDelegate(self._delegate)
        self.setHorizontalHeader(_Header(Qt.Orientation.Horizontal))
        self.setVerticalHeader(_Header(Qt.Orientation.Vertical))
        model.setParent(self)
        self.setModel(model)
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

    def _take_zoom(self) -> None:
        self.set_metrics(metrics_for(px(13), ids=False))
        self.set_widths(self._widths)

    def set_metrics(self, metrics: Metrics) -> None:
        self._delegate.metrics = metrics
        self.verticalHeader().setDefaultSectionSize(metrics.height + px(6))
        self.viewport().update()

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

    def set_widths(self, widths: Sequence[int]) -> None:
        """Sets the widths of the columns at 100 %. One of width 0 takes what the others leave."""
        self._widths = widths
        for position, width in enumerate(widths):
            if width:
                self.setColumnWidth(position, px(width))
            else:
                stretch = QHeaderView.ResizeMode.Stretch
                self.horizontalHeader().setSectionResizeMode(position, stretch)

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
        super().paintEvent(event)
        if not self.model().rowCount():
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(theme.current().muted))
                painter.setFont(theme.label_font(px(13)))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect(), flags, self.empty_hint())
