"""A histogram on which a drag sweeps one end away."""

import math
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFocusEvent,
    QHideEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
)
from PySide6.QtWidgets import QApplication, QSizePolicy, QWidget

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.units import counted
from llmexplorer.core.recipe.explaining.distributions import Histogram
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import named
from llmexplorer.gui.widgets.zoom import follow_zoom, px

HOW_TO = (
    "Drag to the right to drop the low values, or to the left to drop the high ones. "
    "With keys: Right or Left, then Enter."
)
_WIDEST_BAR = 64


class Cut(NamedTuple):
    edge: int
    below: bool  # which side of the edge is dropped


def _short(number: float) -> str:
    """`_short(20_000)` is "20k"."""
    for size, unit in [(1e9, "B"), (1e6, "M"), (1e3, "k")]:
        if size <= abs(number) < size * 1000 and number % (size / 2) == 0:
            return f"{number / size:g}{unit}"
    return f"{number:.12g}"


class HistogramView(QWidget):
    described = Signal(str)  # what is pointed at, or what the drag would do
    aimed = Signal(object)  # the Cut that a drag or a key has come to, or None when it ends
    rule_made = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.histogram: Histogram | None = None
        self.dropped: Indices = np.zeros(0, np.int64)
        self._cut: Cut | None = None
        self._pressed_at: float | None = None
        named(self, "histogram", "Histogram").setAccessibleDescription(HOW_TO)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.SplitHCursor)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        follow_zoom(self, lambda: self.setMinimumHeight(px(76)))

    def show_histogram(self, histogram: Histogram | None, dropped: Indices) -> None:
        if histogram is not self.histogram:
            self._cut = self._pressed_at = None
            self.aimed.emit(None)
        self.histogram = histogram if histogram and histogram.edges else None
        self.dropped = dropped
        self.update()

    @property
    def _bar_count(self) -> int:
        return len(self.histogram.counts) if self.histogram else 0

    def _area(self) -> QRectF:
        width = min(self.width() - 2, px(_WIDEST_BAR) * max(1, self._bar_count))
        return QRectF((self.width() - width) / 2, px(4), width, self.height() - px(22))

    def x_of(self, edge: int) -> float:
        area = self._area()
        return area.left() + area.width() * edge / self._bar_count

    def _place_at(self, x: float) -> float:
        return (x - self._area().left()) / self._area().width() * self._bar_count

    def _aim(self, cut: Cut | None) -> None:
        """Shows what a cut would do. One at either end would drop all or nothing, so is none."""
        cut = cut if cut and 0 < cut.edge < self._bar_count else None
        if cut != self._cut:
            self._cut = cut
            self.aimed.emit(cut)
        text = ""
        if cut and self.histogram:
            documents = counted(self.histogram.count(*cut), "document")
            text = f"drop if {self.histogram.rule(*cut)}: {documents}"
        self.described.emit(text)
        self.update()

    def _make_rule(self) -> None:
        cut, self._pressed_at = self._cut, None
        self._aim(None)
        if cut and self.histogram:
            self.rule_made.emit(self.histogram.rule(*cut))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._pressed_at = event.position().x()
            self._aim(None)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        x, histogram = event.position().x(), self.histogram
        if self._pressed_at is not None:
            if self._cut or abs(x - self._pressed_at) >= QApplication.startDragDistance():
                self._aim(Cut(round(self._place_at(x)), below=x > self._pressed_at))
        elif histogram and not self._cut:
            bar, text = math.floor(self._place_at(x)), ""
            if 0 <= bar < self._bar_count:
                low, high = map(_short, histogram.edges[bar : bar + 2])
                text = f"{low} to under {high}: {counted(int(histogram.counts[bar]), 'document')}"
                text += f", {self.dropped[bar]:,} dropped" if self.dropped[bar] else ""
            self.described.emit(text)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self._pressed_at is not None:
            self._make_rule()

    def leaveEvent(self, event: QEvent) -> None:
        self._aim(self._cut)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._aim(None)

    def hideEvent(self, event: QHideEvent) -> None:
        self._aim(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        if key in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            is_right = key == Qt.Key.Key_Right
            edge, below = self._cut or Cut(0 if is_right else self._bar_count, below=is_right)
            self._aim(Cut(edge + (1 if is_right else -1), below))
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self._make_rule()
        elif key == Qt.Key.Key_Escape and self._cut:
            self._pressed_at = None
            self._aim(None)
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.draw(painter)

    def picture_size(self) -> QSize:
        return self.size()

    def draw(self, painter: QPainter) -> None:
        if self.histogram is None:
            return
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        colours, area, cut = theme.current(), self._area(), self._cut
        self._draw_bars(painter, self.histogram)
        self._draw_axis(painter, self.histogram)
        if cut:
            x = self.x_of(cut.edge)
            end = area.left() if cut.below else area.right()
            swept = QRectF(QPointF(end, area.top()), QPointF(x, area.bottom())).normalized()
            painter.fillRect(swept, theme.translucent(colours.target, 0.18))
            painter.setPen(QPen(QColor(colours.target), px(2)))
            painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()))

    def _draw_bars(self, painter: QPainter, histogram: Histogram) -> None:
        colours, area = theme.current(), self._area()
        width, highest = area.width() / self._bar_count, int(histogram.counts.max())
        gap = min(px(2), width / 5)
        painter.setPen(Qt.PenStyle.NoPen)
        faint = theme.translucent(colours.faint, 0.35)
        accent = theme.translucent(colours.accent, 0.5)
        left, bottom, room, least = area.left() + gap / 2, area.bottom(), area.height(), px(2)
        bars = zip(histogram.counts.tolist(), self.dropped.tolist(), strict=True)
        for bar, (count, dropped) in enumerate(bars):
            if count:
                height = max(least, room * count / highest)  # a lone outlier shows too
                grey = height * dropped / count
                for top, length, colour in [
                    (height, grey, faint),
                    (height - grey, height - grey, accent),
                ]:
                    painter.setBrush(colour)
                    part = QRectF(left + bar * width, bottom - top, width - gap, length)
                    painter.drawRoundedRect(part, 1.5, 1.5)

    def _draw_axis(self, painter: QPainter, histogram: Histogram) -> None:
        colours, bottom = theme.current(), self._area().bottom()
        painter.setPen(QColor(colours.accent if self.hasFocus() else colours.border))
        painter.drawLine(QPointF(0, bottom + 0.5), QPointF(self.width(), bottom + 0.5))
        painter.setFont(theme.label_font(px(11)))
        painter.setPen(QColor(colours.muted))
        # The roundest numbers get their places first, and others follow where there is room.
        digits = [f"{abs(edge):.12e}".split("e")[0].rstrip("0") for edge in histogram.edges]
        roundness = [(len(each), each[-1] not in ".5", each[0] not in "01") for each in digits]
        taken: list[QRectF] = []
        for edge in sorted(range(len(digits)), key=roundness.__getitem__):
            text = _short(histogram.edges[edge])
            width = painter.fontMetrics().horizontalAdvance(text) + 2
            left = max(0, min(self.x_of(edge) - width / 2, self.width() - width))
            box = QRectF(left, bottom + px(2), width, px(15))
            if not any(box.intersects(other) for other in taken):
                taken.append(box.adjusted(-px(26), 0, px(26), 0))
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
