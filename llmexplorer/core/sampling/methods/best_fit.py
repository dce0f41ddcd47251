"""Best-fit decreasing: place the longest first, each into the fullest window that has room."""

from bisect import bisect_left, insort

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.work import Progress, Work

_Numbers = NDArray[np.int32]


def place_one_by_one(lengths: list[int], max_length: int) -> list[list[int]]:
    """Returns the items in each window. This loop is the whole idea, and ties go to the earlier.

    >>> place_one_by_one([2, 5, 3, 4], max_length=7)
    [[1, 0], [3, 2]]
    """
    windows: list[list[int]] = []
    rooms: list[int] = []
    for item in sorted(range(len(lengths)), key=lambda item: -lengths[item]):
        fitting = [window for window, room in enumerate(rooms) if room >= lengths[item]]
        if not fitting:
            fitting = [len(windows)]
            windows.append([])
            rooms.append(max_length)
        fullest = min(fitting, key=lambda window: rooms[window])
        windows[fullest].append(item)
        rooms[fullest] -= lengths[item]
    return windows


def place(runs: list[tuple[int, int]], max_length: int) -> Work[_Numbers]:
    """Returns each item's window, as the loop above does. `runs` has each length, from the longest
    down, with its number of items.

    A window that takes an item becomes the fullest with room for the next of that length, until
    it is full. So all items of one length can be dealt out at once, to windows in turn.
    """
    windows = np.empty(sum(count for _, count in runs), np.int32)
    shelves = _Shelves()
    opened, items = 0, range(0)
    for length, count in runs:
        items = range(items.stop, items.stop + count)
        while items:
            room = shelves.tightest_for(length) or max_length
            each = room // length
            wanted = -(-len(items) // each)
            if room == max_length:
                chosen = np.arange(opened, opened + wanted, dtype=np.int32)
                opened += wanted
            else:
                chosen = shelves.take(room, wanted)
            placed = min(len(items), len(chosen) * each)
            windows[items.start : items.start + placed] = chosen.repeat(min(each, placed))[:placed]
            items = items[placed:]
            filled, in_the_last = divmod(placed, each)
            shelves.put(room % length, chosen[:filled])
            shelves.put(room - in_the_last * length, chosen[filled:])
        yield Progress("Packing", items.stop, len(windows))
    return windows


class _Shelves:
    """The windows that are not full, by how much room they have."""

    def __init__(self) -> None:
        self._rooms: list[int] = []  # in order
        self._windows: dict[int, list[_Numbers]] = {}  # each array is in order

    def tightest_for(self, length: int) -> int | None:
        position = bisect_left(self._rooms, length)
        return self._rooms[position] if position < len(self._rooms) else None

    def put(self, room: int, windows: _Numbers) -> None:
        if room and len(windows):
            if room not in self._windows:
                insort(self._rooms, room)
            self._windows.setdefault(room, []).append(windows)

    def take(self, room: int, count: int) -> _Numbers:
        """Takes the earliest windows with this much room."""
        parts = self._windows[room]
        windows = parts[0] if len(parts) == 1 else np.sort(np.concatenate(parts))
        if count < len(windows):
            self._windows[room] = [windows[count:]]
        else:
            del self._windows[room], self._rooms[bisect_left(self._rooms, room)]
        return windows[:count]
