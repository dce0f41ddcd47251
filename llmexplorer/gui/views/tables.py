"""Table views that stay quick over millions of rows, and cells that show tokens as chips."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from llmexplorer.gui import theme
from llmexplorer.gui.models.table import CHIPS_ROLE, Chips, Index
from llmexplorer.gui.views.chips import paint_row
from llmexplorer.gui.views.flow import Metrics, cells_of, metrics_for, placed
from llmexplorer.gui.widgets import named

_NAVIGATION_KEYS = frozenset(
    getattr(Qt.Key, f"Key_{name}")
    for name in [
        "Up",
        "Down",
        "Left",
        "Right",
        "PageUp",
        "PageDown",
        "Home",
        "End",
        "Return",
        "Enter",
    ]
)


class ChipDelegate(QStyledItemDelegate):
    metrics: Metrics

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        chips: Chips | None = index.data(CHIPS_ROLE)
        if chips is None:
            super().paint(painter, option, index)
            return
        self.initStyleOption(blank := QStyleOptionViewItem(option), index)
        blank.text = ""
        style = option.widget.style()
        style.drawControl(style.ControlElement.CE_ItemViewItem, blank, painter, option.widget)

        room, metrics = option.rect.width() - 12, self.metrics
        cells = cells_of(chips.ids, chips.vocabulary, metrics, chips.first)
        used, is_cut = sum(cell.width for cell in cells), chips.is_cut
        while used + 14 * is_cut > room and len(cells) > 1:
            used, is_cut = used - cells.pop(0 if chips.keep_end else -1).width, True
        painter.save()
        painter.setClipRect(option.rect, Qt.ClipOperation.IntersectClip)
        x = option.rect.left() + 6 + (room - used if chips.keep_end else 0)
        painter.translate(x, option.rect.top() + (option.rect.height() - metrics.height) // 2)
        paint_row(painter, placed(cells), chips.vocabulary, metrics, theme.current())
        if is_cut:
            painter.setFont(metrics.font)
            painter.setPen(QColor(theme.current().muted))
            painter.drawText(-13 if chips.keep_end else int(used) + 3, metrics.baseline, "…")
        painter.restore()


class _Header(QHeaderView):
    """Sized by its last section: Qt's own would measure hundreds of them at every change."""

    def sizeHint(self) -> QSize:
        size = self.sectionSizeFromContents(max(0, self.count() - 1))
        return size + QSize(self.fontMetrics().horizontalAdvance("0,00"), 0)


class Table(QTableView):
    chosen = Signal(QModelIndex)  # by a click or a key, never by the program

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
        # Selecting a million rows of a Python model would freeze the window.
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
        self.set_metrics(metrics_for(13, ids=False))

    def set_metrics(self, metrics: Metrics) -> None:
        self._delegate.metrics = metrics
        self.verticalHeader().setDefaultSectionSize(metrics.height + 6)
        self.viewport().update()

    def set_widths(self, widths: Sequence[int]) -> None:
        """A column of width 0 takes what the others leave."""
        for position, width in enumerate(widths):
            if width:
                self.setColumnWidth(position, width)
            else:
                stretch = QHeaderView.ResizeMode.Stretch
                self.horizontalHeader().setSectionResizeMode(position, stretch)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        if (index := self.indexAt(event.position().toPoint())).isValid():
            self.chosen.emit(index)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        super().keyPressEvent(event)
        if event.key() in _NAVIGATION_KEYS and self.currentIndex().isValid():
            self.chosen.emit(self.currentIndex())

    def keyboardSearch(self, search: str) -> None:
        """Off: it would read every row."""

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.model().rowCount():
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(theme.current().muted))
                painter.setFont(theme.label_font(13))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect(), flags, self.empty_hint())
