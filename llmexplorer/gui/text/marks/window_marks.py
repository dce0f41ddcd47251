"""The marks of the windows in the text: the current one, and what is unused, cut off or masked."""

from bisect import bisect_left
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QPainter

from llmexplorer.core.base.arrays import Flags
from llmexplorer.core.plan.rows import counts_in_loss, has_masks
from llmexplorer.core.plan.token_uses import held_alike, is_cut_off, stretches
from llmexplorer.core.sampling.batches import IGNORED
from llmexplorer.core.sampling.streams.stream import Placing
from llmexplorer.core.sampling.windows import Span
from llmexplorer.gui.state.descriptions import is_long
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.marks.canvas import Canvas, Overlay, room_for_marks
from llmexplorer.gui.widgets.painting.chips import colour
from llmexplorer.gui.widgets.painting.flow import Metrics, Row
from llmexplorer.gui.widgets.painting.picture import Key
from llmexplorer.gui.widgets.painting.sketch import Box
from llmexplorer.gui.widgets.theme import DARK, Theme

if TYPE_CHECKING:
    from llmexplorer.gui.state.model.losses import Losses

INPUT_KEY = Key("input", lambda theme: theme.accent, "bar")
TARGET_KEY = Key("target", lambda theme: theme.target, "bar")
MASKED_TARGET_KEY = Key(f"masked target ({IGNORED})", lambda theme: theme.border)
_END_TOKENS = 3  # underlined at either end of a long window


def is_about_windows(state: State) -> bool:
    return state.view.page in ("Sampling", "Model")


def shows_windows(state: State) -> bool:
    """Returns whether the text bears all the marks of windows. Its fading would falsify losses."""
    return is_about_windows(state) and not shown_losses(state)


def shown_losses(state: State) -> "Losses | None":
    """Returns the losses if the text is coloured by them."""
    losses = state.losses if state.view.tab == "Loss" else None
    return losses if losses and not losses.problem else None


def _is_masked(state: State, tokens: range) -> Flags:
    if not has_masks(state.corpus, state.plan.spec):
        return np.zeros(len(tokens), np.bool_)
    return ~counts_in_loss(state.corpus, state.plan.spec, np.arange(tokens.start, tokens.stop))


class UnusedTokens(Overlay):
    """Fades the tokens that are the input of no window.

    Windows that are cut by document never have its last token as an input, so there a target
    counts as used.
    """

    def is_on(self) -> bool:
        return shows_windows(self._state)

    def paint(self, canvas: Canvas, row: Row) -> None:
        # Without a batch nothing is used, and the text should stay readable.
        if not self._state.plan.training.batch_count or self.is_dropped(row):
            return
        tokens, places = range(row.first, row.end), self.placings(row)
        if any(each.tokens == tokens and self._one_window_holds(each.positions) for each in places):
            return
        if self._state.plan.spec.by_document:
            is_used = self._used_in_document(tokens, places)
        else:
            is_used = np.array([self._is_input(places, each) for each in tokens])
        for unused in stretches(~is_used & ~_is_masked(self._state, tokens), row.first):
            canvas.fade(row, unused)

    def _used_in_document(self, tokens: range, places: list[Placing]) -> Flags:
        is_used = np.zeros(len(tokens), np.bool_)
        for place in places:
            # The token before has the first one as its target, but may end another document.
            start = place.positions.start
            before = [range(start - 1, start)] if start else []
            for alike in [*before, *held_alike(self._state.plan, place.positions)]:
                if self._is_seen(alike.start):
                    used = place.tokens_at(range(alike.start, alike.stop + 1))
                    is_used[used.start - tokens.start : used.stop - tokens.start] = True
            if is_used.all():
                break
        return is_used

    def _is_input(self, places: list[Placing], token_index: int) -> bool:
        holding = (each for each in places if token_index in each.tokens)
        return any(self._is_seen(token_index + each.shift) for each in holding)

    def _is_seen(self, position: int) -> bool:
        side = self._state.plan.side_of(position)
        if batches := self._state.batches_of(side):
            return batches.times_seen(position) > 0
        return not side.spec.by_document or bool(side.holding(position))

    def _one_window_holds(self, positions: range) -> bool:
        """Returns whether a kept window holds them all: the usual case, found quickly."""
        side = self._state.plan.side_of(positions[0])
        holding_all = range(side.holding(positions[-1]).start, side.holding(positions[0]).stop)
        if not holding_all or positions.stop > side.end_token:
            return False
        batches = self._state.batches_of(side)
        return batches is None or batches.place_of(holding_all[0]) is not None


