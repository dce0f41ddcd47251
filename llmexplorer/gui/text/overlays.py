"""The marks over the tokens. Each is one `Overlay`, and the token view paints all of `OVERLAYS`."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from weakref import WeakKeyDictionary

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from llmexplorer.core.corpus.words import word_spans
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.chips import colour
from llmexplorer.gui.widgets.flow import Metrics, Row
from llmexplorer.gui.widgets.theme import Theme, label_font, translucent


def room_for_marks(metrics: Metrics) -> int:
    """Returns the height of the gap below each row of tokens."""
    return round(13 * metrics.scale)


@dataclass(frozen=True)
class Canvas:
    """What an overlay paints with. The painter's origin is the top left corner of the row."""

    painter: QPainter
    metrics: Metrics
    theme: Theme
    width: float

    def outline(self, row: Row, tokens: range, line: str, fill: str = "") -> None:
        """Draws a frame around the chips of those of `tokens` that are in this row."""
        radius, height = 3.5 * self.metrics.scale, self.metrics.chip_height
        for x, width in row.spans(tokens, self.metrics):
            self.painter.setPen(QPen(QColor(line), 1.4))
            self.painter.setBrush(translucent(fill, 0.16) if fill else Qt.BrushStyle.NoBrush)
            self.painter.drawRoundedRect(QRectF(x, 0, width, height), radius, radius)

    def fade(self, row: Row, tokens: range) -> None:
        """Draws a veil over those of `tokens` that are in this row."""
        veil = translucent(self.theme.surface, 0.45)
        for x, width in row.spans(tokens, self.metrics):
            self.painter.fillRect(QRectF(x, 0, width, self.metrics.height), veil)


class Overlay:
    """One kind of mark. It is asked for every row in view at every frame, so it must be quick."""

    is_smooth = True  # whether its edges are antialiased

    def __init__(self, state: State) -> None:
        self._state = state

    def paint(self, canvas: Canvas, row: Row) -> None:
        raise NotImplementedError


class UnusedTokens(Overlay):
    """Fades the tokens that are the input of no window."""

    is_smooth = False

    def paint(self, canvas: Canvas, row: Row) -> None:
        # Without a batch nothing is used, and the text should stay readable.
        if not self._state.plan.training.batch_count or self._one_window_holds(row):
            return
        for is_unused, group in groupby(range(row.first, row.end), self._is_unused):
            if is_unused:
                tokens = list(group)
                canvas.fade(row, range(tokens[0], tokens[-1] + 1))

    def _is_unused(self, token_index: int) -> bool:
        batches = self._state.batches_of(self._state.plan.side_of(token_index))
        return batches is not None and not batches.times_seen(token_index)

    def _one_window_holds(self, row: Row) -> bool:
        """Returns whether a kept window holds the whole row: the usual case, found quickly."""
        side = self._state.plan.side_of(row.first)
        holding_all = range(side.holding(row.end - 1).start, side.holding(row.first).stop)
        if not holding_all or row.end > side.end_token:
            return False
        batches = self._state.batches_of(side)
        return batches is None or batches.place_of(holding_all[0]) is not None


class CurrentWindow(Overlay):
    """Underlines the inputs of the current window, and its targets below them."""

    is_smooth = False

    def paint(self, canvas: Canvas, row: Row) -> None:
        side, window_index = self._state.side, self._state.window_index
        if window_index is None:
            return
        for span in side.spans(window_index):
            for bar in _bars(canvas.metrics, row, span.inputs, depth=3):
                paint_input_bar(canvas.painter, bar, canvas.theme)
            for bar in _bars(canvas.metrics, row, span.targets, depth=7):
                paint_target_bar(canvas.painter, bar, canvas.theme)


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
    """Draws a bar in the margin beside what is held out, and a flag where that starts."""

    def paint(self, canvas: Canvas, row: Row) -> None:
        side, painter, metrics = self._state.plan.validation, canvas.painter, canvas.metrics
        if side is None or row.end <= side.first_token:
            return
        ink = QColor(canvas.theme.validation)
        painter.fillRect(QRectF(-8, 0, 3, metrics.height + room_for_marks(metrics)), ink)
        for x, _ in row.spans(range(side.first_token, side.first_token + 1), metrics):
            painter.fillRect(QRectF(x - 1.5, -11, 3, metrics.height + 11), ink)
            flag = QRectF(min(x, canvas.width - 56), -12, 60, 12)
            painter.fillRect(flag, ink)
            painter.setFont(label_font(10, bold=True))
            painter.setPen(QColor(canvas.theme.on_bar))
            painter.drawText(flag, Qt.AlignmentFlag.AlignCenter, "validation")


class SplitWords(Overlay):
    """Outlines the words that take several tokens, if the user has asked for that."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._words: WeakKeyDictionary[Row, list[range]] = WeakKeyDictionary()

    def paint(self, canvas: Canvas, row: Row) -> None:
        if not self._state.display.split_words:
            return
        if row not in self._words:
            words = word_spans(self._state.corpus, row.first, row.end)
            self._words[row] = [word for word in words if len(word) > 1]
        for word in self._words[row]:
            canvas.outline(row, word, canvas.theme.target)


class SearchHits(Overlay):
    """Outlines the hits of the search, except the one that is selected."""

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

    def paint(self, canvas: Canvas, row: Row) -> None:
        canvas.outline(row, self._state.selection, canvas.theme.text, fill=canvas.theme.accent)


# From the bottom to the top.
OVERLAYS: list[type[Overlay]] = [
    UnusedTokens,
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
    thickness = round(3 * metrics.scale)
    middle = metrics.height + round(depth * metrics.scale) + 0.5
    top = round(middle - thickness / 2)
    return [
        QRect(round(x), top, round(x + width) - 1 - round(x), thickness)
        for x, width in row.spans(tokens, metrics)
    ]
