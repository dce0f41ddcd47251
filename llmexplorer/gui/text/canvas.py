"""What every mark over the tokens has in common, and what it paints with."""

from dataclasses import dataclass

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from llmexplorer.core.sampling.stream import Placing
from llmexplorer.gui.state.descriptions import is_dropped
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.flow import Metrics, Row
from llmexplorer.gui.widgets.picture import Key
from llmexplorer.gui.widgets.theme import Theme, translucent


def room_for_marks(metrics: Metrics) -> int:
    """Returns the height of the gap below each row of tokens."""
    return round((7 if metrics.plain else 13) * metrics.scale)


@dataclass(frozen=True)
class Canvas:
    """What an overlay paints with. The painter's origin is the top left corner of the row."""

    painter: QPainter
    metrics: Metrics
    theme: Theme
    width: float

    def outline(self, row: Row, tokens: range, line: str, fill: str = "") -> None:
        """Draws a frame around the chips of those of `tokens` that are in this row."""
        radius, height = 3.5 * self.metrics.scale, self.metrics.chip_height
        for x, width in row.spans(tokens, self.metrics):
            self.painter.setPen(QPen(QColor(line), 1.4))
            self.painter.setBrush(translucent(fill, 0.16) if fill else Qt.BrushStyle.NoBrush)
            self.painter.drawRoundedRect(QRectF(x, 0, width, height), radius, radius)

    def fade(self, row: Row, tokens: range, strength: float = 0.45) -> None:
        """Draws a veil over those of `tokens` that are in this row."""
        veil = translucent(self.theme.surface, strength)
        for x, width in row.spans(tokens, self.metrics):
            self.painter.fillRect(QRectF(x, 0, width, self.metrics.height), veil)

    def strike(self, row: Row, tokens: range, ink: str) -> None:
        """Draws a line through those of `tokens` that are in this row."""
        metrics = self.metrics
        y = round(metrics.baseline - metrics.font_metrics.xHeight() / 2) - 1
        for x, width in row.spans(tokens, metrics):
            line = QRect(round(x), y, round(width), max(1, round(metrics.scale)))
            self.painter.fillRect(line, QColor(ink))


class Overlay:
    """One kind of mark. It is asked for every row in view at every frame, so it must be quick."""

    is_smooth = True  # whether its edges are antialiased

    def __init__(self, state: State) -> None:
        self._state = state

    def is_on(self) -> bool:
        return True

    def legend(self) -> list[Key]:
        """Returns what the colours of this mark mean, for a picture of the rows in view."""
        return []

    def paint(self, canvas: Canvas, row: Row) -> None:
        raise NotImplementedError

    def placings(self, row: Row) -> list[Placing]:
        """Returns where the row's tokens stand in the stream that the windows run over."""
        return self._state.plan.stream.placings(range(row.first, row.end))

    def is_dropped(self, row: Row) -> bool:
        return is_dropped(self._state, row.first)  # no row runs on into another document
