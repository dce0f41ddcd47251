"""The marks over the tokens. Each is one `Overlay`, and the token view paints all of `OVERLAYS`."""

from bisect import bisect_left, bisect_right
from functools import lru_cache, partial
from itertools import groupby, product
from weakref import WeakKeyDictionary

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from llmexplorer.core.corpus.words import word_spans
from llmexplorer.core.sampling.placing import Placing, placings
from llmexplorer.gui.state.descriptions import is_dropped, is_long
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.canvas import Canvas, Overlay, room_for_marks
from llmexplorer.gui.widgets.chips import colour
from llmexplorer.gui.widgets.flow import Metrics, Row
from llmexplorer.gui.widgets.picture import Key
from llmexplorer.gui.widgets.theme import Theme, label_font, translucent

INPUT_KEY = Key("input", lambda theme: theme.accent, "bar")
TARGET_KEY = Key("target", lambda theme: theme.target, "bar")
_END_TOKENS = 3  # underlined at either end of a long window


def shows_windows(state: State) -> bool:
    """Returns whether the text bears the marks of windows, which the other pages do without."""
    return state.view.page == "Sampling"


class UnusedTokens(Overlay):
    """Fades the tokens that are the input of no window."""

    is_smooth = False

    def is_on(self) -> bool:
        return shows_windows(self._state)

    def paint(self, canvas: Canvas, row: Row) -> None:
        # Without a batch nothing is used, and the text should stay readable.
        if not self._state.plan.training.batch_count or self.is_dropped(row):
            return
        tokens, places = range(row.first, row.end), self.placings(row)
        if any(each.tokens == tokens and self._one_window_holds(each.positions) for each in places):
            return
        for is_used, group in groupby(tokens, partial(self._is_used, places)):
            if not is_used:
                unused = list(group)
                canvas.fade(row, range(unused[0], unused[-1] + 1))

    def _is_used(self, places: list[Placing], token_index: int) -> bool:
        for position in (token_index + each.shift for each in places if token_index in each.tokens):
            batches = self._state.batches_of(self._state.plan.side_of(position))
            if batches is None or batches.times_seen(position):
                return True
        return False

    def _one_window_holds(self, positions: range) -> bool:
        """Returns whether a kept window holds them all: the usual case, found quickly."""
        side = self._state.plan.side_of(positions[0])
        holding_all = range(side.holding(positions[-1]).start, side.holding(positions[0]).stop)
        if not holding_all or positions.stop > side.end_token:
            return False
        batches = self._state.batches_of(side)
        return batches is None or batches.place_of(holding_all[0]) is not None


class DroppedText(Overlay):
    """Dims and strikes out the documents that the recipe drops."""

    is_smooth = False

    def is_on(self) -> bool:
        return not self._state.plan.stream.is_whole

    def legend(self) -> list[Key]:
        if any(is_dropped(self._state, token_index) for token_index in self._state.visible):
            return [Key("dropped by the recipe", lambda theme: theme.unknown, "bar")]
        return []

    def paint(self, canvas: Canvas, row: Row) -> None:
        if not self.is_dropped(row):
            return
        tokens, metrics = range(row.first, row.end), canvas.metrics
        canvas.fade(row, tokens, 0.5)
        y = round(metrics.baseline - metrics.font_metrics.xHeight() / 2) - 1
        for x, width in row.spans(tokens, metrics):
            line = QRect(round(x), y, round(width), max(1, round(metrics.scale)))
            canvas.painter.fillRect(line, colour(canvas.theme.unknown))


