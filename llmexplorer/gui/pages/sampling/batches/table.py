"""The tables of a batch: a grid of pieces and IDs, and wrapped text for long windows."""

from collections.abc import Callable
from functools import lru_cache

from PySide6.QtCore import QAbstractItemModel, QEvent, QPoint, QPointF, QRect, QSize, Qt
from PySide6.QtGui import (
    QBrush,
    QFontMetrics,
    QKeyEvent,
    QKeySequence,
    QPaintEngine,
    QPainter,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
    QTextLayout,
    QTextLine,
    QTextOption,
)
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from llmexplorer.core.base.visible import visible, visible_bytes
from llmexplorer.core.corpus.places import Place
from llmexplorer.core.sampling.batches import IGNORED
from llmexplorer.core.tokenizers.byte_level import END_OF_TEXT
from llmexplorer.gui.pages.sampling.batches.model import BatchModel
from llmexplorer.gui.pages.sampling.diagram.chips import END_LABEL
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.painting.chips import blank_picture, colour
from llmexplorer.gui.widgets.painting.flow import Metrics, metrics_for
from llmexplorer.gui.widgets.table_model import Index, RowsModel
from llmexplorer.gui.widgets.tables import Table
from llmexplorer.gui.widgets.zoom import content_px, zoom

ROW_HEIGHT = 32  # two lines
FLAT_ROW_HEIGHT = 17  # one line, with the ID beside the piece
_CENTRE = Qt.AlignmentFlag.AlignCenter
_NARROW_TOKEN = 16  # pixels; only as many tokens are decoded as could fit at this width
_SPOKEN_TOKENS = 256  # of a row, for assistive tools
_LINE, _INSET = 17, 4
_BETWEEN_SPANS = " ┃ "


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
        painter.setFont(theme.label_font(content_px(12), bold=batch.is_current(row)))
        painter.setPen(colour(colours.text))
        name = f"window {batch.window_index(row):,}"
        if rect.height() < content_px(ROW_HEIGHT):  # the tooltip has the sources
            painter.drawText(rect, Qt.AlignmentFlag.AlignVCenter, name)
            return
        painter.drawText(rect.topLeft() + QPoint(0, content_px(14)), name)
        painter.setFont(theme.label_font(content_px(10)))
        painter.setPen(colour(colours.muted))
        measure, places = painter.fontMetrics(), batch.cells(row).places
        lines = [_sources(places, measure, rect.width() - content_px(4))]
        if len(places) > 1 and rect.height() >= content_px(27 + 13 * len(places)):
            lines = [_sources([place], measure, rect.width() - content_px(4)) for place in places]
        for number, line in enumerate(lines):
            painter.drawText(rect.topLeft() + QPoint(0, content_px(27 + 13 * number)), line)


def _sources(places: list[Place], measure: QFontMetrics, width: int) -> str:
    """Returns as much of a row's sources as fits a line. Its tooltip has them whole."""
    first = places[0]
    names = [visible(place.source.rpartition("/")[2], " ") for place in places]
    if any(place.source != first.source for place in places):
        return measure.elidedText(", ".join(names), Qt.TextElideMode.ElideRight, width)
    unit = "record" if first.record else "page" if first.page else "line"
    numbers = ", ".join(f"{place.record or place.page or place.line:,}" for place in places)
    where = f"{unit}{'s' * (len(places) > 1)} {numbers}"
    name, room = names[0], width - measure.horizontalAdvance(f", {where}")
    if measure.horizontalAdvance(name) > room:  # keep the digits that tell shards apart
        name = measure.elidedText(name.split(".")[0] or name, Qt.TextElideMode.ElideLeft, room)
    is_telling = len(places) == 1 and any(map(str.isdigit, name))
    if len(name) > 1 and (is_telling or "…" not in name):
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

    def paintEvent(self, event: QPaintEvent) -> None:
        self.batch.have_scored(self.rows_in_sight(), self.isVisible)
        super().paintEvent(event)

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
        elif table.batch.shift and (loss := table.batch.loss(row, column)) is not None:
            from llmexplorer.gui.widgets.painting.heat import heat  # not needed at launch

            painter.fillRect(box, colour(heat(colours, loss)))
            id_ink = colours.text
        else:
            table.shade_row(painter, box, row)
            if column >= cells.used:
                painter.fillRect(box, QBrush(colour(colours.border), Qt.BrushStyle.BDiagPattern))
                ink = colours.muted
            elif table.batch.shift and cells.is_masked(column):
                painter.fillRect(box, theme.translucent(colours.faint, 0.16))
                ink = colours.faint
        if column and not cells.position_id(column):
            painter.fillRect(box.x(), box.y(), content_px(2), box.height(), colour(colours.faint))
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
    picture = blank_picture(width, height, ratio)
    with QPainter(picture) as painter:
        _paint_token(painter, QRect(0, 0, width, height), *content)
    return picture


