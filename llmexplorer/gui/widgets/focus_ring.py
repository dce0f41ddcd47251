"""A ring around what Tab has reached, for the views and controls that do not show the focus."""

from PySide6.QtCore import QPoint, QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QRegion
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QTabBar,
    QToolButton,
    QWidget,
)

from llmexplorer.gui.widgets import theme

_MARKED_BY_THE_STYLE = (
    *(QLineEdit, QPlainTextEdit, QAbstractSpinBox, QComboBox),
    *(QPushButton, QToolButton, QTabBar),
)
_WIDTH, _RADIUS = 2, 6
_FOLLOWING_MS = 40


class FocusRing(QWidget):
    """It floats in the window, so it is in no picture of a view and no layout makes room for it."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.setObjectName("focus_ring")
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._target: QWidget | None = None
        # No event tells a widget that something around it has moved or scrolled.
        self._following = QTimer(self, interval=_FOLLOWING_MS)
        self._following.timeout.connect(self._follow)
        self.hide()

    def mark_focus(self) -> None:
        """Rings what has the focus now, until that loses it."""
        focus = self._target = self.window().focusWidget()
        if isinstance(focus, _MARKED_BY_THE_STYLE) and focus.property("role") != "primary":
            self._target = None
        self._following.start()
        self._follow()

    def _follow(self) -> None:
        window, target = self.window(), self._target
        if target is None or target is not window.focusWidget() or not target.isVisible():
            self._target = None
            self._following.stop()
            self.hide()
            return
        box = target.visibleRegion().boundingRect().translated(target.mapTo(window, QPoint()))
        box.adjust(-_WIDTH, -_WIDTH, _WIDTH, _WIDTH)
        if box != self.geometry() or self.isHidden():
            self.setGeometry(box)
            inside = self.rect().adjusted(_RADIUS, _RADIUS, -_RADIUS, -_RADIUS)
            self.setMask(QRegion(self.rect()) - QRegion(inside))  # the view repaints without it
            self.raise_()
            self.show()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(theme.current().accent), _WIDTH))
            half = _WIDTH / 2
            box = QRectF(self.rect()).adjusted(half, half, -half, -half)
            painter.drawRoundedRect(box, _RADIUS, _RADIUS)
