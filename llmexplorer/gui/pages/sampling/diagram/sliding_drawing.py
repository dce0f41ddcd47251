"""Draw the diagram of sliding windows. The origin is the top of the first token column.

What matters about a window is where it starts and where it ends. So when the tokens do not all
fit, the axis keeps those near the edges of the windows and folds each stretch between them into
one narrow column. The diagram then reads the same at max_length 1,024 as at 4.
"""

from bisect import bisect_right
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QPainter

from llmexplorer.core.plan.rows import has_masks, is_in_loss
from llmexplorer.core.plan.token_uses import id_at, is_added, stretches, times_seen
from llmexplorer.core.sampling.batches import IGNORED, Batches
from llmexplorer.core.sampling.windows import Windows
from llmexplorer.gui.pages.sampling.diagram.chips import (
    CENTRE,
    LEFT,
    MARGIN,
    ChipPainter,
    piece_label,
)
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.painting.chips import tint
from llmexplorer.gui.widgets.painting.sketch import (
    Box,
    Lettering,
    Mark,
    Sketch,
    font_of,
    shade,
    width_of,
)

HEADER, LANE, FOOTER = 48, 32, 26
_CHIP = 22
_SAMPLES = 32  # of a column, to see which of it is masked
_NAME_WIDTH = 64  # at the left of a bar
_SMALL, _USUAL = Lettering(10), Lettering(12)
_WIDEST_COLUMN = 1.7


