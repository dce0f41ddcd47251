"""The thin bars of a line in the grid. There may be a thousand, so on screen they are one image."""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from llmexplorer.core.base.arrays import Flags, Indices


class Bars(NamedTuple):
    """From left to right, in whole units."""

    lefts: Indices
    widths: Indices
    fills: Indices  # as `QColor.rgba` gives them

    def only(self, flags: Flags) -> "Bars":
        return Bars(self.lefts[flags], self.widths[flags], self.fills[flags])

    def boxes(self, band: QRectF) -> list[tuple[QRectF, QColor]]:
        top, height = band.top(), band.height()
        return [
            (QRectF(left, top, width, height), QColor.fromRgba(fill))
            for left, width, fill in zip(*(each.tolist() for each in self), strict=True)
        ]


def paint_bars(painter: QPainter, band: QRectF, bars: Bars, as_image: bool) -> None:
    if not as_image:
        for box, fill in bars.boxes(band):
            painter.fillRect(box, fill)
    elif len(bars.lefts):
        owners, inside = _owners(bars)
        pixels = np.where(inside < bars.widths[owners], bars.fills[owners], 0)
        _paint_pixels(painter, band, bars, pixels[np.newaxis])


def paint_ramps(painter: QPainter, band: QRectF, bars: Bars, as_image: bool) -> None:
    """Paints each bar as a triangle that rises to the right."""
    if not as_image:
        painter.setPen(Qt.PenStyle.NoPen)
        for box, fill in bars.boxes(band):
            painter.setBrush(fill)
            peak = QPointF(box.right(), box.top() + 1)
            painter.drawConvexPolygon([box.bottomLeft(), box.bottomRight(), peak])
    elif len(bars.lefts):
        owners, inside = _owners(bars)
        widths, height = bars.widths[owners], round(band.height()) - 1
        empty_shares = 1 - (np.arange(height)[:, np.newaxis] + 0.5) / height
        cover = (inside + 1 - widths * empty_shares).clip(0, 1) * (inside < widths)
        pixels = (cover * 255).astype(np.int64) << 24 | bars.fills[owners] & 0xFFFFFF
        _paint_pixels(painter, band.adjusted(0, 1, 0, 0), bars, pixels)


def _owners(bars: Bars) -> tuple[Indices, Indices]:
    """Returns for each unit along the bars the last that has begun, and how far back it began."""
    units = np.arange(bars.lefts[0], bars.lefts[-1] + bars.widths[-1])
    owners = bars.lefts.searchsorted(units, "right") - 1
    return owners, units - bars.lefts[owners]


def _paint_pixels(painter: QPainter, band: QRectF, bars: Bars, pixels: Indices) -> None:
    (height, width), data = pixels.shape, pixels.astype(np.uint32).tobytes()
    image = QImage(data, width, height, 4 * width, QImage.Format.Format_ARGB32)
    image = image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)  # Qt stretches it best
    painter.drawImage(QRectF(int(bars.lefts[0]), band.top(), width, band.height()), image)
