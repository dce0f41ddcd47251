"""One window of the grid: a cell for each token or, where those are too narrow, a bar a span."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFontMetricsF, QPainter, QPen

from llmexplorer.core.base.units import counted
from llmexplorer.core.base.visible import visible_bytes
from llmexplorer.core.plan.token_uses import Part
from llmexplorer.core.sampling.batches import IGNORED
from llmexplorer.gui.pages.sampling.window_chips import CENTRE, LEFT, RIGHT, Chips, piece_label
from llmexplorer.gui.pages.sampling.window_grid import Grid, Line
from llmexplorer.gui.state.descriptions import span_opening
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.chips import colour

_INSET = 5  # between a bar's end and its label
_NARROWEST_LABELLED = 18
_ROOM_FOR_WORDS = 150


class Contents(NamedTuple):
    window_index: int
    parts: list[Part]
    fills: list[QColor]  # of each part
    in_loss: list[range]  # the columns whose targets count


class _Row(ABC):
    def __init__(
        self, painter: QPainter, state: State, grid: Grid, contents: Contents, on_screen: bool
    ) -> None:
        self._painter, self._state, self._grid = painter, state, grid
        self._window_index, self._parts, self._fills, self._in_loss = contents
        self._colours, self._chips = theme.current(), Chips(painter, on_screen)
        self._padding = range(self._parts[-1].columns.stop, grid.length)
        self._font = theme.label_font(11)
        self._measure = QFontMetricsF(self._font)

    def draw(self) -> None:
        self._inputs()
        if self._window_index == self._grid.current:
            self._targets()
            self._positions()
            self._underline_the_loss("target")
            self._outline_the_selection("target", 1)
        elif self._state.plan.spec.loss == "answers":
            self._underline_the_loss("input")
        self._outline_the_selection("input", 0)

    @abstractmethod
    def _inputs(self) -> None: ...
    @abstractmethod
    def _targets(self) -> None: ...
    @abstractmethod
    def _positions(self) -> None: ...

    def _box(self, line: Line, columns: range) -> QRectF:
        return self._grid.box(self._window_index, line, columns)

    def _fill(self, box: QRectF, fill: QColor) -> None:
        if box.width() < _NARROWEST_LABELLED:  # there may be hundreds, and no corner would show
            self._painter.fillRect(box, fill)
            return
        self._painter.setPen(Qt.PenStyle.NoPen)
        self._painter.setBrush(fill)
        self._painter.drawRoundedRect(box, 3, 3)

    def _write(
        self, box: QRectF, choices: list[str], ink: str, align: Qt.AlignmentFlag = CENTRE
    ) -> float:
        """Writes the first choice that fits, and returns its width."""
        for text in choices:
            if (width := self._measure.horizontalAdvance(text)) <= box.width():
                self._painter.setFont(self._font)
                self._painter.setPen(colour(ink))
                self._painter.drawText(box, align, text)
                return width
        return 0

    def _hatch(self, box: QRectF, choices: list[str]) -> None:
        lines = QBrush(colour(self._colours.outline), Qt.BrushStyle.BDiagPattern)
        self._painter.fillRect(box, lines)
        widths = (self._measure.horizontalAdvance(text) for text in choices)
        if width := next((each for each in widths if each <= box.width()), 0):
            clearing = QRectF(0, 0, min(width + 8, box.width()), 14)
            clearing.moveCenter(box.center())
            self._fill(clearing, colour(self._colours.surface))
            self._write(box, choices, self._colours.muted)

    def _underline_the_loss(self, line: Line) -> None:
        for columns in self._in_loss:
            box = self._box(line, columns)
            box.setTop(box.bottom() - 2)
            self._painter.fillRect(box, colour(self._colours.target))

    def _outline_the_selection(self, line: Line, shift: int) -> None:
        state = self._state
        for position in state.selected_positions:
            for part in self._parts:
                first = position - shift - part.span.start
                columns = part.columns[max(0, first) : max(0, first + len(state.selection))]
                if columns:
                    self._painter.setPen(QPen(colour(self._colours.text), 1.4))
                    self._painter.setBrush(Qt.BrushStyle.NoBrush)
                    self._painter.drawRoundedRect(self._box(line, columns), 3, 3)


class CellRow(_Row):
    def _cell(self, line: Line, column: int) -> QRectF:
        return self._box(line, range(column, column + 1))

    def _labels(self, positions: range) -> list[str]:
        stream, tokenizer = self._state.plan.stream, self._state.corpus.tokenizer
        labels = []
        for position, token_id in zip(positions, stream.read(positions).tolist(), strict=True):
            piece = tokenizer.vocabulary.pieces[token_id]
            if token_id == tokenizer.end_of_text:
                labels.append("eot")
            elif piece.isascii():
                labels.append(visible_bytes(piece))
            else:
                labels.append(piece_label(stream, tokenizer.vocabulary, position))
        return labels

    def _inputs(self) -> None:
        for part, fill in zip(self._parts, self._fills, strict=True):
            for column, label in zip(part.columns, self._labels(part.span.inputs), strict=True):
                self._chips.paint(self._cell("input", column), label, fill, self._colours.text)
        for column in self._padding:
            self._hatch(self._cell("input", column), ["pad"])

    def _targets(self) -> None:
        colours = self._colours
        for part, fill in zip(self._parts, self._fills, strict=True):
            for column, label in zip(part.columns, self._labels(part.span.targets), strict=True):
                box = self._cell("target", column)
                if any(column in each for each in self._in_loss):
                    self._chips.paint(box, label, fill, colours.text)
                else:
                    self._chips.paint(box, str(IGNORED), colour(colours.border), colours.muted)
        for column in self._padding:
            self._hatch(self._cell("target", column), [str(IGNORED)])

    def _positions(self) -> None:
        for columns in [*(part.columns for part in self._parts), self._padding]:
            ink = self._colours.faint if columns is self._padding else self._colours.muted
            for number, column in enumerate(columns):
                self._write(self._cell("position", column), [str(number)], ink)


class BarRow(_Row):
    def _inputs(self) -> None:
        self._hatch_padding("input", "{:,} pad")
        for part, fill in zip(self._parts, self._fills, strict=True):
            box = self._box("input", part.columns)
            self._fill(box, fill)
            if len(self._parts) == 1 and box.width() < _ROOM_FOR_WORDS:
                box = self._clear_the_padding() or box
            if box.width() >= _NARROWEST_LABELLED:
                self._label(box, part)

    def _clear_the_padding(self) -> QRectF | None:
        """Makes room beside a short document for its label, if the padding can spare it."""
        box = self._box("input", self._padding).adjusted(_INSET, 4, 0, -4)
        box.setWidth(min(box.width() / 2 - 50, 2.5 * _ROOM_FOR_WORDS))
        if box.width() < _ROOM_FOR_WORDS:
            return None
        self._fill(box, colour(self._colours.surface))
        return box

    def _hatch_padding(self, line: Line, wording: str) -> None:
        if size := len(self._padding):
            self._hatch(self._box(line, self._padding), [wording.format(size), f"{size:,}"])

    def _label(self, box: QRectF, part: Part) -> None:
        """Writes the length, the document and its opening words, as far as there is room."""
        colours, length = self._colours, f"{part.span.length:,}"
        name, room = f"doc {part.document:,}", box.adjusted(_INSET, 0, -_INSET, 0)
        if self._measure.horizontalAdvance(f"{name}   {length}") > room.width():
            self._write(box, [name, length], colours.text)
            return
        is_wide = room.width() > _ROOM_FOR_WORDS * 1.8
        lengths = [counted(part.span.length, "token") if is_wide else length]
        room.setRight(room.right() - self._write(room, lengths, colours.muted, RIGHT) - _INSET)
        room.setLeft(room.left() + self._write(room, [name], colours.muted, LEFT) + 2 * _INSET)
        if room.width() > 2 * _NARROWEST_LABELLED:
            words, at_the_end = span_opening(self._state, part.span), Qt.TextElideMode.ElideRight
            words = self._measure.elidedText(words, at_the_end, room.width() - 1)
            self._write(room, [words], colours.text, LEFT)

    def _targets(self) -> None:
        colours = self._colours
        for part, fill in zip(self._parts, self._fills, strict=True):
            start, end = part.column, part.columns.stop
            cut = (range(max(start, each.start), min(end, each.stop)) for each in self._in_loss)
            for columns in [*filter(None, cut), range(end, end)]:
                if masked := range(start, columns.start):
                    labels = [f"{IGNORED} × {len(masked):,}", str(IGNORED)]
                    self._stretch(masked, colour(colours.border), labels, colours.muted)
                if columns:
                    labels = [counted(len(columns), "target"), f"{len(columns):,}"]
                    self._stretch(columns, fill, labels, colours.text)
                start = columns.stop
        self._hatch_padding("target", f"{IGNORED} × {{:,}}")

    def _stretch(self, columns: range, fill: QColor, labels: list[str], ink: str) -> None:
        box = self._box("target", columns)
        self._fill(box, fill)
        if box.width() >= _NARROWEST_LABELLED:
            self._write(box.adjusted(1, 0, -1, 0), labels, ink)

    def _positions(self) -> None:
        ramps = [(part.columns, fill) for part, fill in zip(self._parts, self._fills, strict=True)]
        if self._padding:
            ramps.append((self._padding, theme.translucent(self._colours.border, 0.6)))
        for columns, fill in ramps:
            box = self._box("position", columns)
            self._painter.setPen(Qt.PenStyle.NoPen)
            self._painter.setBrush(fill)
            peak = QPointF(box.right(), box.top() + 1)
            self._painter.drawConvexPolygon([box.bottomLeft(), box.bottomRight(), peak])
            if box.width() >= 2 * _NARROWEST_LABELLED:
                room = box.adjusted(2, 3, -3, 0)
                taken = self._write(room, [f"{len(columns) - 1:,}"], self._colours.text, RIGHT)
                self._write(
                    room.adjusted(0, 0, -taken - _INSET, 0), ["0"], self._colours.text, LEFT
                )
