"""A drawing as a list of plain values, so that only what differs from the last is repainted."""

from collections import Counter
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import NamedTuple

from PySide6.QtCore import QCoreApplication, QEvent, QObject, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPen, QRegion
from PySide6.QtWidgets import QWidget

from llmexplorer.gui.widgets import theme

Box = tuple[float, float, float, float]  # left, top, width and height
# A function, the box that it paints in, and the rest of its arguments. Equal marks look the same.
Mark = tuple[Callable[..., None], Box, tuple[Hashable, ...]]
_SMOOTH = QPainter.RenderHint.Antialiasing
_OVERHANG = 2  # how far a mark's line and its smoothing may reach out of its box
_MOST_CHANGES = 150  # with more, repainting everything is quicker than finding where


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

    def frame(self, box: Box, radius: float, line: str, fill: str = "", opacity: float = 1) -> None:
        self.add(_frame, box, radius, line, fill, opacity)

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
    painter: QPainter, box: QRectF, radius: float, line: str, fill: str, opacity: float
) -> None:
    painter.setRenderHint(_SMOOTH)
    painter.setPen(QPen(shade(line), 1.4))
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


class Repainter(QObject):
    """Takes the place of `update`. `sketch` gives the marks, in units of `scale` pixels."""

    def __init__(
        self,
        widget: QWidget,
        sketch: Callable[[], list[Mark]],
        scale: Callable[[], float] = lambda: 1,
    ) -> None:
        super().__init__(widget)
        self._widget, self._sketch, self._scale = widget, sketch, scale
        self._marks: list[Mark] | None = None  # on screen or on their way; None if all is due
        self._look: object = None
        self._are_fresh = False  # the marks were made for the painting that comes next
        self._is_asked = False

    def update_changes(self) -> None:
        """Compares once, however often it is called, and before the next frame is painted."""
        self._are_fresh = False
        if self._marks is None or not self._widget.isVisible():
            self.update_all()
        elif not self._is_asked:
            self._is_asked = True
            QCoreApplication.postEvent(self, QEvent(QEvent.Type.User))

    def update_all(self) -> None:
        self._marks, self._are_fresh = None, False
        self._widget.update()

    def customEvent(self, event: QEvent) -> None:
        self._is_asked = False
        if self._marks is None or self._look != self._current_look():
            self.update_all()
        else:
            self._are_fresh = self._compare(self._marks)

    def paint(self, painter: QPainter, region: QRegion) -> None:
        """Paints the marks that reach into the region of a paint event."""
        look, scale = self._current_look(), self._scale()
        if self._marks is None or look != self._look:
            self._marks, self._look = self._sketch(), look
        elif not self._are_fresh:
            self._compare(self._marks)
        self._are_fresh, marks = False, self._marks
        if region != QRegion(self._widget.rect()):
            marks = [mark for mark in marks if region.intersects(_reach(mark[1], scale))]
        painter.scale(scale, scale)
        paint_marks(painter, marks)

    def _current_look(self) -> object:
        widget = self._widget
        return widget.size(), widget.devicePixelRatioF(), self._scale(), theme.current()

    def _compare(self, before: list[Mark]) -> bool:
        """Sketches anew, asks for what differs to be painted, and returns whether any will be."""
        self._marks = self._sketch()
        if self._marks == before:
            return False
        changes = Counter(before).items() ^ Counter(self._marks).items()
        boxes, scale = {box for (_, box, _), _ in changes}, self._scale()
        region = QRegion(self._widget.rect())
        if 0 < len(boxes) <= _MOST_CHANGES:  # with none, it is their order that changed
            changed = QRegion()
            for box in boxes:
                changed += _reach(box, scale)
            region &= changed
        self._widget.update(region)
        return not region.isEmpty()


@lru_cache(2048)
def _reach(box: Box, scale: float) -> QRect:
    x, y, width, height = box
    grown = x - _OVERHANG, y - _OVERHANG, width + 2 * _OVERHANG, height + 2 * _OVERHANG
    return QRectF(*(length * scale for length in grown)).toAlignedRect()
