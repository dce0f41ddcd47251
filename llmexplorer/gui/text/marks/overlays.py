"""The marks over the tokens. Each is one `Overlay`, and the token view paints all of `OVERLAYS`."""

from bisect import bisect_left, bisect_right
from weakref import WeakKeyDictionary

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.places import Turn, has_dialogue, overlapping, turn_at
from llmexplorer.core.words.nearby import word_spans
from llmexplorer.gui.state.descriptions import is_dropped
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.marks.canvas import Canvas, Overlay, room_for_marks
from llmexplorer.gui.text.marks.window_marks import (
    CurrentWindow,
    CutOffText,
    LossMarks,
    MaskedText,
    UnusedTokens,
    shown_losses,
    shows_windows,
)
from llmexplorer.gui.widgets.painting.flow import Metrics, Row
from llmexplorer.gui.widgets.painting.picture import Key
from llmexplorer.gui.widgets.painting.sketch import Lettering, width_of

_BAR_LEFT, _BAR_WIDTH = -15, 3  # beyond the bars of the window and of the validation side
_ROOM_FOR_BAR = 8
_NAME_GAP = 6
_LONGEST_NAME = "assistant"
_WEIGHT_NOTE = "weight 0: never a target"
_FLUSH_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_ANSWER_KEY = Key("answer", lambda theme: theme.answer, "bar")
_MASKED_KEY = Key(_WEIGHT_NOTE, lambda theme: theme.border)

_Found = tuple[Turn | None, list[range], list[range]]


class DroppedText(Overlay):
    """Dims and strikes out the documents that the recipe drops. The selected one gets a bar."""

    def is_on(self) -> bool:
        return not self._state.plan.stream.is_whole

    def legend(self) -> list[Key]:
        if any(is_dropped(self._state, token_index) for token_index in self._state.visible):
            return [Key("dropped by the recipe", lambda theme: theme.unknown, "bar")]
        return []

    def paint(self, canvas: Canvas, row: Row) -> None:
        if not self.is_dropped(row):
            return
        corpus, selection = self._state.corpus, self._state.selection
        if selection and corpus.document_of(selection[0]) == corpus.document_of(row.first):
            height = canvas.metrics.height + room_for_marks(canvas.metrics)
            canvas.fill((-8, 0, 3, height), canvas.theme.unknown, is_smooth=True)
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
        key = Key("search hit", lambda theme: theme.hit, "outline")
        return [key] if self._state.search.hits else []

    def paint(self, canvas: Canvas, row: Row) -> None:
        hits = self._state.search.hits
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
        fill = "" if shown_losses(self._state) else canvas.theme.accent
        canvas.outline(row, self._state.selection, canvas.theme.text, fill)


def _lettering(metrics: Metrics, is_struck: bool = False) -> Lettering:
    return Lettering(11 * metrics.scale, True, is_struck)


def room_for_roles(corpus: Corpus, metrics: Metrics, view_width: int) -> int:
    """Returns how much wider the left margin must be. A narrow view has bars and no names."""
    if not has_dialogue(corpus):
        return 0
    room = _ROOM_FOR_BAR + _NAME_GAP + round(width_of(_LONGEST_NAME, _lettering(metrics))) + 4
    return room if 5 * room <= view_width else _ROOM_FOR_BAR


def turn_details(corpus: Corpus, token_index: int) -> str:
    """Returns a line for a token's tooltip, or nothing outside a conversation."""
    token, turn = range(token_index, token_index + 1), turn_at(corpus, token_index)
    if overlapping(corpus.tables.masked, token):
        return "assistant's turn: its record gives it weight 0, so it is never a target"
    if overlapping(corpus.tables.answers, token):
        return "assistant's turn: part of an answer"
    if turn is None:
        return ""
    return f"{turn.role}'s turn" + ("" if token_index in turn.said else ": added by the template")


