"""The horizontal axis of the window diagram.

What matters about a window is where it starts and where it ends. So when the tokens do not all
fit, the axis keeps those near the edges of the windows and folds each stretch between them into
one narrow column. The diagram then reads the same at max_length 1,024 as at 4.
"""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import pairwise

from llmexplorer.core.sampling.windows import Windows

_WIDEST_COLUMN = 1.7


@dataclass(frozen=True)
class Axis:
    lanes: range  # the windows that are drawn
    columns: list[range]  # the positions in each column: one, or a folded stretch
    column_width: float

    def x_of(self, position: int) -> float:
        """Returns the left edge of the column that starts with this token, or the right end."""
        place = bisect_right(self.columns, position, key=lambda column: column.stop)
        return place * self.column_width

    def column_at(self, x: float) -> range | None:
        place = int(x // self.column_width)
        return self.columns[place] if 0 <= place < len(self.columns) else None


def lay_out(
    windows: Windows, current: int, most_lanes: int, width: float, narrowest: float
) -> Axis:
    room = max(5, int(width // narrowest))
    choices = [_around(current, count, windows) for count in range(max(1, most_lanes), 0, -1)]
    whole = [lanes for lanes in choices if len(_extent(windows, lanes)) <= room]
    if whole and len(whole[0]) >= min(3, len(choices[0])):
        lanes, extent = whole[0], _extent(windows, whole[0])
        stop = min(windows.end_token, extent.start + max(len(extent), int(room / 1.3)))
        columns = _folded(set(range(extent.start, stop)))
    else:
        fitting = (each for each in choices if len(_folded(_edges(windows, each, current))) <= room)
        lanes = next(fitting, choices[-1])
        columns = _widened(
            _edges(windows, lanes, current), _extent(windows, lanes), int(room / 1.3)
        )
    return Axis(lanes, columns, min(width / len(columns), narrowest * _WIDEST_COLUMN))


def _around(current: int, count: int, windows: Windows) -> range:
    first = max(0, min(current - (count - 1) // 2, windows.count - count))
    return range(first, min(first + count, windows.count))


def _extent(windows: Windows, lanes: range) -> range:
    return range(windows.start(lanes[0]), windows.spans(lanes[-1])[-1].targets.stop)


def _edges(windows: Windows, lanes: range, current: int) -> set[int]:
    """Returns the tokens that show the shift: a span's first is no target, its last no input."""
    edges = set()
    for lane in lanes:
        for span in windows.spans(lane):
            edges |= {span.start, span.targets[-1]}
            if lane == current:
                edges |= {span.targets[0], span.inputs[-1]}
    return edges


def _folded(shown: set[int]) -> list[range]:
    borders = sorted(shown | {position + 1 for position in shown})
    return [range(start, stop) for start, stop in pairwise(borders)]


def _widened(edges: set[int], extent: range, room: int) -> list[range]:
    """Unfold tokens beside the edges, evenly, for as long as there is room."""
    shown = set(edges)
    for distance in range(1, room):
        for offset in (distance, -distance):
            more = shown | {edge + offset for edge in edges if edge + offset in extent}
            if len(_folded(more)) > room:
                return _folded(shown)
            shown = more
    return _folded(shown)
