"""The overview's shading where windows are cut by document: which text is in one."""

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter

from llmexplorer.core.plan.token_uses import is_in_a_window
from llmexplorer.core.sampling.batches import Batches
from llmexplorer.core.sampling.windows import Windows
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.fate_strip import strip_picture

_SAMPLES = 16  # tokens for each line of the strip
_OPACITY = 0.33


class CoverageStrip:
    """It samples each plan once, and keeps a picture of each side."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._pictures: dict[int, tuple[object, QImage]] = {}
        state.sampling_changed.connect(self._pictures.clear)

    def paint(self, painter: QPainter, box: QRectF, side: Windows, ink: str) -> None:
        state, height = self._state, max(1, round(box.height()))
        if not side.count:
            return
        key, look = side.first_token, (height, ink)
        if key not in self._pictures or self._pictures[key][0] != look:
            count = height * _SAMPLES
            tokens = np.arange(count) * len(state.corpus) // count
            is_held = is_in_a_window(state.plan, state.batches_of(side) or Batches(side), tokens)
            self._pictures[key] = (
                look,
                strip_picture(np.where(is_held, _OPACITY, 0), height, ink, 0),
            )
        painter.drawImage(box, self._pictures[key][1])