class Axis(NamedTuple):
    lanes: range  # the windows that are drawn
    columns: list[range]  # the positions in each column: one, or a folded stretch
    column_width: float

    def x_of(self, position: int) -> float:
        """Returns the left edge of the column that starts with this token, or the right end."""
        place = bisect_right(self.columns, position, key=lambda column: column.stop)
        return place * self.column_width

    def column_at(self, x: float) -> range | None:
        place = int(x // self.column_width)
        return self.columns[place] if 0 <= place < len(self.columns) else None


class Drawing:
    def __init__(self, state: State, axis: Axis, left: float, lane: float, on_screen: bool) -> None:
        """Prepares one drawing. `left` is the room for the names of lanes `lane` high."""
        self._lane_height, self._bar = lane, max(10, round(lane * 3 / 8))
        self._state, self._axis, self._left, self._on_screen = state, axis, left, on_screen
        self._stream, self._side, self._current = state.plan.stream, state.side, state.window_index
        self._colours, self._sketch = theme.current(), Sketch()
        self._sketch.left = left
        self._masked = self._masked_stretches()

    def draw(self) -> list[Mark]:
        self._positions()
        self._tokens()
        for window_index in self._axis.lanes:
            self._lane(window_index)
        self._times_seen()
        return self._sketch.marks

    def _box(self, place: int, top: float, height: float) -> Box:
        width = self._axis.column_width
        return round(place * width) + 1, top, int(width) - 2, height

    def _chip(self, box: Box, text: str, fill: str, ink: str, opacity: float = 1) -> None:
        self._sketch.add(_paint_chip, box, text, fill, opacity, ink, self._on_screen)

    def _positions(self) -> None:
        axis, free_from = self._axis, -1e9
        for place, column in enumerate(axis.columns):
            if len(column) > 1 or is_added(self._stream, column.start):
                continue
            text = f"{self._stream.token_index(column.start):,}"
            width = width_of(text, _SMALL)
            x = (place + 0.5) * axis.column_width - width / 2
            if free_from <= x < len(axis.columns) * axis.column_width + MARGIN - width:
                box = x, HEADER - _CHIP - 10 - _SMALL.pixels, width, _SMALL.pixels + 1
                self._sketch.add(_paint_position, box, text, self._colours.muted)
                free_from = x + width + 6

    def _tokens(self) -> None:
        sketch, colours, stream = self._sketch, self._colours, self._stream
        tokenizer = self._state.corpus.tokenizer
        for place, column in enumerate(self._axis.columns):
            x, top, width, height = box = self._box(place, HEADER - _CHIP - 6, _CHIP)
            if len(column) > 1:
                band = x, top, width, height + 4 + len(self._axis.lanes) * self._lane_height
                sketch.fill(band, colours.border, 0.45, is_smooth=True)
                room = x - 9, top, width + 18, height
                sketch.write(room, CENTRE, f"+{len(column):,}", _SMALL, colours.muted)
                continue
            token_index = stream.token_index(column.start)
            fill, ink = tint(colours, token_index), colours.text
            token_id = id_at(stream, column.start)
            if token_id in tokenizer.vocabulary.special_ids:
                fill, ink = colours.special, colours.on_special
            self._chip(box, piece_label(stream, tokenizer, column.start, token_id), fill, ink)
            if self._is_selected(column.start, token_index):
                sketch.frame(box, 3, colours.text)

    def _is_selected(self, position: int, token_index: int) -> bool:
        if token_index not in self._state.selection:
            return False
        return not is_added(self._stream, position) or position in self._state.selected_positions

    def _name(self, text: str, top: float, height: float, lettering: Lettering, ink: str) -> None:
        box = MARGIN - self._left, top, self._left - MARGIN, height
        self._sketch.write(box, LEFT, text, lettering, ink)

    def _lane(self, window_index: int) -> None:
        sketch, colours, axis, side = self._sketch, self._colours, self._axis, self._side
        batches, is_current = self._state.batches_of(side), window_index == self._current
        dropped = batches is not None and batches.place_of(window_index) is None
        top = HEADER + axis.lanes.index(window_index) * self._lane_height
        lettering = Lettering(12, is_bold=is_current, is_struck=dropped)
        self._name(
            f"window {window_index:,}",
            top,
            2 * self._bar + 2,
            lettering,
            colours.text if is_current else colours.muted,
        )
        (span,) = side.spans(window_index)  # this diagram is of windows that slide
        opacity = 0.14 if dropped else 0.34
        if is_current:
            opacity, lettering = 1, Lettering(max(10, 0.55 * self._bar), is_bold=True)
        for name, tokens, ink, radius in [
            ("input", span.inputs, colours.accent, 2),
            ("target", span.targets, colours.target, self._bar / 2),
        ]:
            x = axis.x_of(tokens.start) + 1
            width = axis.x_of(tokens.stop) - x - 1
            sketch.rounded((x, top, width, self._bar), radius, ink, opacity)
            parts = ((max(start, x), min(end, x + width)) for start, end in self._masked)
            masked = [(start, end) for start, end in parts if start < end and name == "target"]
            if is_current:
                self._mask(masked, top, lettering, labelled_from=x + _NAME_WIDTH)
                starts_masked = any(start <= x + 5 for start, _ in masked)
                note = ", left out by drop_last" if dropped and width > 190 else ""
                room = x + 5, top - 3, min(width - 5, width_of(name + note, lettering) + 2)
                pen = colours.text if starts_masked else colours.on_bar
                sketch.write((*room, self._bar + 5), LEFT, name + note, lettering, pen)
            elif name == "target":
                sketch.add(_paint_hatching, (x + 3, top, width - 6, self._bar), ink, self._left)
                self._mask(masked, top, lettering, labelled_from=x + width)
            top += self._bar + 2

    def _masked_stretches(self) -> list[tuple[float, float]]:
        """Returns the left and right end of each stretch of the axis that is out of the loss."""
        state, columns = self._state, self._axis.columns
        if not has_masks(state.corpus, state.plan.spec):
            return []
        steps = np.arange(_SAMPLES)
        positions = np.concatenate([each.start + steps * len(each) // _SAMPLES for each in columns])
        masked = stretches(~is_in_loss(state.corpus, state.plan, positions))
        step = self._axis.column_width / _SAMPLES
        return [(each.start * step, each.stop * step) for each in masked]

    def _mask(
        self,
        parts: list[tuple[float, float]],
        top: float,
        lettering: Lettering,
        labelled_from: float,
    ) -> None:
        sketch, colours, height = self._sketch, self._colours, self._bar
        for start, end in parts:
            sketch.fill((start, top - 1, end - start, height + 2), colours.surface, is_smooth=True)
            sketch.rounded((start, top, end - start, height), height / 2, colours.border)
            x = max(start, labelled_from)
            if end - x >= round(width_of(str(IGNORED), lettering)):
                room = x, top - 3, end - x, height + 5
                sketch.write(room, CENTRE, str(IGNORED), lettering, colours.muted)

    def _times_seen(self) -> None:
        colours, columns, side = self._colours, self._axis.columns, self._side
        batches = self._state.batches_of(side) or Batches(side)
        top = HEADER + len(self._axis.lanes) * self._lane_height + 3
        self._name("times seen", top, 20, _USUAL, colours.muted)
        counts = [times_seen(self._stream, batches, column.start) for column in columns]
        most = max(1, *counts)
        for place, (column, count) in enumerate(zip(columns, counts, strict=True)):
            is_even = len(column) == 1 or self._is_seen_evenly(column)
            box, text = self._box(place, top, 20), str(count) if is_even else "…"
            if count:
                self._chip(box, text, colours.accent, colours.text, 0.06 + 0.3 * count / most)
            else:
                self._chip(box, text, colours.warning, colours.text)

    def _is_seen_evenly(self, column: range) -> bool:
        """Tells whether one count is sure to hold for every token of a folded stretch."""
        side, outcome = self._side, self._state.outcome
        is_weighted = outcome and outcome.recipe.weight and side is self._state.plan.training
        return not is_weighted and side.holding(column[0]) == side.holding(column[-1])


def _paint_chip(
    painter: QPainter, box: QRectF, text: str, fill: str, opacity: float, ink: str, on_screen: bool
) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    ChipPainter(painter, on_screen).paint(box, text, shade(fill, opacity), ink)


def _paint_position(painter: QPainter, box: QRectF, text: str, ink: str) -> None:
    painter.setFont(font_of(_SMALL))
    painter.setPen(shade(ink))
    painter.drawText(QPointF(box.x(), box.y() + _SMALL.pixels), text)


def _paint_hatching(painter: QPainter, box: QRectF, ink: str, origin: float) -> None:
    painter.setBrushOrigin(QPointF(origin, 0))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.fillRect(box.toRect(), QBrush(shade(ink, 0.35), Qt.BrushStyle.BDiagPattern))


def lay_out(
    windows: Windows, current: int, most_lanes: int, width: float, narrowest: float
) -> Axis:
    room = max(5, int(width // narrowest))
    choices = [_around(current, count, windows) for count in range(max(1, most_lanes), 0, -1)]
    whole = [lanes for lanes in choices if len(_extent(windows, lanes)) <= room]
    if whole and len(whole[0]) >= min(3, len(choices[0])):
        lanes, extent = whole[0], _extent(windows, whole[0])
        stop = min(windows.end_token, extent.start + max(len(extent), int(room / 1.3)))
        columns = _folded(set(range(extent.start, stop)))
    else:
        fitting = (each for each in choices if len(_folded(_edges(windows, each, current))) <= room)
        lanes = next(fitting, choices[-1])
        columns = _widened(
            _edges(windows, lanes, current), _extent(windows, lanes), int(room / 1.3)
        )
    return Axis(lanes, columns, min(width / len(columns), narrowest * _WIDEST_COLUMN))


def _around(current: int, count: int, windows: Windows) -> range:
    first = max(0, min(current - (count - 1) // 2, windows.count - count))
    return range(first, min(first + count, windows.count))


def _extent(windows: Windows, lanes: range) -> range:
    return range(windows.start(lanes[0]), windows.spans(lanes[-1])[-1].targets.stop)


def _edges(windows: Windows, lanes: range, current: int) -> set[int]:
    """Returns the tokens that show the shift: a span's first is no target, its last no input."""
    edges = set()
    for lane in lanes:
        for span in windows.spans(lane):
            edges |= {span.start, span.targets[-1]}
            if lane == current:
                edges |= {span.targets[0], span.inputs[-1]}
    return edges


def _folded(shown: set[int]) -> list[range]:
    borders = sorted(shown | {position + 1 for position in shown})
    return [range(start, stop) for start, stop in pairwise(borders)]


def _widened(edges: set[int], extent: range, room: int) -> list[range]:
    """Unfold tokens beside the edges, evenly, for as long as there is room."""
    shown = set(edges)
    for distance in range(1, room):
        for offset in (distance, -distance):
            more = shown | {edge + offset for edge in edges if edge + offset in extent}
            if len(_folded(more)) > room:
                return _folded(shown)
            shown = more
    return _folded(shown)