class Turns(Overlay):
    """Names each turn beside a bar of its length, and shades the tokens of answers."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._dimming = MaskedText(state)
        self._found: WeakKeyDictionary[Row, _Found] = WeakKeyDictionary()

    def is_on(self) -> bool:
        return has_dialogue(self._state.corpus)

    def legend(self) -> list[Key]:
        tables = self._state.corpus.tables
        keys = [(_ANSWER_KEY, tables.answers), (_MASKED_KEY, tables.masked)]
        return [key for key, table in keys if overlapping(table, self._state.visible)]

    def paint(self, canvas: Canvas, row: Row) -> None:
        if row not in self._found:
            self._found[row] = _look_up(self._state.corpus, row)
        (turn, answers, masked), colours = self._found[row], canvas.theme
        if not shown_losses(self._state):  # whose colours a shade would falsify
            self._shade_turn(canvas, row)
        if turn:
            name, tokens = turn.role, turn.tokens
        elif found := answers + masked:  # all that an export keeps of its turns
            name, tokens = "answer", found[0]
        else:
            return
        is_masked = bool(masked) and not answers
        ink = colours.answer if answers else colours.muted
        _draw_bar(canvas, row, tokens, colours.answer if answers else colours.outline)
        if row.first <= tokens.start or row.first == self._state.visible.start:
            _write_name(canvas, name, ink, is_masked)
            if is_masked:
                _write_weight_note(canvas, row)

    def _shade_turn(self, canvas: Canvas, row: Row) -> None:
        (turn, answers, masked), colours = self._found[row], canvas.theme
        if turn and canvas.metrics.plain and not shows_windows(self._state):
            _fade_wording(canvas, row, turn, answers + masked)  # there, faded means unused
        for answer in answers:
            _shade(canvas, row, answer, colours.answer)
        for each in masked:
            if not self._dimming.is_on():  # or it would be too faint to read
                canvas.fade(row, each, 0.35)
            _shade(canvas, row, each, colours.faint)


def _look_up(corpus: Corpus, row: Row) -> _Found:
    """Returns a row's turn, and the answers and the masked stretches in that."""
    turn, tables = turn_at(corpus, row.first), corpus.tables  # no row runs on into another turn
    around = turn.tokens if turn else range(row.first, row.end)
    return turn, overlapping(tables.answers, around), overlapping(tables.masked, around)


def _fade_wording(canvas: Canvas, row: Row, turn: Turn, answers: list[range]) -> None:
    """Lets what the template adds step back from what is said."""
    kept = [each for each in (turn.said, *answers) if each]
    start = min((each.start for each in kept), default=turn.tokens.stop)
    stop = max((each.stop for each in kept), default=turn.tokens.stop)
    for wording in (range(turn.tokens.start, start), range(stop, turn.tokens.stop)):
        if wording:
            canvas.fade(row, wording, 0.5)


def _shade(canvas: Canvas, row: Row, tokens: range, ink: str) -> None:
    metrics, gap = canvas.metrics, room_for_marks(canvas.metrics)
    for x, width in row.spans(tokens, metrics):
        canvas.fill((round(x), -(gap // 3), round(width), metrics.height + gap), ink, 0.15)


def _draw_bar(canvas: Canvas, row: Row, tokens: range, ink: str) -> None:
    """Draws this row's part of the bar beside `tokens`, which stops short of the next one."""
    height = canvas.metrics.height
    if row.end < tokens.stop:
        height += room_for_marks(canvas.metrics)
    canvas.fill((_BAR_LEFT, 0, _BAR_WIDTH, height), ink)


def _write_name(canvas: Canvas, name: str, ink: str, is_struck: bool) -> None:
    lettering = _lettering(canvas.metrics, is_struck)
    width = width_of(_LONGEST_NAME, lettering) + 2
    left = _BAR_LEFT - _NAME_GAP - width
    if canvas.left + left >= 0:
        box = left, 0, width, canvas.metrics.chip_height
        canvas.write(box, _FLUSH_RIGHT, name, lettering, ink)


def _write_weight_note(canvas: Canvas, row: Row) -> None:
    """Says after the row's text, if there is room, why the turn is struck out."""
    metrics = canvas.metrics
    lettering = Lettering(11 * metrics.scale)
    left = max(cell.x + cell.width for cell in row.cells)
    width = width_of(_WEIGHT_NOTE, lettering) + 12 * metrics.scale
    if left + width <= canvas.width:
        box = left, 0, width, metrics.chip_height
        canvas.write(box, _FLUSH_RIGHT, _WEIGHT_NOTE, lettering, canvas.theme.muted)


# From the bottom to the top.
OVERLAYS: list[type[Overlay]] = [
    Turns,
    UnusedTokens,
    MaskedText,
    LossMarks,
    CutOffText,
    DroppedText,
    CurrentWindow,
    DocumentEnds,
    ValidationSide,
    SplitWordMarks,
    SearchHits,
    Selection,
]
