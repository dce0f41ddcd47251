"""The marks over the tokens. Each is one `Overlay`, and the token view paints all of `OVERLAYS`."""

from bisect import bisect_left, bisect_right
from weakref import WeakKeyDictionary

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from llmexplorer.core.words.nearby import word_spans
from llmexplorer.gui.state.descriptions import is_dropped
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.marks.canvas import Canvas, Overlay, room_for_marks
from llmexplorer.gui.text.marks.turn_marks import Turns
from llmexplorer.gui.text.marks.window_marks import (
    CurrentWindow,
    CutOffText,
    MaskedText,
    UnusedTokens,
)
from llmexplorer.gui.widgets.painting.flow import Row
from llmexplorer.gui.widgets.painting.picture import Key
from llmexplorer.gui.widgets.painting.sketch import Lettering


class DroppedText(Overlay):
    """Dims and strikes out the documents that the recipe drops."""

    def is_on(self) -> bool:
        return not self._state.plan.stream.is_whole

    def legend(self) -> list[Key]:
        if any(is_dropped(self._state, token_index) for token_index in self._state.visible):
            return [Key("dropped by the recipe", lambda theme: theme.unknown, "bar")]
        return []

    def paint(self, canvas: Canvas, row: Row) -> None:
        if not self.is_dropped(row):
            return
        tokens = range(row.first, row.end)
        canvas.fade(row, tokens, 0.5)
        canvas.strike(row, tokens, canvas.theme.unknown)


class DocumentEnds(Overlay):
    """Draws a dashed line across the view below the last row of a document."""

    def paint(self, canvas: Canvas, row: Row) -> None:
        ends = self._state.corpus.tables.document_ends
        position = bisect_left(ends, row.end)
        if position < len(ends) and ends[position] == row.end:
            y = canvas.metrics.height + room_for_marks(canvas.metrics) - 2.5
            canvas.add(_paint_dashed_line, (0, y, canvas.width, 0), canvas.theme.outline)


def _paint_dashed_line(painter: QPainter, box: QRectF, ink: str) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(QColor(ink), 1, Qt.PenStyle.DashLine))
    painter.drawLine(box.topLeft(), box.topRight())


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
        held_out = (place.tokens_at(side) for place in plan.stream.placings(tokens))
        return min((each.start for each in held_out if each), default=None)

    def paint(self, canvas: Canvas, row: Row) -> None:
        metrics, ink = canvas.metrics, canvas.theme.validation
        first = self._first_held_out(range(row.first, row.end))
        if first is None:
            return
        canvas.fill((-8, 0, 3, metrics.height + room_for_marks(metrics)), ink, is_smooth=True)
        if first and self._first_held_out(range(first - 1, first)) is not None:
            return
        for x, _ in row.spans(range(first, first + 1), metrics):
            canvas.fill((x - 1.5, -11, 3, metrics.height + 11), ink, is_smooth=True)
            width, height = 60 * metrics.scale, 12 * metrics.scale
            flag = min(x, canvas.width + 4 - width), -height, width, height
            canvas.fill(flag, ink, is_smooth=True)
            lettering, centre = Lettering(10 * metrics.scale, True), Qt.AlignmentFlag.AlignCenter
            canvas.write(flag, centre, "validation", lettering, canvas.theme.on_bar)


class SplitWordMarks(Overlay):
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
    Turns,
    UnusedTokens,
    MaskedText,
    CutOffText,
    DroppedText,
    CurrentWindow,
    DocumentEnds,
    ValidationSide,
    SplitWordMarks,
    SearchHits,
    Selection,
]
