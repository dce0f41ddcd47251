"""The documents just on either side of a threshold, shown while it is dragged."""

import re
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPaintEvent, QTextOption
from PySide6.QtWidgets import QWidget

from llmexplorer.core.base.units import counted, format_share
from llmexplorer.core.base.visible import visible
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import text_length
from llmexplorer.core.recipe.explaining.distributions import Histogram
from llmexplorer.core.recipe.explaining.thresholds import Neighbour, Ranking
from llmexplorer.core.recipe.outcome import Fate
from llmexplorer.gui.pages.corpus.rows import place_text
from llmexplorer.gui.pages.corpus.values.histogram import Cut
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import named
from llmexplorer.gui.widgets.table_model import LEFT
from llmexplorer.gui.widgets.zoom import px

_TOKENS_SHOWN, _CHARACTERS_SHOWN, _LINES_SHOWN = 300, 900, 14
_LEAST_HEIGHT = 190  # of a document, so that some lines of it can be read
_MARGIN, _HEADING = 14, 34


class Excerpt(NamedTuple):
    document: int
    value: str
    place: str
    text: str


class Side(NamedTuple):
    heading: str
    is_dropped: bool
    excerpts: list[Excerpt]


def _opening(corpus: Corpus, document: int) -> str:
    start, length = corpus.document(document).start, text_length(corpus, document)
    text = corpus.text(start, start + min(length, _TOKENS_SHOWN))
    lines = re.split(r"\s*\n", text[:_CHARACTERS_SHOWN].strip())
    is_cut = length > _TOKENS_SHOWN or len(text) > _CHARACTERS_SHOWN or len(lines) > _LINES_SHOWN
    return "\n".join(visible(line, " ") for line in lines[:_LINES_SHOWN]) + " …" * is_cut


def _beside(value: float, threshold: float) -> str:
    """Rounds the value, but never onto the threshold or across it."""
    if value.is_integer():
        return f"{value:,.0f}"
    texts = (f"{value:.{digits}g}" for digits in range(4, 18))
    return next(text for text in texts if (float(text) < threshold) == (value < threshold))


class EitherSide(QWidget):
    """Two columns, as in the histogram: the lower values at the left."""

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.sides: list[Side] = []
        named(self, "either_side", "The documents on either side of the threshold").hide()

    def show_cut(self, histogram: Histogram, ranking: Ranking, cut: Cut) -> None:
        threshold, total = histogram.edges[cut.edge], self._state.corpus.document_count
        count = max(1, (self.height() - px(_HEADING)) // px(_LEAST_HEIGHT))
        self.sides = []
        for below, nearest in zip((True, False), ranking.around(threshold, count), strict=True):
            documents, is_dropped = histogram.count(cut.edge, below), below == cut.below
            heading = (
                f"{'Drops' if is_dropped else 'Leaves'} {counted(documents, 'document')} "
                f"({format_share(documents / total)}): {histogram.rule(cut.edge, below)}"
            )
            excerpts = [self._excerpt(each, threshold) for each in nearest]
            self.sides.append(Side(visible(heading, " "), is_dropped, excerpts))
        self.setAccessibleDescription(". ".join(side.heading for side in self.sides))
        self.update()

    def _excerpt(self, neighbour: Neighbour, threshold: float) -> Excerpt:
        corpus, outcome, document = self._state.corpus, self._state.outcome, neighbour.document
        place = f"document {document:,}"
        if outcome and outcome.fates[document] == Fate.DROPPED:
            place += " · dropped at present"
        place += f" · {place_text(corpus, corpus.document(document).start)}"
        value = _beside(neighbour.value, threshold)
        return Excerpt(document, value, place, _opening(corpus, document))

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, whole = theme.current(), QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours.border))
            painter.setBrush(QColor(colours.surface))
            painter.drawRoundedRect(whole, px(8), px(8))
            half = whole.width() / 2
            for place, side in enumerate(self.sides):
                self._draw_side(painter, side, QRectF(place * half, 0, half, whole.height()))
            painter.fillRect(QRectF(half - 1, 1, 2, whole.height() - 1), QColor(colours.target))

    def _draw_side(self, painter: QPainter, side: Side, area: QRectF) -> None:
        colours, margin = theme.current(), px(_MARGIN)
        ink = colours.target if side.is_dropped else colours.link
        band = QRectF(area.left() + 1, 1, area.width() - 1, px(_HEADING))
        painter.fillRect(band, theme.translucent(ink, 0.12))
        _write_line(painter, band.adjusted(margin, 0, -margin, 0), side.heading, ink, True)
        rows = max(len(each.excerpts) for each in self.sides)
        for place, excerpt in enumerate(side.excerpts):
            height = (area.bottom() - band.bottom()) / rows
            top = band.bottom() + place * height
            box = QRectF(area.left() + margin, top, area.width() - 2 * margin, height)
            if place:
                painter.setPen(QColor(colours.border))
                painter.drawLine(box.topLeft(), box.topRight())
            _draw_excerpt(painter, excerpt, box, ink)


def _write_line(painter: QPainter, box: QRectF, text: str, ink: str, is_bold: bool) -> int:
    """Returns the width that the text takes."""
    font = theme.label_font(px(13 if is_bold else 12))
    font.setWeight(QFont.Weight.DemiBold if is_bold else QFont.Weight.Normal)
    painter.setFont(font)
    painter.setPen(QColor(ink))
    text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(box.width()))
    painter.drawText(box, LEFT, text)
    return painter.fontMetrics().horizontalAdvance(text)


def _draw_excerpt(painter: QPainter, excerpt: Excerpt, box: QRectF, ink: str) -> None:
    colours = theme.current()
    line = QRectF(box.left(), box.top() + px(6), box.width(), px(22))
    used = _write_line(painter, line, excerpt.value, ink, True)
    _write_line(painter, line.adjusted(used + px(10), 0, 0, 0), excerpt.place, colours.muted, False)
    painter.setFont(theme.label_font(px(14)))
    painter.setPen(QColor(colours.text if excerpt.text else colours.muted))
    spacing = painter.boundingRect(box, "x\nx").height() / 2
    whole_lines = (box.bottom() - line.bottom() - px(8)) // spacing * spacing
    room = QRectF(box.left(), line.bottom() + px(2), box.width(), whole_lines)
    wrapping = QTextOption()
    wrapping.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    painter.save()
    painter.setClipRect(room)
    painter.drawText(room, excerpt.text or "No text", wrapping)
    painter.restore()