def _paint_token(painter: QPainter, box: QRect, lines: str, ink: str, id_ink: str) -> None:
    text, _, token_id = lines.partition("\n")
    metrics = metrics_for(content_px(12))
    if token_id:
        painter.setFont(metrics_for(content_px(10)).font)
        painter.setPen(colour(id_ink))
        if box.height() < content_px(ROW_HEIGHT) - 1:  # the grid line takes one pixel
            at_right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            painter.drawText(box.adjusted(0, 0, -content_px(3), 0), at_right, token_id)
            box = box.adjusted(
                0, 0, -content_px(4) - painter.fontMetrics().horizontalAdvance(token_id), 0
            )
        else:
            painter.drawText(box.adjusted(0, content_px(16), 0, 0), _CENTRE, token_id)
            box = box.adjusted(0, content_px(1), 0, -content_px(13))
    font = metrics.font
    if metrics.font_metrics.horizontalAdvance(text) > box.width() - 2:
        font = theme.label_font(content_px(11))  # more of the piece fits so
        text = END_LABEL if text == END_OF_TEXT else text
        text = QFontMetrics(font).elidedText(text, Qt.TextElideMode.ElideRight, box.width() - 2)
    painter.setFont(font)
    painter.setPen(colour(ink))
    painter.drawText(box, _CENTRE, text)


def _metrics() -> Metrics:
    return metrics_for(content_px(13), ids=False, whitespace=False, plain=True)


class _TextModel(RowsModel):
    headings = ("Inputs",)

    def __init__(self, batch: BatchModel) -> None:
        super().__init__()
        self._batch = batch

    def refresh(self) -> None:
        if self.rowCount() != self._batch.rowCount():
            with self.resetting(self._batch.rowCount()):
                pass

    def opening(self, row: int, most_tokens: int) -> str:
        parts = []
        for span in self._batch.cells(row).spans:
            if most_tokens > 0:
                parts.append(self._text(span.inputs[:most_tokens]))
                most_tokens -= span.length
        return _BETWEEN_SPANS.join(parts)

    def ending(self, row: int, most_tokens: int) -> str:
        return self._text(self._batch.cells(row).spans[-1].inputs[-most_tokens:])

    def last_target(self, row: int) -> str:
        batch, cells = self._batch, self._batch.cells(row)
        token_id = cells.target_id(cells.used - 1)
        if token_id == IGNORED:
            return str(IGNORED)
        return visible_bytes(batch.corpus.tokenizer.vocabulary.pieces[token_id])

    def left_out(self, row: int) -> str:
        """Returns how many of a row's cells are masked or padding, and its loss if known."""
        cells = self._batch.cells(row)
        counts = {"masked": cells.masked_count, "pad": self._batch.width - cells.used}
        text = "".join(f" · {count:,} {name}" for name, count in counts.items() if count)
        loss = self._batch.mean_loss(row)
        return text if loss is None else f"{text} · loss {loss:.2f}"

    def _text(self, positions: range) -> str:
        ids = self._batch.plan.stream.read(positions).tolist()
        return visible_bytes(self._batch.corpus.tokenizer.vocabulary.bytes_of(ids), " ")

    def cell(self, row: int, column: int) -> str:
        return self.opening(row, _SPOKEN_TOKENS) if row < self._batch.rowCount() else ""