class MaskedText(Overlay):
    """Dims the text that is no answer, where only answers count in the loss."""

    def is_on(self) -> bool:
        return shows_windows(self._state) and self._state.plan.spec.loss == "answers"

    def legend(self) -> list[Key]:
        return [Key("dimmed: not in the loss", lambda theme: theme.border)]

    def paint(self, canvas: Canvas, row: Row) -> None:
        if self.is_dropped(row):
            return
        veil = canvas.theme.window  # grey, unlike that of unused tokens
        strength = 0.4 if canvas.theme is DARK else 0.58  # light text fades sooner
        for masked in stretches(_is_masked(self._state, range(row.first, row.end)), row.first):
            canvas.fade(row, masked, strength, veil)


class CutOffText(Overlay):
    """Strikes out what `truncate` cuts off, in ink: red is for what the recipe drops."""

    def is_on(self) -> bool:
        spec = self._state.plan.spec
        return is_about_windows(self._state) and spec.by_document and spec.truncate

    def legend(self) -> list[Key]:
        return [Key("cut off by truncate", lambda theme: theme.text, "bar")]

    def paint(self, canvas: Canvas, row: Row) -> None:
        for tokens, place in {each.tokens: each for each in self.placings(row)}.items():
            positions = np.arange(place.positions.start, place.positions.stop)
            for cut_off in stretches(is_cut_off(self._state.plan, positions), tokens.start):
                canvas.strike(row, cut_off, canvas.theme.text)


