"""The chips of both window diagrams: a token's label in a tinted box."""

from functools import cache, lru_cache

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPixmap

from llmexplorer.core.base.visible import visible, visible_bytes
from llmexplorer.core.sampling.placing import id_at
from llmexplorer.core.sampling.streams.stream import Stream
from llmexplorer.core.tokenizers.clusters import clusters_of
from llmexplorer.core.tokenizers.vocabulary import Vocabulary
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.painting.chips import colour

MARGIN = 12
CENTRE = Qt.AlignmentFlag.AlignCenter
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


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


def piece_label(stream: Stream, vocabulary: Vocabulary, position: int) -> str:
    """Returns a token's label. A part of one character shows that character, and which part."""
    first = max(0, position - 4)
    piece = vocabulary.pieces[id_at(stream, position)]
    if piece.decode(errors="ignore").encode() != piece:
        ids = stream.read(range(first, position + 5)).tolist()
        for cluster in clusters_of(ids, vocabulary, first):
            part = position - cluster.first + 1
            if 1 <= part <= len(cluster.ids) and len(cluster.text.lstrip()) == 1:
                return f"{visible(cluster.text.lstrip())}{part}/{len(cluster.ids)}"
    return visible_bytes(piece)


def _paint_chip(painter: QPainter, box: QRectF, text: str, fill: QColor, ink: str) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(fill)
    painter.drawRoundedRect(box, 3, 3)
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
    picture = QPixmap(round(width * ratio), round(height * ratio))
    picture.setDevicePixelRatio(ratio)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        _paint_chip(painter, QRectF(0, 0, width, height), text, QColor.fromRgba(fill), ink)
    return picture
