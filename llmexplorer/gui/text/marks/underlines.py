"""The bars that underline a window's inputs and targets."""

from functools import lru_cache

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QPainter

from llmexplorer.gui.widgets.painting.chips import colour
from llmexplorer.gui.widgets.painting.flow import Metrics, Row
from llmexplorer.gui.widgets.painting.sketch import Box
from llmexplorer.gui.widgets.theme import Theme


def paint_input_bar(painter: QPainter, bar: QRectF, theme: Theme) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.fillRect(bar.toRect(), colour(theme.accent))


def paint_target_bar(painter: QPainter, bar: QRectF, theme: Theme) -> None:
    """Paints the bar dashed, so that colour is not all that tells it from an input's."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour(theme.target))
    box = bar.toRect()
    painter.drawRects(_dashes(box.x(), box.x() + box.width(), box.y(), box.height()))


@lru_cache(256)
def _dashes(left: int, right: int, top: int, thickness: int) -> list[QRect]:
    """Returns the dashes as boxes, which are several times quicker to paint than a dashed pen."""
    starts = range(left, right, 4 * thickness)
    return [QRect(start, top, min(3 * thickness, right - start), thickness) for start in starts]


def bars_under(metrics: Metrics, row: Row, tokens: range, depth: int) -> list[Box]:
    """Returns the bars that underline `tokens` in this row, `depth` unzoomed pixels below it."""
    thickness = round((2 if metrics.plain else 3) * metrics.scale)
    middle = metrics.height + round(depth * metrics.scale) + 0.5
    top = round(middle - thickness / 2)
    return [
        (round(x), top, round(x + width) - 1 - round(x), thickness)
        for x, width in row.spans(tokens, metrics)
    ]
