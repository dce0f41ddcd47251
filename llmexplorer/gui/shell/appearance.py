"""The app's theme, size and layout, and how they come back at the next start."""

from PySide6.QtCore import QByteArray, QObject, QSize, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from llmexplorer.gui.shell.workbench import Workbench
from llmexplorer.gui.state.preferences import Preferences
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme

_USUAL_SIZE = QSize(1440, 860)
_TITLE_BAR = QSize(0, 32)


class Appearance(QObject):
    def __init__(
        self, window: QWidget, state: State, preferences: Preferences, bench: Workbench
    ) -> None:
        super().__init__(window)
        self._window, self._state = window, state
        self._preferences, self._bench = preferences, bench
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)

    def choose_theme(self, mode: str) -> None:
        self._preferences.theme = mode
        self._apply_theme()

    def _apply_theme(self) -> None:
        theme.apply(self._window, self._preferences.theme)
        self._state.redisplay()

    def toggle_full_screen(self) -> None:
        self._window.setWindowState(self._window.windowState() ^ Qt.WindowState.WindowFullScreen)

    def restore_layout(self) -> None:
        saved = self._preferences.layout
        self._use_usual_size()
        self._window.restoreGeometry(QByteArray.fromBase64(saved.get("window", "").encode()))
        self._bench.restore_layout(saved)

    def remember_layout(self) -> None:
        geometry = bytes(self._window.saveGeometry().toBase64().data()).decode()
        self._preferences.layout = {"window": geometry, **self._bench.saved_layout()}

    def reset_layout(self) -> None:
        self._window.showNormal()
        self._use_usual_size()
        self._bench.reset_layout()
        self._state.change_display(zoom=1.0)

    def _use_usual_size(self) -> None:
        room = self._window.screen().availableSize() - _TITLE_BAR
        self._window.resize(_USUAL_SIZE.boundedTo(room))
