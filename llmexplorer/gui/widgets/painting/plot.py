"""A small plot whose points can be picked by mouse or keyboard.

It is painted here because importing a plotting library stalls the app for a third of a second.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import named, plain_tooltip
from llmexplorer.gui.widgets.zoom import follow_zoom, px, zoom

_PICK_RADIUS = 10  # pixels: a narrow dip is found even if the click is a little beside it
_AXIS_TITLE = 16  # the room that one takes
_FEW_POINTS = 40  # these get a dot each


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    is_log: bool = False

    @classmethod
    def around(cls, values: NDArray[Any], is_log: bool) -> "Scale":
        low, high = float(values.min()), float(values.max())
        if is_log:
            return cls(low / 1.2, high * 1.2, True)
        margin = (high - low) * 0.05 or max(1, abs(high) * 0.05)
        return cls(low - margin, high + margin)

    def shares(self, values: Any) -> Any:
        if self.is_log:
            return np.log(np.divide(values, self.low)) / math.log(self.high / self.low)
        return np.subtract(values, self.low) / (self.high - self.low)

    def ticks(self, most: int) -> list[float]:
        if self.is_log:
            powers = range(math.ceil(math.log10(self.low)), math.floor(math.log10(self.high)) + 1)
            if len(powers) > 1:
                return [10.0**power for power in powers[:: math.ceil(len(powers) / most)]]
        rough = (self.high - self.low) / most
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
        return [
            step * n for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        ]


def short(value: float) -> str:
    for size, suffix in [(1e9, "G"), (1e6, "M"), (1e3, "k")]:
        if abs(value) >= size:
            return f"{value / size:.4g}{suffix}"
    return f"{value:.4g}"


def _shortened(painter: QPainter, text: str, width: float) -> str:
    return painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(width))


class Plot(QWidget):
    picked = Signal(int)  # the point's position in the data

    def __init__(
        self,
        name: str,
        title: str,
        caption: str,
        *,
        log_x: bool = False,
        log_y: bool = False,
        x_title: str = "",
        y_title: str = "",
    ) -> None:
        super().__init__()
        named(self, name, title)
        self.setAccessibleDescription(f"{caption}. The arrow keys pick a point.")
        self.describe: Callable[[int], str] = str
        self._title, self._caption, self._log_x, self._log_y = title, caption, log_x, log_y
        self._x_title, self._y_title = x_title, y_title
        self._x = self._y = np.empty(0)
        self._y_range: Sequence[int] = ()
        self._marked_x: float | None = None
        self._marked_text = ""
        self._current = -1
        follow_zoom(self, lambda: self.setMinimumSize(px(120), px(100)))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_curve(self, x: NDArray[Any], y: NDArray[Any], y_range: Sequence[int] = ()) -> None:
        self._x, self._y, self._y_range, self._current = x, y, y_range, -1
        self.update()

    def mark(self, x: float, text: str = "") -> None:
        """Draws a vertical line at `x`, with `text` beside it."""
        self._marked_x, self._marked_text = x, text
        self.update()

    def _frame(self) -> QRectF:
        left = 36 + _AXIS_TITLE * bool(self._y_title)
        bottom = 18 + _AXIS_TITLE * bool(self._x_title)
        top = 40 if self._caption else 26
        return QRectF(self.rect()).adjusted(px(left), px(top), -px(8), -px(bottom))

    def _scales(self) -> tuple[Scale, Scale]:
        across = self._x if self._marked_x is None else np.append(self._x, self._marked_x)
        up = np.append(self._y, self._y_range)
        return Scale.around(across, self._log_x), Scale.around(up, self._log_y)

    def pixels(self) -> NDArray[np.float64]:
        """Returns the x and y of each point in this widget."""
        frame, (across, up) = self._frame(), self._scales()
        x = frame.left() + frame.width() * across.shares(self._x)
        return np.column_stack([x, frame.bottom() - frame.height() * up.shares(self._y)])

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.draw(painter, self.hasFocus())

    def picture_size(self) -> QSize:
        return self.size()

    def draw(self, painter: QPainter, has_focus: bool = False) -> None:
        colours = theme.current()
        painter.save()
        painter.setFont(theme.label_font(px(13), bold=True))
        painter.setPen(QColor(colours.link if has_focus else colours.text))
        painter.drawText(0, px(14), _shortened(painter, self._title, self.width()))
        painter.setFont(theme.label_font(px(12)))
        painter.setPen(QColor(colours.muted))
        painter.drawText(0, px(30), _shortened(painter, self._caption, self.width()))
        if len(self._x):
            self._paint_axis_titles(painter)
            self._paint_axes(painter, colours)
            self._paint_curve(painter, colours)
        painter.restore()

    def _paint_axis_titles(self, painter: QPainter) -> None:
        frame, room, centred = self._frame(), px(_AXIS_TITLE), Qt.AlignmentFlag.AlignCenter
        painter.save()
        painter.setFont(theme.label_font(px(11)))
        below = QRectF(frame.left(), self.height() - room, frame.width(), room)
        painter.drawText(below, centred, _shortened(painter, self._x_title, below.width()))
        painter.rotate(-90)
        beside = QRectF(-self.height(), 0, self.height() - frame.top(), room)
        painter.drawText(beside, centred, _shortened(painter, self._y_title, beside.width()))
        painter.restore()

    def _paint_axes(self, painter: QPainter, colours: theme.Theme) -> None:
        frame, (across, up), align = self._frame(), self._scales(), Qt.AlignmentFlag
        painter.setFont(theme.label_font(px(10)))
        for value in up.ticks(max(2, int(frame.height() // px(24)))):
            y = round(frame.bottom() - frame.height() * float(up.shares(value)))
            painter.setPen(QColor(colours.border))
            painter.drawLine(QLineF(frame.left(), y, frame.right(), y))
            painter.setPen(QColor(colours.muted))
            box = QRectF(0, y - px(8), frame.left() - px(4), px(16))
            painter.drawText(box, align.AlignRight | align.AlignVCenter, short(value))
        for value in across.ticks(max(2, int(frame.width() // px(42)))):
            x = frame.left() + frame.width() * float(across.shares(value))
            painter.drawText(
                QRectF(x - px(30), frame.bottom() + px(3), px(60), px(14)),
                align.AlignCenter,
                short(value),
            )
        if self._marked_x is not None:
            x = frame.left() + frame.width() * float(across.shares(self._marked_x))
            painter.setPen(QPen(QColor(colours.target), 1.5 * zoom(), Qt.PenStyle.DashLine))
            painter.drawLine(QLineF(x, frame.top(), x, frame.bottom()))
            width = painter.fontMetrics().horizontalAdvance(self._marked_text)
            left = x + px(4) if x < frame.center().x() else x - px(4) - width
            painter.drawText(QPointF(left, frame.center().y()), self._marked_text)

    def _paint_curve(self, painter: QPainter, colours: theme.Theme) -> None:
        points = [QPointF(x, y) for x, y in self.pixels().tolist()]
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(colours.accent), 1.4 * zoom()))
        # Far quicker than one wide, jagged polyline.
        painter.drawLines([QLineF(*pair) for pair in pairwise(points)])
        painter.setBrush(QColor(colours.accent))
        if len(points) <= _FEW_POINTS:
            for point in points:
                painter.drawEllipse(point, px(2), px(2))
        if self._current >= 0:
            painter.setBrush(QColor(colours.surface))
            painter.drawEllipse(points[self._current], px(4), px(4))

    def _nearest(self, point: QPointF) -> int:
        across, down = np.abs(self.pixels() - [point.x(), point.y()]).T
        near = across <= max(_PICK_RADIUS, across.min())
        return int(np.where(near, np.hypot(across, down), np.inf).argmin())

    def _pick(self, position: int) -> None:
        position = max(0, min(position, len(self._x) - 1))
        self._current = position
        self.update()
        self.picked.emit(position)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if len(self._x):
            self._pick(self._nearest(event.position()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not len(self._x):
            return
        nearest = self._nearest(event.position())
        if nearest != self._current:
            self._pick(nearest)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        keys = Qt.Key
        if len(self._x) and event.key() in (keys.Key_Left, keys.Key_Right):
            self._pick(self._current + (1 if event.key() == keys.Key_Right else -1))
        elif len(self._x) and event.key() in (keys.Key_Down, keys.Key_Up):
            self._pick(int(self._y.argmin() if event.key() == keys.Key_Down else self._y.argmax()))
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and len(self._x):
            text = self.describe(self._nearest(QPointF(event.pos())))
            QToolTip.showText(event.globalPos(), plain_tooltip(text), self)
            return True
        return super().event(event)
