"""One window of the grid: a cell for each token or, where those are too narrow, a bar a span."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QImage, QPainter

from llmexplorer.core.base.arrays import Flags, Indices
from llmexplorer.core.base.units import counted
from llmexplorer.core.plan.rows import has_masks
from llmexplorer.core.plan.token_uses import WindowSpan, WindowSpans
from llmexplorer.core.sampling.batches import IGNORED
from llmexplorer.core.sampling.windows import Ranges
from llmexplorer.gui.pages.sampling.diagram.chips import (
    CENTRE,
    LEFT,
    RIGHT,
    ChipPainter,
    labels_in,
    paint_rounded,
    piece_label,
)
from llmexplorer.gui.pages.sampling.diagram.grid import Grid, Line
from llmexplorer.gui.state.descriptions import span_opening
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.painting.chips import colour

_INSET = 5  # between a bar's end and its label
_NARROWEST_LABELLED = 18
_NARROWEST_NAMED = 44  # less holds no "doc 10"
_ROOM_FOR_WORDS = 150


class Bars(NamedTuple):
    """From left to right, in whole units."""

    lefts: Indices
    widths: Indices
    fills: Indices  # as `QColor.rgba` gives them

    def only(self, flags: Flags) -> "Bars":
        return Bars(self.lefts[flags], self.widths[flags], self.fills[flags])

    def boxes(self, band: QRectF) -> list[tuple[QRectF, QColor]]:
        top, height = band.top(), band.height()
        return [
            (QRectF(left, top, width, height), QColor.fromRgba(fill))
            for left, width, fill in zip(*(each.tolist() for each in self), strict=True)
        ]


def paint_bars(painter: QPainter, band: QRectF, bars: Bars, as_image: bool) -> None:
    if not as_image:
        for box, fill in bars.boxes(band):
            painter.fillRect(box, fill)
    elif len(bars.lefts):
        owners, inside = _owners(bars)
        pixels = np.where(inside < bars.widths[owners], bars.fills[owners], 0)
        _paint_pixels(painter, band, bars, pixels[np.newaxis])


def paint_ramps(painter: QPainter, band: QRectF, bars: Bars, as_image: bool) -> None:
    """Paints each bar as a triangle that rises to the right."""
    if not as_image:
        painter.setPen(Qt.PenStyle.NoPen)
        for box, fill in bars.boxes(band):
            painter.setBrush(fill)
            peak = QPointF(box.right(), box.top() + 1)
            painter.drawConvexPolygon([box.bottomLeft(), box.bottomRight(), peak])
    elif len(bars.lefts):
        owners, inside = _owners(bars)
        widths, height = bars.widths[owners], round(band.height()) - 1
        empty_shares = 1 - (np.arange(height)[:, np.newaxis] + 0.5) / height
        cover = (inside + 1 - widths * empty_shares).clip(0, 1) * (inside < widths)
        pixels = (cover * 255).astype(np.int64) << 24 | bars.fills[owners] & 0xFFFFFF
        _paint_pixels(painter, band.adjusted(0, 1, 0, 0), bars, pixels)


def _owners(bars: Bars) -> tuple[Indices, Indices]:
    """Returns for each unit along the bars the last that has begun, and how far back it began."""
    units = np.arange(bars.lefts[0], bars.lefts[-1] + bars.widths[-1])
    owners = bars.lefts.searchsorted(units, "right") - 1
    return owners, units - bars.lefts[owners]


def _paint_pixels(painter: QPainter, band: QRectF, bars: Bars, pixels: Indices) -> None:
    (height, width), data = pixels.shape, pixels.astype(np.uint32).tobytes()
    image = QImage(data, width, height, 4 * width, QImage.Format.Format_ARGB32)
    image = image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)  # Qt stretches it best
    painter.drawImage(QRectF(int(bars.lefts[0]), band.top(), width, band.height()), image)


class RowContents(NamedTuple):
    window_index: int
    parts: WindowSpans
    fills: Indices  # of each part, as `QColor.rgba` gives them
    in_loss: Ranges  # the columns whose targets count
    width: int  # in cells, with the padding


class _Row(ABC):
    def __init__(
        self, painter: QPainter, state: State, grid: Grid, contents: RowContents, on_screen: bool
    ) -> None:
        self._painter, self._state, self._grid = painter, state, grid
        self._window_index, self._parts, self._fills, self._in_loss, _ = contents
        self._colours, self._chips = theme.current(), ChipPainter(painter, on_screen)
        self._padding = range(self._parts.used, contents.width)
        self._text, self._on_screen = labels_in(theme.label_font(11)), on_screen

    def draw(self) -> None:
        self._painter.setFont(self._text.font)
        self._inputs()
        if self._window_index == self._grid.current:
            self._targets()
            self._positions()
            self._underline_the_loss("target")
        elif has_masks(self._state.corpus, self._state.plan.spec):
            self._underline_the_loss("input")

    @abstractmethod
    def _inputs(self) -> None: ...
    @abstractmethod
    def _targets(self) -> None: ...
    @abstractmethod
    def _positions(self) -> None: ...

    def _box(self, line: Line, columns: range) -> QRectF:
        return self._grid.box(self._window_index, line, columns)

    def _band(self, line: Line) -> QRectF:
        return self._grid.band(self._window_index, line)

    def _write(
        self, box: QRectF, choices: list[str], ink: str, align: Qt.AlignmentFlag = CENTRE
    ) -> float:
        """Writes the first choice that fits, and returns its width."""
        if text := self._text.fitting(choices, box.width()):
            self._text.write(self._painter, box, text, ink, align)
        return self._text.width(text)

    def _hatch(self, box: QRectF, choices: list[str]) -> None:
        lines = QBrush(colour(self._colours.outline), Qt.BrushStyle.BDiagPattern)
        self._painter.fillRect(box, lines)
        if text := self._text.fitting(choices, box.width()):
            clearing = QRectF(0, 0, min(self._text.width(text) + 8, box.width()), 14)
            clearing.moveCenter(box.center())
            paint_rounded(self._painter, clearing, colour(self._colours.surface))
            self._painter.setFont(self._text.font)
            self._write(box, [text], self._colours.muted)

    def _underline_the_loss(self, line: Line) -> None:
        band, (lefts, widths) = self._band(line), self._grid.extents(self._in_loss)
        band.setTop(band.bottom() - 2)
        fills = np.full_like(lefts, colour(self._colours.target).rgba())
        paint_bars(self._painter, band, Bars(lefts, widths, fills), self._on_screen)


class CellRow(_Row):
    def _cells(self, line: Line) -> list[QRectF]:
        band, columns = self._band(line), np.arange(self._grid.length)
        lefts, widths = (each.tolist() for each in self._grid.extents(Ranges(columns, columns + 1)))
        top, height = band.top(), band.height()
        return [QRectF(left, top, width, height) for left, width in zip(lefts, widths, strict=True)]

    def _tinted_parts(self) -> list[tuple[WindowSpan, QColor]]:
        fills = enumerate(self._fills.tolist())
        return [(self._parts[place], QColor.fromRgba(fill)) for place, fill in fills]

    def _labels(self, positions: range) -> list[str]:
        stream, tokenizer = self._state.plan.stream, self._state.corpus.tokenizer
        tokens = zip(positions, stream.read(positions).tolist(), strict=True)
        return [piece_label(stream, tokenizer, position, token_id) for position, token_id in tokens]

    def _inputs(self) -> None:
        cells = self._cells("input")
        for part, fill in self._tinted_parts():
            for column, label in zip(part.columns, self._labels(part.span.inputs), strict=True):
                self._chips.paint(cells[column], label, fill, self._colours.text)
        for column in self._padding:
            self._hatch(cells[column], ["pad"])

    def _targets(self) -> None:
        colours, cells = self._colours, self._cells("target")
        in_loss = list(map(range, *self._in_loss))
        for part, fill in self._tinted_parts():
            for column, label in zip(part.columns, self._labels(part.span.targets), strict=True):
                if any(column in each for each in in_loss):
                    self._chips.paint(cells[column], label, fill, colours.text)
                else:
                    grey = colour(colours.border)
                    self._chips.paint(cells[column], str(IGNORED), grey, colours.muted)
        for column in self._padding:
            self._hatch(cells[column], [str(IGNORED)])

    def _positions(self) -> None:
        cells = self._cells("position")
        self._painter.setFont(self._text.font)
        for columns in [*map(range, *self._parts.columns), self._padding]:
            ink = self._colours.faint if columns is self._padding else self._colours.muted
            for number, column in enumerate(columns):
                self._write(cells[column], [str(number)], ink)


class BarRow(_Row):
    """Only a bar that is wide enough for a label takes a step of its own."""

    def _paint_the_thin(self, band: QRectF, bars: Bars) -> list[int]:
        """Paints the bars on which no label or corner would show, and returns the others."""
        is_thin = bars.widths < _NARROWEST_LABELLED
        paint_bars(self._painter, band, bars.only(is_thin), self._on_screen)
        wide: list[int] = (~is_thin).nonzero()[0].tolist()
        return wide

    def _paint_bar(self, band: QRectF, bars: Bars, place: int, text: str, ink: str) -> QRectF:
        left, width, fill = bars.lefts.item(place), bars.widths.item(place), bars.fills.item(place)
        box, ratio = QRectF(left, band.top(), width, band.height()), self._chips.pixels_per_unit
        if self._chips.copies and width < _ROOM_FOR_WORDS:  # such bars come again and again
            picture = self._text.bar(width, band.height(), ratio, fill, text, ink)
            self._painter.drawPixmap(box.topLeft(), picture)
        else:
            paint_rounded(self._painter, box, QColor.fromRgba(fill))
            self._write(box, [text], ink)
        return box

    def _inputs(self) -> None:
        self._hatch_padding("input", "{:,} pad")
        parts, band, ink = self._parts, self._band("input"), self._colours.text
        bars = Bars(*self._grid.extents(parts.columns), self._fills)
        is_lone = len(parts) == 1 and bars.widths[0] < _ROOM_FOR_WORDS
        beside = self._clear_the_padding() if is_lone else None
        widths = bars.widths.tolist()
        lengths = (parts.columns.stops - parts.columns.starts).tolist()
        for place in self._paint_the_thin(band, bars):
            if beside:
                self._paint_bar(band, bars, place, "", ink)
            elif widths[place] < _NARROWEST_NAMED:
                length = self._text.fitting([f"{lengths[place]:,}"], widths[place])
                self._paint_bar(band, bars, place, length, ink)
            else:
                self._label(self._paint_bar(band, bars, place, "", ink), parts[place])
        if beside:
            self._label(beside, parts[0])

    def _clear_the_padding(self) -> QRectF | None:
        """Makes room beside a short document for its label, if the padding can spare it."""
        box = self._box("input", self._padding).adjusted(_INSET, 4, 0, -4)
        box.setWidth(min(box.width() / 2 - 50, 2.5 * _ROOM_FOR_WORDS))
        if box.width() < _ROOM_FOR_WORDS:
            return None
        paint_rounded(self._painter, box, colour(self._colours.surface))
        return box

    def _hatch_padding(self, line: Line, wording: str) -> None:
        if size := len(self._padding):
            self._hatch(self._box(line, self._padding), [wording.format(size), f"{size:,}"])

    def _label(self, box: QRectF, part: WindowSpan) -> None:
        """Writes the length, the document and its opening words, as far as there is room."""
        colours, length = self._colours, f"{part.span.length:,}"
        name, room = f"doc {part.document:,}", box.adjusted(_INSET, 0, -_INSET, 0)
        if self._text.width(name) + self._text.width(f"   {length}") > room.width():
            self._write(box, [name, length], colours.text)
            return
        is_wide = room.width() > _ROOM_FOR_WORDS * 1.8
        lengths = [counted(part.span.length, "token") if is_wide else length]
        room.setRight(room.right() - self._write(room, lengths, colours.muted, RIGHT) - _INSET)
        room.setLeft(room.left() + self._write(room, [name], colours.muted, LEFT) + 2 * _INSET)
        if room.width() > 2 * _NARROWEST_LABELLED:
            words = self._text.elided(span_opening(self._state, part.span), room.width() - 1)
            self._text.write(self._painter, room, words, colours.text, LEFT)

    def _targets(self) -> None:
        colours, parts, band = self._colours, self._parts, self._band("target")
        edges = np.sort(np.concatenate([[0], parts.columns.stops, *self._in_loss]))
        is_stretch = edges[:-1] < edges[1:]
        starts, stops = edges[:-1][is_stretch], edges[1:][is_stretch]
        begun, ended = (each.searchsorted(starts, "right") for each in self._in_loss)
        is_counted, tints = begun > ended, self._fills[parts.places_at(starts)]
        fills = np.where(is_counted, tints, colour(colours.border).rgba())
        bars = Bars(*self._grid.extents(Ranges(starts, stops)), fills)
        for place in self._paint_the_thin(band, bars):
            size = stops.item(place) - starts.item(place)
            if is_counted[place]:
                labels, ink = [counted(size, "target"), f"{size:,}"], colours.text
            else:
                labels, ink = [f"{IGNORED} × {size:,}", str(IGNORED)], colours.muted
            label = self._text.fitting(labels, bars.widths.item(place) - 2)
            self._paint_bar(band, bars, place, label, ink)
        self._hatch_padding("target", f"{IGNORED} × {{:,}}")

    def _positions(self) -> None:
        (starts, stops), fills, band = self._parts.columns, self._fills, self._band("position")
        if padding := self._padding:
            starts, stops = np.append(starts, padding.start), np.append(stops, padding.stop)
            fills = np.append(fills, theme.translucent(self._colours.border, 0.6).rgba())
        ramps = Bars(*self._grid.extents(Ranges(starts, stops)), fills)
        is_thin = ramps.widths < _NARROWEST_LABELLED
        is_thin[len(self._parts) :] = False  # the image has no translucent fills
        paint_ramps(self._painter, band, ramps.only(is_thin), self._on_screen)
        paint_ramps(self._painter, band, ramps.only(~is_thin), as_image=False)
        is_named, ink = ramps.widths >= 2 * _NARROWEST_LABELLED, self._colours.text
        lasts = (stops - starts - 1)[is_named].tolist()
        for (box, _), last in zip(ramps.only(is_named).boxes(band), lasts, strict=True):
            room = box.adjusted(2, 3, -3, 0)
            taken = self._write(room, [f"{last:,}"], ink, RIGHT)
            self._write(room.adjusted(0, 0, -taken - _INSET, 0), ["0"], ink, LEFT)
