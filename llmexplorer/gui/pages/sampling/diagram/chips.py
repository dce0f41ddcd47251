"""The chips and small texts of the window diagrams. A frame has hundreds, so they are reused."""

from functools import cache, lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPixmap

from llmexplorer.core.base.visible import visible, visible_bytes
from llmexplorer.core.sampling.streams.stream import Stream
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.clusters import clusters_of
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.painting.chips import blank_picture, colour

MARGIN = 12
CENTRE = Qt.AlignmentFlag.AlignCenter
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
END_LABEL = "<end>"  # for the end-of-text token, whose own name fits no cell
_LEAST_MEAN_WIDTH = 4  # of the letters in a line
_SPARE_BEFORE = {LEFT: 0, CENTRE: 0.5, RIGHT: 1}


class ChipPainter:
    def __init__(self, painter: QPainter, on_screen: bool) -> None:
        self._painter, self.pixels_per_unit = painter, painter.deviceTransform().m11()
        self.copies = on_screen and self.pixels_per_unit.is_integer()  # else they blur

    def paint(self, box: QRectF, text: str, fill: QColor, ink: str) -> None:
        if self.copies:  # most chips are the same from frame to frame
            size = box.width(), box.height(), self.pixels_per_unit
            self._painter.drawPixmap(box.topLeft(), _chip_picture(*size, text, fill.rgba(), ink))
        else:
            _paint_chip(self._painter, box, text, fill, ink)


def piece_label(stream: Stream, tokenizer: Tokenizer, position: int, token_id: int) -> str:
    """Returns a token's label. A part of one character shows that character, and which part."""
    if token_id == tokenizer.end_of_text:
        return END_LABEL
    first, vocabulary = max(0, position - 4), tokenizer.vocabulary
    piece = vocabulary.pieces[token_id]
    if piece.decode(errors="ignore").encode() != piece:
        ids = stream.read(range(first, position + 5)).tolist()
        for cluster in clusters_of(ids, vocabulary, first):
            part = position - cluster.first + 1
            if 1 <= part <= len(cluster.ids) and len(cluster.text.lstrip()) == 1:
                return f"{visible(cluster.text.lstrip())}{part}/{len(cluster.ids)}"
    return visible_bytes(piece)


def _paint_chip(painter: QPainter, box: QRectF, text: str, fill: QColor, ink: str) -> None:
    paint_rounded(painter, box, fill)
    font, fitting = _fitted(text, box.width())
    painter.setFont(font)
    painter.setPen(colour(ink))
    painter.drawText(box, CENTRE, fitting)


@cache
def _fonts() -> list[tuple[QFont, QFontMetricsF]]:
    return [(font, QFontMetricsF(font)) for font in (theme.text_font(11), theme.label_font(10))]


@lru_cache(4096)
def _fitted(text: str, width: float) -> tuple[QFont, str]:
    (usual, usual_measure), (narrow, narrow_measure) = _fonts()
    if usual_measure.horizontalAdvance(text) <= width:
        return usual, text
    return narrow, narrow_measure.elidedText(text, Qt.TextElideMode.ElideRight, width)


@lru_cache(1024)
def _chip_picture(
    width: float, height: float, ratio: float, text: str, fill: int, ink: str
) -> QPixmap:
    picture = blank_picture(width, height, ratio)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        _paint_chip(painter, QRectF(0, 0, width, height), text, QColor.fromRgba(fill), ink)
    return picture


class Labels:
    """Small texts in one font, each measured only once."""

    def __init__(self, font: QFont) -> None:
        self.font, self._measure = font, QFontMetricsF(font)
        self._below_centre = (self._measure.ascent() - self._measure.descent()) / 2
        self.width = lru_cache(4096)(lambda text: self._measure.horizontalAdvance(text))
        self.bar = lru_cache(1024)(self._bar)

    def fitting(self, choices: list[str], room: float) -> str:
        """Returns the first choice that fits, if any does."""
        return next((text for text in choices if self.width(text) <= room), "")

    def elided(self, text: str, room: float) -> str:
        most = int(room / _LEAST_MEAN_WIDTH)  # Qt would shape all of a text before it cuts it
        text = text if len(text) <= most else text[:most] + "…"
        return self._measure.elidedText(text, Qt.TextElideMode.ElideRight, room)

    def write(
        self, painter: QPainter, box: QRectF, text: str, ink: str, align: Qt.AlignmentFlag = CENTRE
    ) -> None:
        """Writes with a painter that has this font. From a point, Qt needs no layout for that."""
        before = _SPARE_BEFORE[align]
        x = box.left() + (before and before * (box.width() - self.width(text)))
        painter.setPen(colour(ink))
        painter.drawText(QPointF(x, box.top() + box.height() / 2 + self._below_centre), text)

    def _bar(
        self, width: int, height: float, ratio: float, fill: int, text: str, ink: str
    ) -> QPixmap:
        """Returns the picture of a bar with a text in its middle."""
        picture, box = blank_picture(width, height, ratio), QRectF(0, 0, width, height)
        with QPainter(picture) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(self.font)
            paint_rounded(painter, box, QColor.fromRgba(fill))
            self.write(painter, box, text, ink)
        return picture


def paint_rounded(painter: QPainter, box: QRectF, fill: QColor) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(fill)
    painter.drawRoundedRect(box, 3, 3)


labels_in = cache(Labels)
