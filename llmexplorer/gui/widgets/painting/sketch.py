"""A drawing as a list of plain values, so that two drawings can be compared before painting."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPen

from llmexplorer.gui.widgets import theme

Box = tuple[float, float, float, float]  # left, top, width and height
# A function, the box that it paints in, and the rest of its arguments. Equal marks look the same.
Mark = tuple[Callable[..., None], Box, tuple[Hashable, ...]]
_SMOOTH = QPainter.RenderHint.Antialiasing


class Lettering(NamedTuple):
    """A label's font."""

    pixels: float
    is_bold: bool = False
    is_struck: bool = False


class Sketch:
    """Collects marks from the bottom to the top. Their boxes count from `left` and `top`."""

    def __init__(self) -> None:
        self.marks: list[Mark] = []
        self.left: float = 0
        self.top: float = 0

    def add(self, paint: Callable[..., None], box: Box, *details: Hashable) -> None:
        """Adds a call of `paint(painter, QRectF(*box), *details)`, which may read nothing else."""
        x, y, width, height = box
        self.marks.append((paint, (x + self.left, y + self.top, width, height), details))

    def fill(self, box: Box, ink: str, opacity: float = 1, is_smooth: bool = False) -> None:
        self.add(_fill, box, ink, opacity, is_smooth)

    def rounded(self, box: Box, radius: float, ink: str, opacity: float = 1) -> None:
        self.add(_rounded, box, radius, ink, opacity)

    def frame(
        self,
        box: Box,
        radius: float,
        line: str,
        fill: str = "",
        opacity: float = 1,
        thickness: float = 1.4,
    ) -> None:
        self.add(_frame, box, radius, line, fill, opacity, thickness)

    def write(
        self, box: Box, alignment: Qt.AlignmentFlag, text: str, lettering: Lettering, ink: str
    ) -> None:
        self.add(_write, box, alignment, text, lettering, ink)


def paint_marks(painter: QPainter, marks: list[Mark]) -> None:
    for paint, box, details in marks:
        paint(painter, QRectF(*box), *details)


@lru_cache(1024)
def shade(ink: str, opacity: float = 1) -> QColor:
    return theme.translucent(ink, opacity)


@lru_cache(64)
def font_of(lettering: Lettering) -> QFont:
    font = theme.label_font(lettering.pixels, lettering.is_bold)
    font.setStrikeOut(lettering.is_struck)
    return font


@lru_cache(1024)
def width_of(text: str, lettering: Lettering) -> float:
    return _measure(lettering).horizontalAdvance(text)


@lru_cache(64)
def _measure(lettering: Lettering) -> QFontMetricsF:
    return QFontMetricsF(font_of(lettering))


def _fill(painter: QPainter, box: QRectF, ink: str, opacity: float, is_smooth: bool) -> None:
    painter.setRenderHint(_SMOOTH, is_smooth)
    painter.fillRect(box, shade(ink, opacity))


def _rounded(painter: QPainter, box: QRectF, radius: float, ink: str, opacity: float) -> None:
    painter.setRenderHint(_SMOOTH)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(shade(ink, opacity))
    painter.drawRoundedRect(box, radius, radius)


def _frame(
    painter: QPainter,
    box: QRectF,
    radius: float,
    line: str,
    fill: str,
    opacity: float,
    thickness: float,
) -> None:
    painter.setRenderHint(_SMOOTH)
    painter.setPen(QPen(shade(line), thickness))
    painter.setBrush(shade(fill, opacity) if fill else Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(box, radius, radius)


def _write(
    painter: QPainter,
    box: QRectF,
    alignment: Qt.AlignmentFlag,
    text: str,
    lettering: Lettering,
    ink: str,
) -> None:
    painter.setRenderHint(_SMOOTH)  # for a line through it
    painter.setFont(font_of(lettering))
    painter.setPen(shade(ink))
    painter.drawText(box, alignment, text)
