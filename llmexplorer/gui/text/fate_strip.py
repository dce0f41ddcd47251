"""The recipe's part of the overview strip: what is dropped, and where each side lies."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QObject, QRectF, Signal
from PySide6.QtGui import QColor, QImage, QPainter

from llmexplorer.core.base.work import finish
from llmexplorer.core.recipe.explaining.fate_map import map_fates
from llmexplorer.core.recipe.outcome import Fate, Outcome
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.state.state import State

_PARTS = 8192  # more than a strip has pixels
_MAPPED_AT_ONCE = 20_000  # documents: about a millisecond


class FateStrip(QObject):
    """It maps each outcome once, and keeps a picture of each fate."""

    changed = Signal()

    def __init__(self, parent: QObject, state: State) -> None:
        super().__init__(parent)
        self._state = state
        self._outcome: Outcome | None = None
        self._shares: NDArray[np.float64] | None = None
        self._pictures: dict[tuple[Fate, float], tuple[object, QImage]] = {}
        self._job = Job(self)
        state.recipe_changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        state = self._state
        outcome = None if state.plan.stream.is_whole else state.outcome
        if outcome is self._outcome:
            return
        self._outcome = outcome
        self._job.cancel()
        if outcome is None:
            self._take(None)
        elif len(outcome.fates) <= _MAPPED_AT_ONCE:
            self._take(finish(map_fates(state.corpus, outcome, _PARTS)))
        else:
            self._take(None)
            self._job.start(map_fates(state.corpus, outcome, _PARTS), self._take)

    def _take(self, shares: NDArray[np.float64] | None) -> None:
        self._shares, self._pictures = shares, {}
        self.changed.emit()

    def paint(self, painter: QPainter, box: QRectF, fate: Fate, ink: str, least: float = 0) -> None:
        """Inks each line by the fate's share of it, and by `least` if it has any share at all."""
        if self._shares is None:
            return
        height = max(1, min(_PARTS, round(box.height() * painter.deviceTransform().m22())))
        key, look = (fate, least), (height, ink, least)
        if key not in self._pictures or self._pictures[key][0] != look:
            self._pictures[key] = look, strip_picture(self._shares[fate], *look)
        painter.drawImage(box, self._pictures[key][1])


def strip_picture(shares: NDArray[np.float64], height: int, ink: str, least: float) -> QImage:
    lines = np.arange(len(shares)) * height // len(shares)
    means = np.bincount(lines, shares) / np.bincount(lines)
    opacity = np.where(means > 0, least + (1 - least) * means, 0)
    pixels = (opacity * 255).round().astype(np.uint32) << 24 | QColor(ink).rgb() & 0xFFFFFF
    return QImage(pixels.tobytes(), 1, height, 4, QImage.Format.Format_ARGB32).copy()
