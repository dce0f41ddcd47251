"""The grid's small texts. A frame has hundreds, mostly alike, so each is measured only once."""

from functools import cache, lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPixmap

from llmexplorer.gui.pages.sampling.diagram.chips import CENTRE, LEFT, RIGHT
from llmexplorer.gui.widgets.painting.chips import colour

_LEAST_MEAN_WIDTH = 4  # of the letters in a line
_SPARE_BEFORE = {LEFT: 0, CENTRE: 0.5, RIGHT: 1}


class Labels:
    def __init__(self, font: QFont) -> None:
        self.font, self._measure = font, QFontMetricsF(font)
        self._below_centre = (self._measure.ascent() - self._measure.descent()) / 2
        self.width = lru_cache(4096)(self._width)
        self.bar = lru_cache(1024)(self._bar)

    def _width(self, text: str) -> float:
        return self._measure.horizontalAdvance(text)

    def fitting(self, choices: list[str], room: float) -> str:
        """Returns the first choice that fits, if any does."""
        return next((text for text in choices if self.width(text) <= room), "")

    def elided(self, text: str, room: float) -> str:
        most = int(room / _LEAST_MEAN_WIDTH)  # Qt would shape all of a text before it cuts it
        text = text if len(text) <= most else text[:most] + "…"
        return self._measure.elidedText(text, Qt.TextElideMode.ElideRight, room)

    def write(
        self, painter: QPainter, box: QRectF, text: str, ink: str, align: Qt.AlignmentFlag = CENTRE
    ) -> None:
        """Writes with a painter that has this font. From a point, Qt needs no layout for that."""
        before = _SPARE_BEFORE[align]
        x = box.left() + (before and before * (box.width() - self.width(text)))
        painter.setPen(colour(ink))
        painter.drawText(QPointF(x, box.top() + box.height() / 2 + self._below_centre), text)

    def _bar(
        self, width: int, height: float, ratio: float, fill: int, text: str, ink: str
    ) -> QPixmap:
        """Returns the picture of a bar with a text in its middle."""
        picture, box = (
            QPixmap(round(width * ratio), round(height * ratio)),
            QRectF(0, 0, width, height),
        )
        picture.setDevicePixelRatio(ratio)
        picture.fill(Qt.GlobalColor.transparent)
        with QPainter(picture) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(self.font)
            paint_rounded(painter, box, QColor.fromRgba(fill))
            self.write(painter, box, text, ink)
        return picture


def paint_rounded(painter: QPainter, box: QRectF, fill: QColor) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(fill)
    painter.drawRoundedRect(box, 3, 3)


labels_in = cache(Labels)
