"""Draw windows that are cut by document: a row each, and the current one in full."""

from collections.abc import Callable, Hashable
from functools import cache, partial
from itertools import count
from weakref import ref

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.units import counted
from llmexplorer.core.plan.rows import has_masks
from llmexplorer.core.plan.token_uses import WindowSpans, columns_in_loss, parts_of_each
from llmexplorer.core.sampling.batches import IGNORED
from llmexplorer.gui.pages.sampling.diagram.chips import CENTRE, LEFT, MARGIN, RIGHT, labels_in
from llmexplorer.gui.pages.sampling.diagram.grid import FRAME, HEADER, Grid
from llmexplorer.gui.pages.sampling.diagram.grid_rows import BarRow, CellRow, RowContents
from llmexplorer.gui.pages.sampling.diagram.padding import padded_width
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.marks.window_marks import MASKED_TARGET_KEY
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.painting.chips import blank_picture, colour
from llmexplorer.gui.widgets.painting.picture import Key

_TICK_DISTANCE = 70  # the least between the column numbers over bars
_LONGEST_TALLY = 130


def grid_legend(state: State) -> list[Key]:
    masked = [MASKED_TARGET_KEY] if has_masks(state.corpus, state.plan.spec) else []
    return [
        Key("one document (tints alternate)", lambda colours: colours.tints[0]),
        Key("target in the loss", lambda colours: colours.target, "bar"),
        *masked,
        Key(f"hatched: padding, with target {IGNORED}", lambda colours: colours.outline, "outline"),
        Key("the current window", lambda colours: colours.accent, "outline"),
    ]


class RowPictures:
    """The last frame's rows. A step, a selection or another batch size leaves most as they are."""

    def __init__(self) -> None:
        self._earlier: dict[Hashable, QPixmap] = {}
        self._current: dict[Hashable, QPixmap] = {}

    def begin_frame(self) -> None:
        self._earlier, self._current = self._current, {}

    def paint(
        self, painter: QPainter, box: QRectF, look: Hashable, draw: Callable[[QPainter], None]
    ) -> None:
        ratio = painter.deviceTransform().m11()
        key = look, ratio, box.width(), box.height()
        picture = self._earlier.get(key)
        if picture is None:
            picture = blank_picture(box.width(), box.height(), ratio, theme.current().surface)
            with QPainter(picture) as own:
                own.setRenderHint(QPainter.RenderHint.Antialiasing)
                own.translate(-box.topLeft())
                draw(own)
        self._current[key] = picture
        corner = QPointF(round(box.left() * ratio), round(box.top() * ratio))  # or it would blur
        painter.drawPixmap(corner / ratio, picture)


