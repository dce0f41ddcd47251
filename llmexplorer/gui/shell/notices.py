"""Notices float above the status bar, so that they move nothing and hide no progress."""

from PySide6.QtCore import QEvent, QObject, QPropertyAnimation, Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QAbstractButton, QGraphicsOpacityEffect, QMainWindow, QWidget

from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.widgets.messages import Banner
from llmexplorer.gui.widgets.zoom import px

_SHORTEST_MS, _MS_A_CHARACTER, _FADE_MS = 3000, 40, 400
_WIDEST = 720
_GAP = 4


class _FloatingBanner(Banner):
    def __init__(self, window: QWidget, name: str) -> None:
        super().__init__(closable=True)
        self.setObjectName(name)
        self.setProperty("floating", True)
        self.setParent(window)

    def fit(self, room: int) -> None:
        """Takes the width of its longest line, or wraps where that is more than `room`."""
        lines, metrics = self.text.text().split("\n"), self.text.fontMetrics()
        around = self.sizeHint().width() - self.text.sizeHint().width()
        width = min(room, around + max(map(metrics.horizontalAdvance, lines)) + px(10))
        self.resize(width, self.heightForWidth(width))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.show_notice(None)
        else:
            super().keyPressEvent(event)


class Notices(QObject):
    """An error or a warning stays until it is dismissed. A success stands above it, and fades."""

    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self._window = window
        self.lasting = _FloatingBanner(window, "notice")
        self._passing = _FloatingBanner(window, "success")
        self._opacity = QGraphicsOpacityEffect(self._passing)
        self._passing.setGraphicsEffect(self._opacity)
        self._fading = QPropertyAnimation(self._opacity, b"opacity", self)
        self._fading.setDuration(_FADE_MS)
        self._fading.setEndValue(0.0)
        self._fading.finished.connect(lambda: self._passing.show_notice(None))
        self._reading_time = QTimer(self, singleShot=True)
        self._reading_time.timeout.connect(self._fade)
        for watched in (window, self.lasting, self._passing):
            watched.installEventFilter(self)

    def show(self, notice: Notice | None) -> None:
        self._fading.stop()
        self._opacity.setOpacity(1)
        if notice and notice.kind == "note":
            self._passing.show_notice(notice)
            self._reading_time.start(_SHORTEST_MS + _MS_A_CHARACTER * len(notice.text))
        else:
            self._passing.show_notice(None)
            self.lasting.show_notice(notice)
        self._place()

    def focus(self) -> None:
        """Moves the focus to the first button of what is shown."""
        for banner in (self.lasting, self._passing):
            for button in banner.findChildren(QAbstractButton):
                if button.isVisible():
                    button.setFocus(Qt.FocusReason.ShortcutFocusReason)
                    return

    def _fade(self) -> None:
        if self._passing.underMouse() or self._passing.isAncestorOf(self._window.focusWidget()):
            self._reading_time.start()
        else:
            self._fading.start()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        cause = QEvent.Type.Resize if watched is self._window else QEvent.Type.LayoutRequest
        if event.type() == cause:
            self._place()
        return False

    def _place(self) -> None:
        width = self._window.width()
        bottom = self._window.height() - self._window.statusBar().height()
        for banner in (self.lasting, self._passing):
            if banner.notice:
                banner.fit(min(px(_WIDEST), width - 2 * px(_GAP)))
                bottom -= banner.height() + px(_GAP)
                banner.move((width - banner.width()) // 2, max(0, bottom))
                banner.raise_()