class BatchText(BatchTable):
    """The rows share the height. One that does not fit shows its opening and its last line."""

    def __init__(self, batch: BatchModel) -> None:
        self.rows = _TextModel(batch)
        super().__init__(self.rows, batch, "batch_text", "Rows of the batch as text")
        self.setItemDelegate(_WrappedText(self))
        self.set_widths([0])
        self.horizontalHeader().hide()

    def refresh(self) -> None:
        self.rows.refresh()
        self._share_height()
        self.viewport().update()
        self.verticalHeader().viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._share_height()

    def _share_height(self) -> None:
        share = self.viewport().height() // max(1, self.rows.rowCount())
        self.verticalHeader().setDefaultSectionSize(
            max(2 * content_px(_LINE) + 2 * content_px(_INSET), share)
        )


class _WrappedText(QStyledItemDelegate):
    def __init__(self, table: BatchText) -> None:
        super().__init__(table)
        self._table = table

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        table, row, colours = self._table, index.row(), theme.current()
        if table.is_all_selected:
            painter.fillRect(option.rect, theme.translucent(colours.accent, 0.3))
        table.shade_row(painter, option.rect, row)
        box = option.rect.adjusted(
            content_px(8), content_px(_INSET), -content_px(8), 1 - content_px(_INSET)
        )
        target = f" → {table.rows.last_target(row)}"[:24]
        painter.setFont(_metrics().font)
        painter.setPen(colour(colours.text))
        left_out, width_of = table.rows.left_out(row), painter.fontMetrics().horizontalAdvance
        end = self._paint_inputs(painter, box, row, width_of(target + left_out))
        painter.setPen(colour(colours.target))
        painter.drawText(end, target)
        painter.setPen(colour(colours.muted))
        painter.drawText(end + QPointF(width_of(target), 0), left_out)

    def _paint_inputs(self, painter: QPainter, box: QRect, row: int, spare: int) -> QPointF:
        """Paints as much as fits with `spare` pixels after it, and returns where it ends."""
        rows, metrics = self._table.rows, _metrics()
        line_count, per_line = (
            box.height() // content_px(_LINE),
            box.width() // content_px(_NARROW_TOKEN) + 1,
        )
        is_whole = self._table.batch.cells(row).used <= line_count * per_line
        layout = QTextLayout(rows.opening(row, line_count * per_line), metrics.font)
        wrapping = QTextOption(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignAbsolute)
        wrapping.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        layout.setTextOption(wrapping)
        layout.beginLayout()
        lines: list[QTextLine] = []
        while len(lines) <= line_count and (line := layout.createLine()).isValid():
            line.setLineWidth(box.width() - spare)
            line.setPosition(QPointF(0, len(lines) * content_px(_LINE)))
            lines.append(line)
        layout.endLayout()
        is_whole = is_whole and len(lines) <= line_count
        shown = lines if is_whole else lines[: line_count - 1]
        for line in shown:
            line.draw(painter, QPointF(box.topLeft()))
        if is_whole:
            last = lines[-1]
            return QPointF(box.x() + last.naturalTextWidth(), box.y() + last.y() + last.ascent())
        measure, room = metrics.font_metrics, box.width() - spare
        ending = f"… {rows.ending(row, per_line)}"
        ending = measure.elidedText(ending, Qt.TextElideMode.ElideLeft, room)
        start = QPointF(box.x(), box.y() + len(shown) * content_px(_LINE) + measure.ascent())
        painter.drawText(start, ending)
        return start + QPointF(measure.horizontalAdvance(ending), 0)
