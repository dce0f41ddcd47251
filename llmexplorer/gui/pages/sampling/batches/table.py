"""The tables of a batch: what they share, and the grid of pieces and IDs."""

from collections.abc import Callable
from functools import lru_cache

from PySide6.QtCore import QAbstractItemModel, QEvent, QPoint, QRect, QSize, Qt
from PySide6.QtGui import (
    QBrush,
    QFontMetrics,
    QKeyEvent,
    QKeySequence,
    QPaintEngine,
    QPainter,
    QPixmap,
)
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from llmexplorer.core.base.visible import visible
from llmexplorer.core.corpus.places import Place
from llmexplorer.gui.pages.sampling.batches.model import BatchModel
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.painting.chips import colour
from llmexplorer.gui.widgets.painting.flow import metrics_for
from llmexplorer.gui.widgets.table_model import Index
from llmexplorer.gui.widgets.tables import Table
from llmexplorer.gui.widgets.zoom import px, zoom

ROW_HEIGHT = 32  # two lines
_CENTRE = Qt.AlignmentFlag.AlignCenter


class _SourceHeader(QHeaderView):
    """Names each row's window, and under it the files, records or lines that it holds."""

    def __init__(self, batch: BatchModel) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self._batch = batch
        self.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.setMinimumSectionSize(12)

    def sizeHint(self) -> QSize:
        return QSize(self.minimumWidth(), 0)

    def paintSection(self, painter: QPainter, rect: QRect, row: int) -> None:
        batch, colours = self._batch, theme.current()
        if row >= batch.rowCount():
            return
        painter.setFont(theme.label_font(px(12), bold=batch.is_current(row)))
        painter.setPen(colour(colours.text))
        painter.drawText(rect.topLeft() + QPoint(0, px(14)), f"window {batch.window_index(row):,}")
        painter.setFont(theme.label_font(px(10)))
        painter.setPen(colour(colours.muted))
        measure, places = painter.fontMetrics(), batch.cells(row).places
        lines = [_sources(places, measure, rect.width() - px(4))]
        if len(places) > 1 and rect.height() >= px(27 + 13 * len(places)):
            lines = [_sources([place], measure, rect.width() - px(4)) for place in places]
        for number, line in enumerate(lines):
            painter.drawText(rect.topLeft() + QPoint(0, px(27 + 13 * number)), line)


def _sources(places: list[Place], measure: QFontMetrics, width: int) -> str:
    """Returns as much of a row's sources as fits a line. Its tooltip has them whole."""
    first = places[0]
    names = [visible(place.source.rpartition("/")[2], " ") for place in places]
    if any(place.source != first.source for place in places):
        return measure.elidedText(", ".join(names), Qt.TextElideMode.ElideRight, width)
    unit = ("record" if first.record else "line") + "s" * (len(places) > 1)
    where = f"{unit} {', '.join(f'{place.record or place.line:,}' for place in places)}"
    name, room = names[0], width - measure.horizontalAdvance(f", {where}")
    if measure.horizontalAdvance(name) > room:  # keep the digits that tell shards apart
        name = measure.elidedText(name.split(".")[0] or name, Qt.TextElideMode.ElideLeft, room)
    if len(name) > 1 and (len(places) == 1 or "…" not in name):
        return f"{name}, {where}"
    return measure.elidedText(where, Qt.TextElideMode.ElideRight, width)


