"""A token, and on the same line as many of its nearest neighbours as fit."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent
from PySide6.QtGui import QHelpEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from llmexplorer.gui.pages.model.embeddings.marks import CHIP_HEIGHT, LEFT, Token, add_chip, mono
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import named, plain_tooltip
from llmexplorer.gui.widgets.painting.sketch import Lettering, Sketch, paint_marks, width_of
from llmexplorer.gui.widgets.zoom import control_zoom, follow_zoom, px

_HEADING = Lettering(13, is_bold=True)
_WIDEST_CHIP, _NUMBER = 150, 50


class NeighbourLine(QWidget):
    def __init__(self) -> None:
        super().__init__()
        named(self, "nearest_tokens", "Nearest tokens")
        self.token: Token | None = None
        self.found: Sequence[tuple[Token, float]] = ()
        self._tips: list[tuple[float, str]] = []  # each with its right edge
        follow_zoom(self, lambda: self.setFixedHeight(px(CHIP_HEIGHT + 2)))

    def show_tokens(self, token: Token | None, found: Sequence[tuple[Token, float]] = ()) -> None:
        self.token, self.found = token, found
        self.setAccessibleDescription(", ".join(f"{each.label} {cos:.2f}" for each, cos in found))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        self._tips = []
        if self.token is None:
            return
        sketch, colours = Sketch(), theme.current()
        left = width_of("Nearest to", _HEADING) + 8
        sketch.write((0, 1, left, CHIP_HEIGHT), LEFT, "Nearest to", _HEADING, colours.text)
        left += add_chip(sketch, left, 1, self.token, _WIDEST_CHIP) + 24
        self._tips.append((left, self.token.tip))
        for token, cosine in self.found:
            entry = Sketch()
            left += add_chip(entry, left, 1, token, _WIDEST_CHIP) + 4
            entry.add(mono, (left, 1, _NUMBER, CHIP_HEIGHT), LEFT, f"{cosine:.2f}", colours.muted)
            left += _NUMBER - 6
            if px(left) > self.width():
                break
            sketch.marks += entry.marks
            self._tips.append((left, f"{token.tip}\ncosine similarity {cosine:.4f}".strip()))
        with QPainter(self) as painter:
            painter.scale(control_zoom(), control_zoom())
            paint_marks(painter, sketch.marks)

    def event(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().event(event)
        tip = next((text for right, text in self._tips if event.pos().x() < px(right)), "")
        QToolTip.showText(event.globalPos(), tip and plain_tooltip(tip), self)
        return True
