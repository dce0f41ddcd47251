"""Repaint only those parts of a widget in which its sketch has changed."""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache

from PySide6.QtCore import QCoreApplication, QEvent, QObject, QRect, QRectF
from PySide6.QtGui import QPainter, QRegion
from PySide6.QtWidgets import QWidget

from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.painting.sketch import Box, Mark, paint_marks

_OVERHANG = 2  # how far a mark's line and its smoothing may reach out of its box
_MOST_CHANGES = 150  # with more, repainting everything is quicker than finding where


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
