"""A small plot in the window's colours, whose points can be picked by mouse or keyboard."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyqtgraph
from numpy.typing import NDArray
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QToolTip, QWidget

from llmexplorer.gui import theme
from llmexplorer.gui.widgets import column, label, named, plain_tooltip, yielding_label

_PICK_RADIUS = 10  # pixels: a narrow dip is found even if the click is a little beside it


def _short(value: float) -> str:
    for size, suffix in [(1e9, "G"), (1e6, "M"), (1e3, "k")]:
        if abs(value) >= size:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.3g}"


class _Axis(pyqtgraph.AxisItem):  # type: ignore[misc]
    def tickStrings(
        self, values: Sequence[float], scale: float, spacing: float | None
    ) -> list[str]:
        if self.logMode:
            return [_short(10**value) if float(value).is_integer() else "" for value in values]
        return list(map(_short, values))


class Plot(QWidget):
    picked = Signal(int)  # the point's position in the data

    def __init__(self, name: str, title: str, axes: str, log_x: bool = False, log_y: bool = False):
        super().__init__()
        named(self, name, title)
        self.describe: Callable[[int], str] = str
        self._logs = log_x, log_y
        self._x = self._y = np.empty(0)
        self._current = -1
        self._canvas = pyqtgraph.PlotWidget(
            axisItems={side: _Axis(side) for side in ("left", "bottom")}, enableMenu=False
        )
        self._canvas.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._canvas.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._canvas.setMinimumSize(90, 70)
        self._plot = self._canvas.getPlotItem()
        self._plot.hideButtons()
        self._plot.ctrlMenu.setParent(self, Qt.WindowType.Popup)  # else it would outlive us
        self._plot.setLogMode(log_x, log_y)
        self._curve = self._plot.plot(antialias=True)
        self._marker = pyqtgraph.InfiniteLine()
        self._plot.addItem(self._marker, ignoreBounds=True)
        self._marker.hide()
        caption = yielding_label()
        caption.setText(axes)
        self.setLayout(column(label(title, "heading"), caption, self._canvas, spacing=0))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self._recolour()

    def show_curve(self, x: NDArray[Any], y: NDArray[Any], y_range: Sequence[int] = ()) -> None:
        self._x, self._y, self._current = x.astype(float), y.astype(float), -1
        self._curve.setData(self._x, self._y, symbol="o" if len(x) <= 40 else None, symbolSize=5)
        self._plot.enableAutoRange()
        if y_range:
            self._plot.setYRange(*y_range, padding=0.08)

    def mark(self, x: float | None, also_in_range: bool = False) -> None:
        """A vertical line."""
        self._marker.setVisible(x is not None)
        if x is None:
            return
        self._marker.setPos(np.log10(x) if self._logs[0] else x)
        if also_in_range and len(self._x):
            ends = np.array([min(x, self._x[0]), max(x, self._x[-1])])
            self._plot.setXRange(*(np.log10(ends) if self._logs[0] else ends), padding=0.06)

    def _recolour(self) -> None:
        colours = theme.current()
        self._canvas.setBackground(colours.surface)
        self._curve.setPen(colours.accent, width=1.5)
        self._curve.setSymbolBrush(colours.accent)
        self._curve.setSymbolPen(None)
        self._marker.setPen(colours.target, width=1.5, style=Qt.PenStyle.DashLine)
        for side in ("left", "bottom"):
            axis = self._plot.getAxis(side)
            axis.setPen(colours.outline)
            axis.setTextPen(colours.muted)
            axis.setStyle(tickFont=theme.label_font(10), maxTickLevel=1, tickLength=3)

    def pixels(self) -> NDArray[np.float64]:
        """Where each point is in this widget."""
        x, y = (
            np.log10(v) if log else v for v, log in zip((self._x, self._y), self._logs, strict=True)
        )
        view = self._plot.getViewBox()
        origin, unit = (view.mapViewToScene(QPointF(at, at)) for at in (0, 1))
        left, top = origin.x() + self._canvas.x(), origin.y() + self._canvas.y()
        return np.column_stack(
            [left + x * (unit.x() - origin.x()), top + y * (unit.y() - origin.y())]
        )

    def _nearest(self, point: QPointF) -> int:
        across, down = np.abs(self.pixels() - [point.x(), point.y()]).T
        near = across <= max(_PICK_RADIUS, across.min())
        return int(np.where(near, np.hypot(across, down), np.inf).argmin())

    def _pick(self, position: int) -> None:
        self._current = max(0, min(position, len(self._x) - 1))
        self.picked.emit(self._current)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if len(self._x):
            self._pick(self._nearest(event.position()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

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
        if event.type() == QEvent.Type.StyleChange and self.layout():
            self._recolour()
        return super().event(event)
