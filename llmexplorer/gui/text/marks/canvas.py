"""What every mark over the tokens has in common, and what it paints with."""

from llmexplorer.core.sampling.streams.stream import Placing
from llmexplorer.gui.state.descriptions import is_dropped
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.painting.flow import Metrics, Row
from llmexplorer.gui.widgets.painting.picture import Key
from llmexplorer.gui.widgets.painting.sketch import Sketch
from llmexplorer.gui.widgets.theme import Theme


def room_for_marks(metrics: Metrics) -> int:
    """Returns the height of the gap below each row of tokens."""
    return round(7 * metrics.scale) if metrics.plain else round(8 * metrics.scale) + 5


class Canvas(Sketch):
    """What an overlay paints on. The origin is the top left corner of the row."""

    def __init__(self, metrics: Metrics, theme: Theme, width: float) -> None:
        super().__init__()
        self.metrics, self.theme, self.width = metrics, theme, width

    def outline(self, row: Row, tokens: range, line: str, fill: str = "") -> None:
        """Draws a frame around the chips of those of `tokens` that are in this row."""
        radius, height = 3.5 * self.metrics.scale, self.metrics.chip_height
        for x, width in row.spans(tokens, self.metrics):
            self.frame((x, 0, width, height), radius, line, fill, 0.16)

    def fade(self, row: Row, tokens: range, strength: float = 0.45, veil: str = "") -> None:
        """Draws a veil over those of `tokens` that are in this row."""
        for x, width in row.spans(tokens, self.metrics):
            self.fill((x, 0, width, self.metrics.height), veil or self.theme.surface, strength)

    def strike(self, row: Row, tokens: range, ink: str) -> None:
        """Draws a line through those of `tokens` that are in this row."""
        metrics = self.metrics
        y = round(metrics.baseline - metrics.font_metrics.xHeight() / 2) - 1
        for x, width in row.spans(tokens, metrics):
            self.fill((round(x), y, round(width), max(1, round(metrics.scale))), ink)


class Overlay:
    """One kind of mark. It is asked for every row in view at every frame, so it must be quick."""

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