class BatchTable(Table):
    """A table with a row for each window. Select All takes the batch, and Copy then copies it."""

    def __init__(
        self, model: QAbstractItemModel, batch: BatchModel, name: str, accessible_name: str
    ) -> None:
        super().__init__(model, name, accessible_name)
        self.batch = batch
        self.copy_all: Callable[[], object] = str
        self.is_all_selected = False  # Qt would keep and ask about each of millions of cells
        self.setVerticalHeader(_SourceHeader(batch))
        self.verticalHeader().show()
        self.setShowGrid(True)
        self.chosen.connect(self.deselect_all)

    def selectAll(self) -> None:
        self.is_all_selected = True
        self.viewport().update()

    def deselect_all(self) -> None:
        self.is_all_selected = False
        self.viewport().update()

    def event(self, event: QEvent) -> bool:
        is_offer = event.type() == QEvent.Type.ShortcutOverride
        if is_offer and isinstance(event, QKeyEvent) and self._copies_all(event):
            event.accept()  # else the menu copies the selected text
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.SelectAll):
            self.selectAll()
        elif self._copies_all(event):
            self.copy_all()
        elif event.key() == Qt.Key.Key_Escape and self.is_all_selected:
            self.deselect_all()
        else:
            super().keyPressEvent(event)

    def _copies_all(self, event: QKeyEvent) -> bool:
        return self.is_all_selected and event.matches(QKeySequence.StandardKey.Copy)

    def shade_row(self, painter: QPainter, box: QRect, row: int) -> None:
        """Paints the ground of a cell in the current window's row."""
        if self.batch.is_current(row):
            colours = theme.current()
            ink = colours.target if self.batch.shift else colours.accent
            painter.fillRect(box, theme.translucent(ink, 0.14))


class TokenCells(QStyledItemDelegate):
    """Paints a piece, an ID, or a piece over its ID, and a line where positions start again."""

    def __init__(self, table: BatchTable) -> None:
        super().__init__(table)
        self._table = table

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        table, colours, box = self._table, theme.current(), option.rect
        row, column, ink, id_ink = index.row(), index.column(), colours.text, colours.muted
        cells = table.batch.cells(row)
        if table.is_all_selected or option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(box, colour(colours.primary))
            ink = id_ink = "white"
        else:
            table.shade_row(painter, box, row)
            if column >= cells.used:
                painter.fillRect(box, QBrush(colour(colours.border), Qt.BrushStyle.BDiagPattern))
                ink = colours.muted
            elif table.batch.shift and cells.is_masked(column):
                painter.fillRect(box, theme.translucent(colours.faint, 0.16))
                ink = colours.faint
        if column and not cells.position_id(column):
            painter.fillRect(box.x(), box.y(), px(2), box.height(), colour(colours.faint))
        content = table.batch.data(index) or "", ink, id_ink
        if painter.paintEngine().type() == QPaintEngine.Type.Raster:
            size = box.width(), box.height(), painter.deviceTransform().m11(), zoom()
            painter.drawPixmap(box.topLeft(), _token_picture(size, content))
        else:  # a drawing keeps its text as text
            _paint_token(painter, box, *content)


@lru_cache(1024)
def _token_picture(size: tuple[int, int, float, float], content: tuple[str, str, str]) -> QPixmap:
    """Returns a cell's text, painted once: a change of settings mostly moves the same tokens."""
    width, height, ratio, _zoom = size
    picture = QPixmap(round(width * ratio), round(height * ratio))
    picture.setDevicePixelRatio(ratio)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        _paint_token(painter, QRect(0, 0, width, height), *content)
    return picture


def _paint_token(painter: QPainter, box: QRect, lines: str, ink: str, id_ink: str) -> None:
    text, _, token_id = lines.partition("\n")
    metrics = metrics_for(px(12))
    if token_id:
        painter.setFont(metrics_for(px(10)).font)
        painter.setPen(colour(id_ink))
        painter.drawText(box.adjusted(0, px(16), 0, 0), _CENTRE, token_id)
        box = box.adjusted(0, px(1), 0, -px(13))
    font = metrics.font
    if metrics.font_metrics.horizontalAdvance(text) > box.width() - 2:
        font = theme.label_font(px(11))  # more of the piece fits so
        text = QFontMetrics(font).elidedText(text, Qt.TextElideMode.ElideRight, box.width() - 2)
    painter.setFont(font)
    painter.setPen(colour(ink))
    painter.drawText(box, _CENTRE, text)
