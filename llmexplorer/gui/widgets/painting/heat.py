"""The colour of a loss. The scale is fixed, so that other settings and models can be compared."""

from functools import cache

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter

from llmexplorer.gui.widgets.painting.picture import Key
from llmexplorer.gui.widgets.theme import Theme

HOTTEST_LOSS = 10  # nats: about what a blind guess among GPT-2's tokens costs
_SHADES = 40
HEAT_KEYS = [
    Key("expected (loss 0)", lambda theme: theme.expected),
    Key(f"surprising (loss {HOTTEST_LOSS} or more)", lambda theme: theme.surprising),
]


def heat(theme: Theme, loss: float) -> str:
    share = loss / HOTTEST_LOSS if loss < HOTTEST_LOSS else 1
    return _shades(theme.expected, theme.surprising)[round(share * _SHADES)]


@cache
def _shades(cold: str, hot: str) -> list[str]:
    ends = [(each.red(), each.green(), each.blue()) for each in map(QColor, (cold, hot))]
    shades = []
    for step in range(_SHADES + 1):
        share = (step / _SHADES) ** 1.3  # most losses are middling, and should stay calm
        mixed = (round(low + (high - low) * share) for low, high in zip(*ends, strict=True))
        shades.append(QColor(*mixed).name())
    return shades


def paint_mask(painter: QPainter, box: QRectF, theme: Theme) -> None:
    """Hatches a target that is left out of the loss, so that it cannot pass for an easy one."""
    painter.fillRect(box, QBrush(QColor(theme.outline), Qt.BrushStyle.FDiagPattern))