class CurrentWindow(Overlay):
    """Underlines the inputs of the current window, and below them its targets that count.

    A long window is shaded instead, and underlined only at its spans' ends, where the two differ.
    """

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._spans: list[Span] | None = None
        state.window_changed.connect(self._forget)

    def _forget(self) -> None:
        self._spans = None

    def is_on(self) -> bool:
        state, spec = self._state, self._state.plan.spec
        decides_colours = shown_losses(state) and spec.uses_stride and spec.stride < spec.max_length
        return bool(shows_windows(state) or decides_colours) and state.window_index is not None

    def legend(self) -> list[Key]:
        shade = Key("the window", lambda theme: theme.accent_soft)
        return [INPUT_KEY, TARGET_KEY, *([shade] if is_long(self._state.plan.spec) else [])]

    def paint(self, canvas: Canvas, row: Row) -> None:
        for place in self.placings(row):
            for span in self._spans_at(place.positions):
                inputs, targets = span.inputs, span.targets
                underlined = [(inputs, targets)]
                if is_long(self._state.plan.spec) and not shown_losses(self._state):
                    self._shade(canvas, row, place.tokens_at(inputs))
                    underlined = [
                        (inputs[:_END_TOKENS], targets[: _END_TOKENS - 1]),
                        (inputs[1 - _END_TOKENS :], targets[-_END_TOKENS:]),
                    ]
                for upper, lower in underlined:
                    self._underline(canvas, row, place.tokens_at(upper), place.tokens_at(lower))

    def _spans_at(self, positions: range) -> list[Span]:
        if self._spans is None:
            self._spans = sorted(self._state.side.spans(self._state.window_index or 0))
        spans = self._spans  # they do not overlap, so their ends are in order too
        first = bisect_left(spans, positions.start, key=lambda span: span.start + span.length)
        return spans[first : bisect_left(spans, positions.stop, key=lambda span: span.start)]

    def _underline(self, canvas: Canvas, row: Row, inputs: range, targets: range) -> None:
        if not inputs and not targets:
            return
        upper, lower = (1, 4) if canvas.metrics.plain else (3, 7)
        for bar in bars_under(canvas.metrics, row, inputs, upper):
            canvas.add(paint_input_bar, bar, canvas.theme)
        for in_loss in stretches(~_is_masked(self._state, targets), targets.start):
            for bar in bars_under(canvas.metrics, row, in_loss, lower):
                canvas.add(paint_target_bar, bar, canvas.theme)

    def _shade(self, canvas: Canvas, row: Row, tokens: range) -> None:
        metrics, gap = canvas.metrics, room_for_marks(canvas.metrics)
        top, height = -(gap // 3), metrics.height + gap
        spans = row.spans(tokens, metrics)
        for x, width in spans:
            canvas.fill((round(x), top, round(width), height), canvas.theme.accent, 0.11)
        if spans:
            canvas.fill((-4, top, 2, height), canvas.theme.accent)


class LossMarks(Overlay):
    """Marks each window's first target, and hatches masked ones. The view colours the chips."""

    def is_on(self) -> bool:
        return shown_losses(self._state) is not None

    def legend(self) -> list[Key]:
        from llmexplorer.gui.widgets.painting.heat import HEAT_KEYS  # not needed at launch

        keys = [*HEAT_KEYS, Key("a window's first target", lambda theme: theme.accent, "bar")]
        if has_masks(self._state.corpus, self._state.plan.spec):
            keys.append(Key(f"hatched: masked ({IGNORED})", lambda theme: theme.outline))
        return keys

    def paint(self, canvas: Canvas, row: Row) -> None:
        from llmexplorer.gui.widgets.painting.heat import paint_mask

        losses, metrics = self._state.losses, canvas.metrics
        assert losses is not None
        targets = losses.targets_among(range(row.first, row.end))
        is_masked = np.zeros(row.end - row.first, np.bool_)
        is_masked[[at - row.first for at, target in targets.items() if target.is_masked]] = True
        for masked in stretches(is_masked, row.first):
            canvas.fade(row, masked, 0.4)
            for x, width in row.spans(masked, metrics):
                canvas.add(paint_mask, (x, 0, width, metrics.chip_height), canvas.theme)
        reach, thickness = round(3 * metrics.scale), max(2, round(2 * metrics.scale))
        for first in (at for at, target in targets.items() if target.context == 1):
            for x, _ in row.spans(range(first, first + 1), metrics):
                bar = round(x) - 1, -reach, thickness, metrics.chip_height + 2 * reach
                canvas.fill(bar, canvas.theme.accent)


def paint_input_bar(painter: QPainter, bar: QRectF, theme: Theme) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.fillRect(bar.toRect(), colour(theme.accent))


def paint_target_bar(painter: QPainter, bar: QRectF, theme: Theme) -> None:
    """Paints the bar dashed, so that colour is not all that tells it from an input's."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour(theme.target))
    box = bar.toRect()
    painter.drawRects(_dashes(box.x(), box.x() + box.width(), box.y(), box.height()))


@lru_cache(256)
def _dashes(left: int, right: int, top: int, thickness: int) -> list[QRect]:
    """Returns the dashes as boxes, which are several times quicker to paint than a dashed pen."""
    starts = range(left, right, 4 * thickness)
    return [QRect(start, top, min(3 * thickness, right - start), thickness) for start in starts]


def bars_under(metrics: Metrics, row: Row, tokens: range, depth: int) -> list[Box]:
    """Returns the bars that underline `tokens` in this row, `depth` unzoomed pixels below it."""
    thickness = round((2 if metrics.plain else 3) * metrics.scale)
    middle = metrics.height + round(depth * metrics.scale) + 0.5
    top = round(middle - thickness / 2)
    return [
        (round(x), top, round(x + width) - 1 - round(x), thickness)
        for x, width in row.spans(tokens, metrics)
    ]
