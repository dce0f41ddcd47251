"""A token's chip and a number, as marks of a sketch."""

from functools import cache
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFont, QFontMetricsF, QPainter

from llmexplorer.core.base.visible import visible_bytes
from llmexplorer.core.tokenizers.vocabulary import Vocabulary
from llmexplorer.gui.state.descriptions import token_lines
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.painting.chips import tint
from llmexplorer.gui.widgets.painting.sketch import Sketch, shade

MIDDLE = Qt.AlignmentFlag.AlignCenter
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
CHIP_HEIGHT = 22
ABOVE_ZERO, BELOW_ZERO = "#f97a16", "#3f7bf2"  # translucent, over either theme
_CHIP_PIXELS, _PADDING = 13, 4


class Token(NamedTuple):
    id: int
    label: str = ""  # none for an ID that stands for no text
    tip: str = ""
    place: int = 0  # in the corpus, which sets its tint
    is_special: bool = False

    @classmethod
    def of(cls, vocabulary: Vocabulary, token_id: int, place: int = 0) -> "Token":
        label, tip = visible_bytes(vocabulary.pieces[token_id]), token_lines(vocabulary, token_id)
        return cls(token_id, label, tip, place, token_id in vocabulary.special_ids)


@cache
def _font(pixels: int) -> QFont:
    return theme.text_font(pixels)


def mono(
    painter: QPainter, box: QRectF, where: Qt.AlignmentFlag, text: str, ink: str, pixels: int = 12
) -> None:
    painter.setFont(_font(pixels))
    painter.setPen(shade(ink))
    painter.drawText(box, where, text)


def add_chip(sketch: Sketch, left: float, top: float, token: Token, widest: float) -> float:
    """Returns how wide the chip is."""
    colours, measure = theme.current(), QFontMetricsF(_font(_CHIP_PIXELS))
    text = measure.elidedText(token.label, Qt.TextElideMode.ElideRight, widest - 2 * _PADDING)
    box = left, top, measure.horizontalAdvance(text) + 2 * _PADDING, CHIP_HEIGHT
    sketch.rounded(box, 3.5, colours.special if token.is_special else tint(colours, token.place))
    ink = colours.on_special if token.is_special else colours.text
    sketch.add(mono, box, MIDDLE, text, ink, _CHIP_PIXELS)
    return box[2]
