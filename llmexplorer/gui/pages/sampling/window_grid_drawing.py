"""Draw windows that are cut by document: a row each, and the current one in full."""

from functools import cache
from itertools import count

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from llmexplorer.core.base.units import counted
from llmexplorer.core.plan.token_uses import Part, columns_in_loss, parts_of
from llmexplorer.core.sampling.batches import IGNORED
from llmexplorer.gui.pages.sampling.window_chips import CENTRE, LEFT, MARGIN, RIGHT
from llmexplorer.gui.pages.sampling.window_grid import FRAME, HEADER, Grid
from llmexplorer.gui.pages.sampling.window_grid_rows import BarRow, CellRow, Contents
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.window_marks import MASKED_TARGET_KEY
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.chips import colour
from llmexplorer.gui.widgets.picture import Key

_TICK_DISTANCE = 70  # the least between the column numbers over bars


def grid_legend(state: State) -> list[Key]:
    masked = [MASKED_TARGET_KEY] if state.plan.spec.loss == "answers" else []
    return [
        Key("one document (tints alternate)", lambda colours: colours.tints[0]),
        Key("target in the loss", lambda colours: colours.target, "bar"),
        *masked,
        Key(f"hatched: padding, with target {IGNORED}", lambda colours: colours.outline, "outline"),
        Key("the current window", lambda colours: colours.accent, "outline"),
    ]


class GridDrawing:
    def __init__(self, painter: QPainter, state: State, grid: Grid, on_screen: bool) -> None:
        self._painter, self._state, self._grid, self._on_screen = painter, state, grid, on_screen
        self._colours = theme.current()

    def draw(self) -> None:
        self._painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._column_numbers()
        for window_index in self._grid.windows:
            self._window(window_index)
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

    def _window(self, window_index: int) -> None:
        painter, state, grid = self._painter, self._state, self._grid
        parts = parts_of(state.corpus, state.plan, state.side, window_index)
        is_current, batches = window_index == grid.current, state.batches_of(state.side)
        is_dropped = batches is not None and batches.place_of(window_index) is None
        self._names(window_index, is_dropped, parts)
        in_loss = columns_in_loss(state.corpus, state.plan, parts)
        contents = Contents(window_index, parts, self._fills(parts, is_current), in_loss)
        painter.setOpacity(0.55 if is_dropped and not is_current else 1)
        row = CellRow if grid.shows_pieces else BarRow
        row(painter, state, grid, contents, self._on_screen).draw()
        painter.setOpacity(1)

    def _names(self, window_index: int, is_dropped: bool, parts: list[Part]) -> None:
        painter, grid, colours = self._painter, self._grid, self._colours
        for line in grid.lines_of(window_index):
            is_bold = line == "input" and window_index == grid.current
            font = theme.label_font(12, bold=is_bold)
            font.setStrikeOut(is_dropped and line == "input")
            painter.setFont(font)
            painter.setPen(colour(colours.text if is_bold else colours.muted))
            box = grid.box(window_index, line, range(grid.length))
            box.setLeft(MARGIN)
            painter.drawText(box, LEFT, f"window {window_index:,}" if line == "input" else line)
        if self._state.side.spec.method == "pack" and not grid.shows_pieces:
            tally = f"{counted(len(parts), 'doc')} · {grid.length - parts[-1].columns.stop:,} pad"
            box = grid.box(window_index, "input", range(grid.length))
            box = QRectF(grid.right + 2 * FRAME, box.top(), grid.right, box.height())
            painter.setFont(theme.label_font(10))
            painter.setPen(colour(colours.muted))
            painter.drawText(box, LEFT, tally)

    def _fills(self, parts: list[Part], is_current: bool) -> list[QColor]:
        """Returns each document's tint, or the next where its neighbour has the same."""
        tints, places = self._colours.tints, [-1]
        for part in parts:
            place = part.document % len(tints)
            places.append((place + 2) % len(tints) if place == places[-1] else place)
        return [(_deeper if is_current else colour)(tints[place]) for place in places[1:]]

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
