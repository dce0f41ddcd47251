"""Draw the diagram of sliding windows. The origin is the top of the first token column."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QFontMetricsF, QPainter, QPen

from llmexplorer.core.plan.rows import is_in_loss
from llmexplorer.core.plan.token_uses import stretches
from llmexplorer.core.sampling.batches import IGNORED, Batches
from llmexplorer.core.sampling.placing import id_at, is_added, times_seen
from llmexplorer.gui.pages.sampling.window_axis import Axis
from llmexplorer.gui.pages.sampling.window_chips import CENTRE, LEFT, MARGIN, Chips, piece_label
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.chips import colour, tint

HEADER, LANE, FOOTER = 48, 32, 26
_CHIP = 22
_SAMPLES = 32  # of a column, to see which of it is masked
_NAME_WIDTH = 64  # at the left of a bar


class Drawing:
    def __init__(
        self, painter: QPainter, state: State, axis: Axis, left: float, lane: float, on_screen: bool
    ) -> None:
        """Prepares one drawing. `left` is the room for the names of lanes `lane` high."""
        self._lane_height, self._bar = lane, max(10, round(lane * 3 / 8))
        self._painter, self._state, self._axis, self._left = painter, state, axis, left
        self._stream = state.plan.stream
        self._colours, self._chips = theme.current(), Chips(painter, on_screen)
        self._masked = self._masked_stretches()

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
                painter.drawText(box.adjusted(-9, 0, 9, 0), CENTRE, f"+{len(column):,}")
                continue
            token_index = stream.token_index(column.start)
            fill, ink = tint(colours, token_index), colours.text
            if id_at(stream, column.start) in vocabulary.special_ids:
                fill, ink = colours.special, colours.on_special
            self._chips.paint(box, piece_label(stream, vocabulary, column.start), colour(fill), ink)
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
        self._painter.drawText(QRectF(MARGIN - self._left, top, self._left, height), LEFT, text)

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
            masked = self._masked_parts(bar) if name == "target" else []
            if is_current:
                painter.setFont(theme.label_font(max(10, 0.55 * self._bar), bold=True))
                self._mask(masked, radius, labelled_from=bar.left() + _NAME_WIDTH)
                starts_masked = any(part.left() <= bar.left() + 5 for part in masked)
                painter.setPen(colour(colours.text if starts_masked else colours.on_bar))
                note = ", left out by drop_last" if dropped and bar.width() > 190 else ""
                painter.drawText(bar.adjusted(5, -3, 0, 2), LEFT, name + note)
            elif name == "target":
                hatching = QBrush(theme.translucent(ink, 0.35), Qt.BrushStyle.BDiagPattern)
                painter.fillRect(bar.adjusted(3, 0, -3, 0).toRect(), hatching)
                self._mask(masked, radius, labelled_from=bar.right())
            top += self._bar + 2

    def _masked_stretches(self) -> list[tuple[float, float]]:
        """Returns the left and right end of each stretch of the axis that is out of the loss."""
        state, columns = self._state, self._axis.columns
        if state.plan.spec.loss == "all":
            return []
        steps = np.arange(_SAMPLES)
        positions = np.concatenate([each.start + steps * len(each) // _SAMPLES for each in columns])
        masked = stretches(~is_in_loss(state.corpus, state.plan, positions))
        step = self._axis.column_width / _SAMPLES
        return [(each.start * step, each.stop * step) for each in masked]

    def _masked_parts(self, bar: QRectF) -> list[QRectF]:
        boxes = (QRectF(x, bar.top(), end - x, bar.height()) & bar for x, end in self._masked)
        return [box for box in boxes if not box.isEmpty()]

    def _mask(self, parts: list[QRectF], radius: float, labelled_from: float) -> None:
        for part in parts:
            self._painter.fillRect(part.adjusted(0, -1, 0, 1), colour(self._colours.surface))
            self._painter.setPen(Qt.PenStyle.NoPen)
            self._painter.setBrush(colour(self._colours.border))
            self._painter.drawRoundedRect(part, radius, radius)
            room = part.adjusted(max(0, labelled_from - part.left()), -3, 0, 2)
            if room.width() >= self._painter.fontMetrics().horizontalAdvance(str(IGNORED)):
                self._painter.setPen(colour(self._colours.muted))
                self._painter.drawText(room, CENTRE, str(IGNORED))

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
            self._chips.paint(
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
