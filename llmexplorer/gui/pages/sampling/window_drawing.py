"""Draw the window diagram, in its own units. The origin is the top of the first token column."""

from functools import lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFontMetricsF, QPainter, QPen, QPixmap

from llmexplorer.core.base.visible import visible, visible_bytes
from llmexplorer.core.sampling.batches import Batches
from llmexplorer.core.sampling.placing import id_at, is_added, times_seen
from llmexplorer.core.sampling.stream import Stream
from llmexplorer.core.tokenizers.clusters import clusters_of
from llmexplorer.core.tokenizers.vocabulary import Vocabulary
from llmexplorer.gui.pages.sampling.window_axis import Axis
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.chips import colour, tint

MARGIN, HEADER, LANE, FOOTER = 12, 48, 32, 26
_CHIP = 22
_CENTRE = Qt.AlignmentFlag.AlignCenter
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


class Drawing:
    def __init__(
        self, painter: QPainter, state: State, axis: Axis, left: float, lane: float, on_screen: bool
    ) -> None:
        """Prepares one drawing. `left` is the room for the names of lanes `lane` high."""
        self._lane_height, self._bar = lane, max(10, round(lane * 3 / 8))
        self._painter, self._state, self._axis, self._left = painter, state, axis, left
        self._stream = state.plan.stream
        self._colours, self._pixels_per_unit = theme.current(), painter.deviceTransform().m11()
        self._copies_chips = on_screen and self._pixels_per_unit.is_integer()  # else they blur

    def draw(self) -> None:
        self._painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._positions()
        self._tokens()
        for window_index in self._axis.lanes:
            self._lane(window_index)
        self._times_seen()

    def _box(self, place: int, top: float, height: float) -> QRectF:
        width = self._axis.column_width
        return QRectF(round(place * width) + 1, top, int(width) - 2, height)

    def _chip(self, box: QRectF, text: str, fill: QColor, ink: str) -> None:
        if self._copies_chips:  # most chips are the same from frame to frame
            size = box.width(), box.height(), self._pixels_per_unit
            self._painter.drawPixmap(box.topLeft(), _chip_picture(*size, text, fill.rgba(), ink))
        else:
            _paint_chip(self._painter, box, text, fill, ink)

    def _positions(self) -> None:
        painter, axis = self._painter, self._axis
        font = theme.label_font(10)
        painter.setFont(font)
        painter.setPen(colour(self._colours.muted))
        free_from, measure = -1e9, QFontMetricsF(font)
        for place, column in enumerate(axis.columns):
            if len(column) > 1 or is_added(self._stream, column.start):
                continue
            text = f"{self._stream.token_index(column.start):,}"
            width = measure.horizontalAdvance(text)
            x = (place + 0.5) * axis.column_width - width / 2
            if free_from <= x < len(axis.columns) * axis.column_width + MARGIN - width:
                painter.drawText(QPointF(x, HEADER - _CHIP - 10), text)
                free_from = x + width + 6

    def _tokens(self) -> None:
        painter, colours, stream = self._painter, self._colours, self._stream
        vocabulary = self._state.corpus.tokenizer.vocabulary
        for place, column in enumerate(self._axis.columns):
            box = self._box(place, HEADER - _CHIP - 6, _CHIP)
            if len(column) > 1:
                band = box.adjusted(0, 0, 0, 4 + len(self._axis.lanes) * self._lane_height)
                painter.fillRect(band, theme.translucent(colours.border, 0.45))
                painter.setPen(colour(colours.muted))
                painter.setFont(theme.label_font(10))
                painter.drawText(box.adjusted(-9, 0, 9, 0), _CENTRE, f"+{len(column):,}")
                continue
            token_index = stream.token_index(column.start)
            fill, ink = tint(colours, token_index), colours.text
            if id_at(stream, column.start) in vocabulary.special_ids:
                fill, ink = colours.special, colours.on_special
            self._chip(box, _piece(stream, vocabulary, column.start), colour(fill), ink)
            if self._is_selected(column.start, token_index):
                painter.setPen(QPen(colour(colours.text), 1.4))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRoundedRect(box, 3, 3)

    def _is_selected(self, position: int, token_index: int) -> bool:
        if token_index not in self._state.selection:
            return False
        return not is_added(self._stream, position) or position in self._state.selected_positions

    def _name(self, text: str, top: float, height: float, ink: str) -> None:
        self._painter.setPen(colour(ink))
        self._painter.drawText(QRectF(MARGIN - self._left, top, self._left, height), _LEFT, text)

    def _lane(self, window_index: int) -> None:
        painter, colours, axis, side = self._painter, self._colours, self._axis, self._state.side
        batches, is_current = self._state.batches_of(side), window_index == self._state.window_index
        dropped = batches is not None and batches.place_of(window_index) is None
        top = HEADER + axis.lanes.index(window_index) * self._lane_height
        font = theme.label_font(12, bold=is_current)
        font.setStrikeOut(dropped)
        painter.setFont(font)
        self._name(
            f"window {window_index:,}",
            top,
            2 * self._bar + 2,
            colours.text if is_current else colours.muted,
        )
        (span,) = side.spans(window_index)  # this diagram is of windows that slide
        opacity = 0.14 if dropped else 0.34
        if is_current:
            opacity = 1
        for name, tokens, ink, radius in [
            ("input", span.inputs, colours.accent, 2),
            ("target", span.targets, colours.target, self._bar / 2),
        ]:
            x = axis.x_of(tokens.start)
            bar = QRectF(x + 1, top, axis.x_of(tokens.stop) - x - 2, self._bar)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.translucent(ink, opacity))
            painter.drawRoundedRect(bar, radius, radius)
            if is_current:
                painter.setFont(theme.label_font(max(10, 0.55 * self._bar), bold=True))
                painter.setPen(colour(colours.on_bar))
                note = ", left out by drop_last" if dropped and bar.width() > 190 else ""
                painter.drawText(bar.adjusted(5, -3, 0, 2), _LEFT, name + note)
            elif name == "target":
                hatching = QBrush(theme.translucent(ink, 0.35), Qt.BrushStyle.BDiagPattern)
                painter.fillRect(bar.adjusted(3, 0, -3, 0).toRect(), hatching)
            top += self._bar + 2

    def _times_seen(self) -> None:
        colours, columns, side = self._colours, self._axis.columns, self._state.side
        batches = self._state.batches_of(side) or Batches(side)
        top = HEADER + len(self._axis.lanes) * self._lane_height + 3
        self._painter.setFont(theme.label_font(12))
        self._name("times seen", top, 20, colours.muted)
        counts = [times_seen(self._stream, batches, column.start) for column in columns]
        most = max(1, *counts)
        for place, (column, count) in enumerate(zip(columns, counts, strict=True)):
            shade = theme.translucent(colours.accent, 0.06 + 0.3 * count / most)
            is_even = len(column) == 1 or self._is_seen_evenly(column)
            text = str(count) if is_even else "…"
            self._chip(
                self._box(place, top, 20),
                text,
                shade if count else colour(colours.warning),
                colours.text,
            )

    def _is_seen_evenly(self, column: range) -> bool:
        """Tells whether one count is sure to hold for every token of a folded stretch."""
        side, outcome = self._state.side, self._state.outcome
        is_weighted = outcome and outcome.recipe.weight and side is self._state.plan.training
        return not is_weighted and side.holding(column[0]) == side.holding(column[-1])


def _piece(stream: Stream, vocabulary: Vocabulary, position: int) -> str:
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
    font = theme.text_font(11)
    if QFontMetricsF(font).horizontalAdvance(text) > box.width():
        font = theme.label_font(10)  # more of the word fits so
    painter.setFont(font)
    painter.setPen(colour(ink))
    fitting = QFontMetricsF(font).elidedText(text, Qt.TextElideMode.ElideRight, box.width())
    painter.drawText(box, _CENTRE, fitting)


@lru_cache(512)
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
