"""The app's zoom, for the parts that know no state. Every length goes through `px`."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal


class _Zoom(QObject):
    changed = Signal()
    factor = 1.0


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


def px(length: float) -> int:
    """Returns how many pixels a length at 100 % has now."""
    return round(length * _zoom.factor)


def set_zoom(factor: float) -> None:
    if factor != _zoom.factor:
        _zoom.factor = factor
        _zoom.changed.emit()


def follow_zoom(owner: QObject, apply: Callable[[], object]) -> None:
    """Calls `apply` now, and after each change of the zoom for as long as `owner` lives."""
    _Follower(owner, apply)
    apply()
