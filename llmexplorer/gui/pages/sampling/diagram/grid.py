"""Where the rows and cells of windows lie when they are cut by document, in the diagram's units."""

from typing import Literal, NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.sampling.windows import Ranges

Line = Literal["input", "target", "position"]

HEADER, FRAME = 22, 5  # above the rows, and around the current window
_PITCH, _LOWEST_PITCH, _HIGHEST_PITCH, _GAP = 27, 22, 36, 3
_NARROWEST_CELL, _WIDEST_CELL = 28, 120
_LINES: tuple[Line, ...] = ("input", "target", "position")
_TALLY = 104  # right of packed bars, for their number and the size of the padding


class Spot(NamedTuple):
    window_index: int
    line: Line
    column: int | None  # None beside the cells


class Grid(NamedTuple):
    windows: range  # those that are drawn
    current: int
    length: int  # in cells
    left: float
    cell_width: float
    pitch: int  # from one line to the next

    @property
    def shows_pieces(self) -> bool:
        """Returns whether a cell has room for its token. If not, each span is one bar."""
        return self.cell_width >= _NARROWEST_CELL

    @property
    def right(self) -> float:
        return self.x_of(self.length)

    @property
    def height(self) -> int:
        return HEADER + (len(self.windows) + 2) * self.pitch + 3 * FRAME

    def x_of(self, column: int) -> float:
        return self.left + column * self.cell_width

    def lines_of(self, window_index: int) -> tuple[Line, ...]:
        return _LINES if window_index == self.current else _LINES[:1]

    def top_of(self, window_index: int, line: Line = "input") -> int:
        top = HEADER + (window_index - self.windows.start + _LINES.index(line)) * self.pitch
        if window_index > self.current:
            return top + 2 * (self.pitch + FRAME)
        return top + FRAME if window_index == self.current else top

    def box(self, window_index: int, line: Line, columns: range) -> QRectF:
        """Returns the box of some cells. It is never too thin to be seen."""
        left, right = round(self.x_of(columns.start)), round(self.x_of(columns.stop))
        gap = 2 if right - left > 8 else 1
        top = self.top_of(window_index, line)
        return QRectF(left, top, max(1, right - left - gap), self.pitch - _GAP)

    def extents(self, columns: Ranges) -> tuple[Indices, Indices]:
        """Returns the left edge and the width that `box` gives each of these."""
        lefts, rights = (
            np.rint(self.left + each * self.cell_width).astype(int) for each in columns
        )
        return lefts, np.maximum(1, rights - lefts - 1 - (rights - lefts > 8))

    def band(self, window_index: int, line: Line) -> QRectF:
        """Returns the box of a whole line."""
        return self.box(window_index, line, range(self.length))

    def spot_at(self, point: QPointF) -> Spot | None:
        column = int((point.x() - self.left) // self.cell_width)
        for window_index in self.windows:
            for line in self.lines_of(window_index):
                if 0 <= point.y() - self.top_of(window_index, line) < self.pitch:
                    return Spot(window_index, line, column if 0 <= column < self.length else None)
        return None


def lay_out_grid(count: int, current: int, length: int, is_packed: bool, room: QRectF) -> Grid:
    """Returns as many of `count` windows as fit around the current one."""
    height = room.height() - HEADER - 3 * FRAME
    shown = max(1, min(count, round(height / _PITCH) - 2))
    first = max(0, min(current - (shown - 1) // 2, count - shown))
    pitch = max(_LOWEST_PITCH, min(int(height / (shown + 2)), _HIGHEST_PITCH))
    cell_width = min(room.width() / length, _WIDEST_CELL)
    if is_packed and cell_width < _NARROWEST_CELL:
        cell_width = max(50, room.width() - _TALLY) / length
    return Grid(range(first, first + shown), current, length, room.left(), cell_width, pitch)
