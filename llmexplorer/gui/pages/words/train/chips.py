"""The chips of Train BPE. Their colour comes from the token, so it is the same everywhere."""

from collections.abc import Sequence
from functools import lru_cache

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPen

from llmexplorer.core.base.visible import visible_bytes
from llmexplorer.core.bpe.plain_trainer import BYTE_VALUES
from llmexplorer.core.tokenizers.vocabulary import Vocabulary
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.painting.picture import Key

Part = int | str  # a token, or a sign between tokens
_GOLDEN_TURN = 0.381966  # of the colour wheel: tokens learned close together lie far apart on it
_MOST_CHARACTERS = 24


def colour_of(token_id: int, colours: theme.Theme) -> str:
    if token_id < BYTE_VALUES:
        return colours.border
    hue = (0.6 - (token_id - BYTE_VALUES) * _GOLDEN_TURN) % 1
    saturation, lightness = (0.45, 0.3) if colours is theme.DARK else (0.72, 0.81)
    return QColor.fromHslF(hue, saturation, lightness).name()


LEGEND = (
    Key("a single byte", lambda colours: colour_of(0, colours)),
    Key("a merged token, each in its own colour", lambda colours: colour_of(BYTE_VALUES, colours)),
    Key("the new token", lambda colours: colours.accent, "outline"),
)


@lru_cache(1024)
def _spelling(piece: bytes) -> str:
    text = visible_bytes(piece)
    return text if len(text) <= _MOST_CHARACTERS else text[: _MOST_CHARACTERS - 1] + "…"


@lru_cache(32)
def _font(pixels: int) -> QFont:
    return theme.text_font(pixels)


@lru_cache(8192)
def _advance(text: str, pixels: int) -> float:
    return QFontMetricsF(_font(pixels)).horizontalAdvance(text)


class ChipPainter:
    """Measures and paints chips of one size. The newest token gets a frame."""

    def __init__(
        self, vocabulary: Vocabulary, pixels: int, newest: int | None = None, ids: bool = False
    ) -> None:
        self._vocabulary, self._pixels, self._newest, self._ids = vocabulary, pixels, newest, ids
        self._id_pixels = round(max(pixels * 0.42, min(pixels * 0.72, 15)))
        self.gap = max(2.0, pixels * 0.14)
        self.chip_height = round(pixels * 1.5)
        self.height = self.chip_height + (round(self._id_pixels * 1.3) + 3 if ids else 0)

    def _text(self, part: Part) -> str:
        return part if isinstance(part, str) else _spelling(self._vocabulary.pieces[part])

    def width(self, part: Part) -> float:
        """Returns a part's width, with the gap after it."""
        padding = self._pixels * (0.2 if isinstance(part, str) else 0.55)
        width = _advance(self._text(part), self._pixels) + padding
        if self._ids:
            width = max(width, _advance(str(part), self._id_pixels) + 3)
        return width + self.gap

    def width_of(self, parts: Sequence[Part]) -> float:
        return sum(map(self.width, parts))

    def paint(self, painter: QPainter, part: Part, x: float, y: float) -> None:
        colours, centred = theme.current(), Qt.AlignmentFlag.AlignCenter
        box = QRectF(x, y, self.width(part) - self.gap, self.chip_height)
        is_new = part == self._newest
        if isinstance(part, int):
            frame = QPen(QColor(colours.accent), max(2, self._pixels / 12))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(frame if is_new else QPen(Qt.PenStyle.NoPen))
            painter.setBrush(QColor(colour_of(part, colours)))
            painter.drawRoundedRect(box, self._pixels / 5, self._pixels / 5)
        painter.setFont(_font(self._pixels))
        painter.setPen(QColor(colours.text))
        painter.drawText(box, centred, self._text(part))
        if self._ids:
            painter.setFont(_font(self._id_pixels))
            painter.setPen(QColor(colours.link if is_new else colours.muted))
            under = QRectF(x, box.bottom() + 2, box.width(), self.height - self.chip_height)
            painter.drawText(under, centred, str(part))

    def paint_line(self, painter: QPainter, parts: Sequence[Part], box: QRectF) -> None:
        """Paints the parts from the left of `box`, smaller if they would not fit into it."""
        scale = min(1, max(box.width(), 1) / max(self.width_of(parts), 1))
        painter.save()
        painter.translate(box.left(), box.center().y())
        painter.scale(scale, scale)
        x = 0.0
        for part in parts:
            self.paint(painter, part, x, -self.height / 2)
            x += self.width(part)
        painter.restore()
