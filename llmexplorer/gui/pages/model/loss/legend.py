"""The line under the text that says what its colours and marks mean."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from llmexplorer.core.plan.rows import has_masks
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.marks.window_marks import shown_losses
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import named
from llmexplorer.gui.widgets.painting.heat import HOTTEST_LOSS, heat, paint_mask
from llmexplorer.gui.widgets.painting.sketch import Lettering, Sketch, paint_marks, width_of
from llmexplorer.gui.widgets.zoom import px

_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_STEPS = 40
_FIRST_TARGET = "a window's first target: only one token is in view", "a window's first target"


class Legend(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        meaning = f"The colours run from a loss of 0 to one of {HOTTEST_LOSS} or more."
        named(self, "loss_legend", "What the colours of the text mean", meaning)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        state.losses_changed.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        if shown_losses(self._state):
            with QPainter(self) as painter:
                paint_marks(painter, self._sketch().marks)

    def _sketch(self) -> Sketch:
        sketch, colours, lettering = Sketch(), theme.current(), Lettering(px(12))
        sketch.left, sketch.top = px(12), (self.height() - px(12)) // 2

        def fits(text: str, beside: int) -> bool:
            return sketch.left + px(beside) + width_of(text, lettering) <= self.width()

        def write(text: str, gap: int) -> None:
            width = width_of(text, lettering)
            sketch.write((0, -px(4), width + 2, px(20)), _LEFT, text, lettering, colours.muted)
            sketch.left += round(width) + px(gap)

        write("expected", 8)
        step = px(3) if self.width() >= px(480) else px(1)
        for at in range(_STEPS + 1):
            sketch.fill((0, 0, step, px(12)), heat(colours, at * HOTTEST_LOSS / _STEPS))
            sketch.left += step
        sketch.left += px(8)
        write("surprising", 26)
        if has_masks(self._state.corpus, self._state.plan.spec) and fits("masked", 30):
            sketch.add(paint_mask, (0, 0, px(22), px(12)), colours)
            sketch.left += px(30)
            write("masked", 26)
        if text := next((text for text in _FIRST_TARGET if fits(text, 9)), ""):
            sketch.fill((0, -px(3), px(2), px(18)), colours.accent)
            sketch.left += px(9)
            write(text, 0)
        return sketch