class CurrentWindow(Overlay):
    """Underlines the inputs of the current window, and its targets below them.

    A long window is shaded instead, and underlined only at its ends, where the two differ.
    """

    is_smooth = False

    def is_on(self) -> bool:
        return shows_windows(self._state) and self._state.window_index is not None

    def legend(self) -> list[Key]:
        shade = Key("the window", lambda theme: theme.accent_soft)
        return [INPUT_KEY, TARGET_KEY, *([shade] if is_long(self._state.spec) else [])]

    def paint(self, canvas: Canvas, row: Row) -> None:
        spans = self._state.side.spans(self._state.window_index or 0)
        for place, span in product(self.placings(row), spans):
            inputs, targets = span.inputs, span.targets
            if not place.tokens_at(range(inputs.start, targets.stop)):
                continue
            underlined = [(inputs, targets)]
            if is_long(self._state.spec):
                self._shade(canvas, row, place.tokens_at(inputs))
                underlined = [
                    (inputs[:_END_TOKENS], targets[: _END_TOKENS - 1]),
                    (inputs[1 - _END_TOKENS :], targets[-_END_TOKENS:]),
                ]
            for upper, lower in underlined:
                self._underline(canvas, row, place.tokens_at(upper), place.tokens_at(lower))

    def _underline(self, canvas: Canvas, row: Row, inputs: range, targets: range) -> None:
        upper, lower = (1, 4) if canvas.metrics.plain else (3, 7)
        for bar in _bars(canvas.metrics, row, inputs, upper):
            paint_input_bar(canvas.painter, bar, canvas.theme)
        for bar in _bars(canvas.metrics, row, targets, lower):
            paint_target_bar(canvas.painter, bar, canvas.theme)

    def _shade(self, canvas: Canvas, row: Row, tokens: range) -> None:
        metrics, gap = canvas.metrics, room_for_marks(canvas.metrics)
        top, height = -(gap // 3), metrics.height + gap
        spans = row.spans(tokens, metrics)
        for x, width in spans:
            shade = translucent(canvas.theme.accent, 0.11)
            canvas.painter.fillRect(round(x), top, round(width), height, shade)
        if spans:
            canvas.painter.fillRect(-4, top, 2, height, colour(canvas.theme.accent))


class DocumentEnds(Overlay):
    """Draws a dashed line across the view below the last row of a document."""

    def paint(self, canvas: Canvas, row: Row) -> None:
        ends = self._state.corpus.tables.document_ends
        position = bisect_left(ends, row.end)
        if position < len(ends) and ends[position] == row.end:
            y = canvas.metrics.height + room_for_marks(canvas.metrics) - 2.5
            canvas.painter.setPen(QPen(QColor(canvas.theme.outline), 1, Qt.PenStyle.DashLine))
            canvas.painter.drawLine(QPointF(0, y), QPointF(canvas.width, y))


class ValidationSide(Overlay):
    """Draws a bar in the margin beside what is held out, and a flag where each stretch starts."""

    def is_on(self) -> bool:
        return self._state.plan.validation is not None

    def legend(self) -> list[Key]:
        if self._first_held_out(self._state.visible) is None:
            return []
        return [Key("held out for validation", lambda theme: theme.validation, "bar")]

    def _first_held_out(self, tokens: range) -> int | None:
        plan = self._state.plan
        side = range(plan.training.end_token, len(plan.stream))
        held_out = (place.tokens_at(side) for place in placings(plan.stream, tokens))
        return min((each.start for each in held_out if each), default=None)

    def paint(self, canvas: Canvas, row: Row) -> None:
        painter, metrics = canvas.painter, canvas.metrics
        first = self._first_held_out(range(row.first, row.end))
        if first is None:
            return
        ink = QColor(canvas.theme.validation)
        painter.fillRect(QRectF(-8, 0, 3, metrics.height + room_for_marks(metrics)), ink)
        if first and self._first_held_out(range(first - 1, first)) is not None:
            return
        for x, _ in row.spans(range(first, first + 1), metrics):
            painter.fillRect(QRectF(x - 1.5, -11, 3, metrics.height + 11), ink)
            width, height = 60 * metrics.scale, 12 * metrics.scale
            flag = QRectF(min(x, canvas.width + 4 - width), -height, width, height)
            painter.fillRect(flag, ink)
            painter.setFont(label_font(10 * metrics.scale, bold=True))
            painter.setPen(QColor(canvas.theme.on_bar))
            painter.drawText(flag, Qt.AlignmentFlag.AlignCenter, "validation")


class SplitWords(Overlay):
    """Outlines the words that take several tokens, if the user has asked for that."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._words: WeakKeyDictionary[Row, list[range]] = WeakKeyDictionary()

    def is_on(self) -> bool:
        return self._state.display.split_words

    def legend(self) -> list[Key]:
        return [Key("word of several tokens", lambda theme: theme.target, "outline")]

    def paint(self, canvas: Canvas, row: Row) -> None:
        if row not in self._words:
            words = word_spans(self._state.corpus, row.first, row.end)
            self._words[row] = [word for word in words if len(word) > 1]
        for word in self._words[row]:
            canvas.outline(row, word, canvas.theme.target)


class SearchHits(Overlay):
    """Outlines the hits of the search, except the one that is selected."""

    def legend(self) -> list[Key]:
        return [Key("search hit", lambda theme: theme.hit, "outline")] if self._state.hits else []

    def paint(self, canvas: Canvas, row: Row) -> None:
        hits = self._state.hits
        if not hits:
            return
        starts, stops = hits.listed["start"], hits.listed["stop"]
        for position in range(bisect_right(stops, row.first), bisect_left(starts, row.end)):
            tokens = hits.tokens(position)
            if tokens != self._state.selection:
                canvas.outline(row, tokens, canvas.theme.hit, fill=canvas.theme.hit)


class Selection(Overlay):
    """Outlines and shades the selected tokens."""

    def legend(self) -> list[Key]:
        selection, visible = self._state.selection, self._state.visible
        if max(selection.start, visible.start) >= min(selection.stop, visible.stop):
            return []
        return [Key("selected", lambda theme: theme.text, "outline")]

    def paint(self, canvas: Canvas, row: Row) -> None:
        canvas.outline(row, self._state.selection, canvas.theme.text, fill=canvas.theme.accent)


# From the bottom to the top.
OVERLAYS: list[type[Overlay]] = [
    UnusedTokens,
    DroppedText,
    CurrentWindow,
    DocumentEnds,
    ValidationSide,
    SplitWords,
    SearchHits,
    Selection,
]


def paint_input_bar(painter: QPainter, bar: QRect, theme: Theme) -> None:
    painter.fillRect(bar, colour(theme.accent))


def paint_target_bar(painter: QPainter, bar: QRect, theme: Theme) -> None:
    """Paints the bar dashed, so that colour is not all that tells it from an input's."""
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour(theme.target))
    painter.drawRects(_dashes(bar.x(), bar.x() + bar.width(), bar.y(), bar.height()))


@lru_cache(256)
def _dashes(left: int, right: int, top: int, thickness: int) -> list[QRect]:
    """Returns the dashes as boxes, which are several times quicker to paint than a dashed pen."""
    starts = range(left, right, 4 * thickness)
    return [QRect(start, top, min(3 * thickness, right - start), thickness) for start in starts]


def _bars(metrics: Metrics, row: Row, tokens: range, depth: int) -> list[QRect]:
    """Returns the bars that underline `tokens` in this row, `depth` unzoomed pixels below it."""
    thickness = round((2 if metrics.plain else 3) * metrics.scale)
    middle = metrics.height + round(depth * metrics.scale) + 0.5
    top = round(middle - thickness / 2)
    return [
        QRect(round(x), top, round(x + width) - 1 - round(x), thickness)
        for x, width in row.spans(tokens, metrics)
    ]
