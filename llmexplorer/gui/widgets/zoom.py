"""The app's zoom, for the parts that know no state.

What is looked at (text, tokens, drawings, a lesson's words) has the whole zoom, by `content_px`.
The controls around it go through `px`, and grow only as far as the window has room for them.
"""

import math
from collections.abc import Callable

from PySide6.QtCore import QObject, QSize, Signal

_ROOM_FOR_CONTROLS = QSize(900, 490)  # at 100 %: the toolbar in one row, and a page under a lesson
# In a low window the controls give way first, since the enlarged content does not shrink with it.
_HEIGHT_OF_CONTENT, _HEIGHT_OF_CONTROLS = 356, 240
_LEAST_GIVEN_WAY = 1.2  # at less, the cards unfold their lesser parts and nothing is won


class _Zoom(QObject):
    changed = Signal()
    factor = of_controls = 1.0


class _Follower(QObject):
    """Stands between the signal and a function, so that the connection dies with its parent."""

    def __init__(self, parent: QObject, apply: Callable[[], object]) -> None:
        super().__init__(parent)
        self._apply = apply
        _zoom.changed.connect(self._follow)

    def _follow(self) -> None:
        self._apply()


_zoom = _Zoom()


def zoom() -> float:
    return _zoom.factor


def control_zoom() -> float:
    return _zoom.of_controls


def px(length: float) -> int:
    """Returns how many pixels a length of the controls at 100 % has now."""
    return round(length * _zoom.of_controls)


def content_px(length: float) -> int:
    return round(length * _zoom.factor)


def set_zoom(factor: float, window: QSize) -> None:
    least = _ROOM_FOR_CONTROLS
    beside_content = (window.height() - _HEIGHT_OF_CONTENT) / _HEIGHT_OF_CONTROLS
    beside_content = max(_LEAST_GIVEN_WAY, beside_content)
    fitting = min(window.width() / least.width(), window.height() / least.height(), beside_content)
    # In tenths, so that dragging the window's edge seldom styles the app anew.
    of_controls = min(factor, max(1.0, math.floor(10 * fitting) / 10))
    if (factor, of_controls) != (_zoom.factor, _zoom.of_controls):
        _zoom.factor, _zoom.of_controls = factor, of_controls
        _zoom.changed.emit()


def follow_zoom(owner: QObject, apply: Callable[[], object]) -> None:
    """Calls `apply` now, and after each change of the zoom for as long as `owner` lives."""
    _Follower(owner, apply)
    apply()
