"""The rows of a batch as wrapped text, for windows too long to read cell by cell."""

from PySide6.QtCore import QPointF, QRect, Qt
from PySide6.QtGui import QPainter, QResizeEvent, QTextLayout, QTextLine, QTextOption
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from llmexplorer.core.base.visible import visible_bytes
from llmexplorer.core.sampling.batches import IGNORED
from llmexplorer.core.sampling.windows import Span
from llmexplorer.gui.pages.sampling.batches.model import BatchModel
from llmexplorer.gui.pages.sampling.batches.table import BatchTable
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.painting.chips import colour
from llmexplorer.gui.widgets.painting.flow import Metrics, metrics_for
from llmexplorer.gui.widgets.table_model import Index, RowsModel
from llmexplorer.gui.widgets.zoom import px

_NARROW_TOKEN = 16  # pixels; only as many tokens are decoded as could fit at this width
_SPOKEN_TOKENS = 256  # of a row, for assistive tools
_LINE, _INSET = 17, 4
_BETWEEN_SPANS = " ┃ "


def _metrics() -> Metrics:
    return metrics_for(px(13), ids=False, whitespace=False, plain=True)


class _TextModel(RowsModel):
    headings = ("Inputs",)

    def __init__(self, batch: BatchModel) -> None:
        super().__init__()
        self._batch = batch

    def refresh(self) -> None:
        if self.rowCount() != self._batch.rowCount():
            with self.resetting(self._batch.rowCount()):
                pass

    def spans(self, row: int) -> list[Span]:
        return self._batch.cells(row).spans

    def opening(self, row: int, most_tokens: int) -> str:
        parts = []
        for span in self.spans(row):
            if most_tokens > 0:
                parts.append(self._text(span.inputs[:most_tokens]))
                most_tokens -= span.length
        return _BETWEEN_SPANS.join(parts)

    def ending(self, row: int, most_tokens: int) -> str:
        return self._text(self.spans(row)[-1].inputs[-most_tokens:])

    def last_target(self, row: int) -> str:
        batch, cells = self._batch, self._batch.cells(row)
        token_id = cells.target_id(cells.used - 1)
        if token_id == IGNORED:
            return str(IGNORED)
        return visible_bytes(batch.corpus.tokenizer.vocabulary.pieces[token_id])

    def left_out(self, row: int) -> str:
        """Returns how many of a row's cells are masked or padding, if any are."""
        cells = self._batch.cells(row)
        counts = {
            "masked": cells.masked_count,
            "pad": self._batch.width - cells.used,
        }
        return "".join(f" · {count:,} {name}" for name, count in counts.items() if count)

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
        self.verticalHeader().setDefaultSectionSize(max(2 * px(_LINE) + 2 * px(_INSET), share))


class _WrappedText(QStyledItemDelegate):
    def __init__(self, table: BatchText) -> None:
        super().__init__(table)
        self._table = table

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        table, row, colours = self._table, index.row(), theme.current()
        if table.is_all_selected:
            painter.fillRect(option.rect, theme.translucent(colours.accent, 0.3))
        table.shade_row(painter, option.rect, row)
        box = option.rect.adjusted(px(8), px(_INSET), -px(8), 1 - px(_INSET))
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
        line_count, per_line = box.height() // px(_LINE), box.width() // px(_NARROW_TOKEN) + 1
        is_whole = sum(span.length for span in rows.spans(row)) <= line_count * per_line
        layout = QTextLayout(rows.opening(row, line_count * per_line), metrics.font)
        wrapping = QTextOption(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignAbsolute)
        wrapping.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        layout.setTextOption(wrapping)
        layout.beginLayout()
        lines: list[QTextLine] = []
        while len(lines) <= line_count and (line := layout.createLine()).isValid():
            line.setLineWidth(box.width() - spare)
            line.setPosition(QPointF(0, len(lines) * px(_LINE)))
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
        start = QPointF(box.x(), box.y() + len(shown) * px(_LINE) + measure.ascent())
        painter.drawText(start, ending)
        return start + QPointF(measure.horizontalAdvance(ending), 0)
