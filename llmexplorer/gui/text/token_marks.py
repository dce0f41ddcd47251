"""What is painted over the tokens: the current window, the selection, and what is never used."""

from bisect import bisect_left, bisect_right
from functools import lru_cache
from itertools import groupby

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from llmexplorer.core.corpus.words import word_spans
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.chips import colour
from llmexplorer.gui.widgets.flow import Metrics, Row
from llmexplorer.gui.widgets.theme import Theme, label_font, translucent


def room_for_marks(metrics: Metrics) -> int:
    return round(13 * metrics.scale)


def paint_window_bar(
    painter: QPainter, x: float, y: float, width: float, scale: float, theme: Theme, is_target: bool
) -> None:
    """An input is a solid bar and a target a dashed one, so that colour is not all that tells."""
    thickness, left, right = round(3 * scale), round(x), round(x + width) - 1
    top, ink = round(y - thickness / 2), colour(theme.target if is_target else theme.accent)
    if not is_target:
        painter.fillRect(left, top, right - left, thickness, ink)
        return
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(ink)
    painter.drawRects(_dashes(left, right, top, thickness))


@lru_cache(256)
def _dashes(left: int, right: int, top: int, thickness: int) -> list[QRect]:
    """Several times quicker to paint than a dashed pen."""
    starts = range(left, right, 4 * thickness)
    return [QRect(start, top, min(3 * thickness, right - start), thickness) for start in starts]


class TokenMarks:
    """The marks for one frame. `paint` takes the painter's origin as the row's top left corner."""

    def __init__(self, state: State, metrics: Metrics, theme: Theme, width: float) -> None:
        self._state, self._metrics, self._theme, self._width = state, metrics, theme, width

    def paint(self, painter: QPainter, row: Row) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        self._fade_unused(painter, row)
        self._underline_window(painter, row)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._mark_document_end(painter, row)
        self._mark_validation(painter, row)
        if self._state.display.split_words:
            if row.words is None:
                row.words = word_spans(self._state.corpus, row.first, row.end)
            for word in row.words:
                if len(word) > 1:
                    self._outline(painter, row, word, self._theme.target)
        if hits := self._state.hits:
            starts, stops = hits.listed["start"], hits.listed["stop"]
            for position in range(bisect_right(stops, row.first), bisect_left(starts, row.end)):
                if (tokens := hits.tokens(position)) != self._state.selection:
                    self._outline(painter, row, tokens, self._theme.hit, self._theme.hit)
        self._outline(painter, row, self._state.selection, self._theme.text, self._theme.accent)

    def _fade_unused(self, painter: QPainter, row: Row) -> None:
        state = self._state
        if not state.plan.training.batch_count:
            return  # then nothing is used, and the text should stay readable

        def is_unused(token_index: int) -> bool:
            batches = state.batches_of(state.plan.side_of(token_index))
            return batches is not None and not batches.times_seen(token_index)

        side = state.plan.side_of(row.first)
        spans_row = range(side.holding(row.end - 1).start, side.holding(row.first).stop)
        if spans_row and row.end <= side.end_token:
            batches = state.batches_of(side)
            if batches is None or batches.place_of(spans_row[0]):
                return  # the usual case, found quickly: one kept window holds the whole row
        veil = translucent(self._theme.surface, 0.45)
        for unused, group in groupby(range(row.first, row.end), is_unused):
            tokens = list(group)
            for x, width in row.spans(range(tokens[0], tokens[-1] + 1), self._metrics) * unused:
                painter.fillRect(QRectF(x, 0, width, self._metrics.height), veil)

    def _underline_window(self, painter: QPainter, row: Row) -> None:
        side, window_index, scale = self._state.side, self._state.window_index, self._metrics.scale
        if window_index is None:
            return
        for span in side.spans(window_index):
            for is_target, tokens, depth in [(False, span.inputs, 3), (True, span.targets, 7)]:
                y = self._metrics.height + round(depth * scale) + 0.5
                for x, width in row.spans(tokens, self._metrics):
                    paint_window_bar(painter, x, y, width, scale, self._theme, is_target)

    def _mark_document_end(self, painter: QPainter, row: Row) -> None:
        if row.cells[-1].ids[0] == self._state.corpus.tokenizer.end_of_text:
            y = self._metrics.height + room_for_marks(self._metrics) - 2.5
            painter.setPen(QPen(QColor(self._theme.outline), 1, Qt.PenStyle.DashLine))
            painter.drawLine(QPointF(0, y), QPointF(self._width, y))

    def _mark_validation(self, painter: QPainter, row: Row) -> None:
        """A bar in the margin beside what is held out, and a flag where that starts."""
        side, metrics = self._state.plan.validation, self._metrics
        if side is None or row.end <= side.first_token:
            return
        ink, height = QColor(self._theme.validation), metrics.height + room_for_marks(metrics)
        painter.fillRect(QRectF(-8, 0, 3, height), ink)
        for x, _ in row.spans(range(side.first_token, side.first_token + 1), metrics):
            painter.fillRect(QRectF(x - 1.5, -11, 3, metrics.height + 11), ink)
            flag = QRectF(min(x, self._width - 56), -12, 60, 12)
            painter.fillRect(flag, ink)
            painter.setFont(label_font(10, bold=True))
            painter.setPen(QColor(self._theme.on_bar))
            painter.drawText(flag, Qt.AlignmentFlag.AlignCenter, "validation")

    def _outline(
        self, painter: QPainter, row: Row, tokens: range, line: str, fill: str = ""
    ) -> None:
        radius = 3.5 * self._metrics.scale
        for x, width in row.spans(tokens, self._metrics):
            painter.setPen(QPen(QColor(line), 1.4))
            painter.setBrush(translucent(fill, 0.16) if fill else Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(QRectF(x, 0, width, self._metrics.chip_height), radius, radius)