class GridDrawing:
    """With `pictures` it draws for the screen, and without them in shapes and text alone."""

    def __init__(
        self, painter: QPainter, state: State, grid: Grid, pictures: RowPictures | None
    ) -> None:
        self._painter, self._state, self._grid, self._pictures = painter, state, grid, pictures
        self._colours = theme.current()

    def draw(self) -> None:
        state, windows = self._state, self._grid.windows
        self._painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._column_numbers()
        if self._pictures:
            self._pictures.begin_frame()
        all_parts = parts_of_each(state.corpus, state.plan, state.side, windows)
        for window_index, parts in zip(windows, all_parts, strict=True):
            self._window(window_index, parts)
        self._outline_the_selection(all_parts)
        self._frame()

    def _column_numbers(self) -> None:
        painter, grid = self._painter, self._grid
        painter.setFont(theme.label_font(10))
        painter.setPen(colour(self._colours.muted))
        if grid.shows_pieces:
            for column in range(grid.length):
                box = QRectF(grid.x_of(column), 2, grid.cell_width - 2, HEADER - 4)
                painter.drawText(box, CENTRE, str(column))
            return
        step = next(2**each for each in count() if 2**each * grid.cell_width >= _TICK_DISTANCE)
        for column in range(0, grid.length, step):
            x = round(grid.x_of(column))
            if x < grid.right - 0.9 * _TICK_DISTANCE:
                painter.fillRect(QRectF(x, 7, 1, HEADER - 10), colour(self._colours.outline))
                painter.drawText(QPointF(x + 4, HEADER - 7), f"{column:,}")
        painter.drawText(QRectF(0, 2, grid.right - 2, HEADER - 4), RIGHT, f"{grid.length - 1:,}")

    def _window(self, window_index: int, parts: WindowSpans) -> None:
        state, grid = self._state, self._grid
        batches = state.batches_of(state.side)
        is_dropped = batches is not None and batches.place_of(window_index) is None
        draw = partial(self._row, window_index, parts, is_dropped)
        if not self._pictures:
            draw(self._painter)
            return
        lines, spec = grid.lines_of(window_index), state.plan.spec
        box = grid.band(window_index, lines[0]) | grid.band(window_index, lines[-1])
        box.setLeft(0)
        box.setRight(round(grid.right) + (2 * FRAME + _LONGEST_TALLY if self._has_tally else 2))
        # The reference is weak, so that a hidden diagram keeps no old plan's tables in memory.
        text = ref(state.plan.stream), parts.starts.tobytes(), parts.columns.stops.tobytes()
        layout = grid.length, grid.left, grid.cell_width, self._colours.surface
        width = padded_width(state, window_index, parts)
        look = text, layout, window_index, is_dropped, spec.loss, spec.method, width
        self._pictures.paint(self._painter, box, look, draw)

    def _row(
        self, window_index: int, parts: WindowSpans, is_dropped: bool, painter: QPainter
    ) -> None:
        state, grid, is_current = self._state, self._grid, window_index == self._grid.current
        self._names(painter, window_index, is_dropped, parts)
        in_loss = columns_in_loss(state.corpus, state.plan, parts)
        width = padded_width(state, window_index, parts)
        contents = RowContents(window_index, parts, self._fills(parts, is_current), in_loss, width)
        painter.setOpacity(0.55 if is_dropped and not is_current else 1)
        row = CellRow if grid.shows_pieces else BarRow
        row(painter, state, grid, contents, self._pictures is not None).draw()
        painter.setOpacity(1)

    @property
    def _has_tally(self) -> bool:
        return self._state.plan.spec.method == "pack" and not self._grid.shows_pieces

    def _names(
        self, painter: QPainter, window_index: int, is_dropped: bool, parts: WindowSpans
    ) -> None:
        grid, colours = self._grid, self._colours
        for line in grid.lines_of(window_index):
            is_bold = line == "input" and window_index == grid.current
            font = theme.label_font(12, bold=is_bold)
            font.setStrikeOut(is_dropped and line == "input")
            painter.setFont(font)
            box = grid.band(window_index, line)
            box.setLeft(MARGIN)
            name = f"window {window_index:,}" if line == "input" else line
            ink = colours.text if is_bold else colours.muted
            labels_in(font).write(painter, box, name, ink, LEFT)
        if self._has_tally:
            tally = f"{counted(len(parts), 'doc')} · {grid.length - parts.used:,} pad"
            box = grid.band(window_index, "input")
            box.moveLeft(grid.right + 2 * FRAME)
            painter.setFont(font := theme.label_font(10))
            labels_in(font).write(painter, box, tally, colours.muted, LEFT)

    def _fills(self, parts: WindowSpans, is_current: bool) -> Indices:
        """Returns each document's tint, or another where its neighbour has the same."""
        tints = self._colours.tints
        places = (parts.documents % len(tints)).tolist()
        for index in range(1, len(places)):
            if places[index] == places[index - 1]:
                places[index] = (places[index] + 2) % len(tints)
        palette = [(_deeper if is_current else colour)(each).rgba() for each in tints]
        fills: Indices = np.array(palette).take(places)
        return fills

    def _outline_the_selection(self, all_parts: list[WindowSpans]) -> None:
        state, grid, painter = self._state, self._grid, self._painter
        painter.setPen(QPen(colour(self._colours.text), 1.4))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for position in state.selected_positions:
            for window_index, parts in zip(grid.windows, all_parts, strict=True):
                for shift, line in enumerate(grid.lines_of(window_index)[:2]):  # input, target
                    first = position - shift
                    for columns in parts.columns_of(range(first, first + len(state.selection))):
                        painter.drawRoundedRect(grid.box(window_index, line, columns), 3, 3)

    def _frame(self) -> None:
        grid = self._grid
        corner = QPointF(MARGIN - FRAME - 0.5, grid.top_of(grid.current) - FRAME + 0.5)
        bottom = grid.top_of(grid.current, "position") + grid.pitch + 0.5
        self._painter.setPen(QPen(colour(self._colours.accent), 1.2))
        self._painter.setBrush(Qt.BrushStyle.NoBrush)
        self._painter.drawRoundedRect(QRectF(corner, QPointF(grid.right + 2.5, bottom)), 7, 7)


@cache
def _deeper(tint: str) -> QColor:
    base = QColor(tint)
    lightness = base.lightnessF() + (-0.1 if base.lightnessF() > 0.5 else 0.08)
    return QColor.fromHslF(base.hslHueF(), base.hslSaturationF(), lightness)
