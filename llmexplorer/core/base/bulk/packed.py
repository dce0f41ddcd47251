"""Millions of short strings in one buffer: quick to pass between processes, and to search."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from llmexplorer.core.base.arrays import Indices

_SEARCH_BYTES = 1 << 20


class Packed(Sequence[bytes]):
    def __init__(self, items: Sequence[bytes]) -> None:
        self.data = b"".join(items)
        self.offsets = np.append(0, np.cumsum(np.fromiter(map(len, items), np.int64, len(items))))

    @classmethod
    def cut_at(cls, data: bytes, offsets: Indices) -> Self:
        """`offsets` are where each item starts, from 0 on, and then the length of `data`."""
        packed = cls.__new__(cls)
        packed.data, packed.offsets = data, offsets
        return packed

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: Any) -> Any:
        index = range(len(self))[index]  # counts a negative one from the end, and checks it
        return self.data[self.offsets[index] : self.offsets[index + 1]]

    def holding(self, needle: bytes) -> Iterator[int]:
        """Yields the items that hold exactly these bytes, and reads no further than is asked."""
        start = self.data.find(needle)
        while start >= 0:
            index = int(self.offsets.searchsorted(start, "right")) - 1
            end = int(self.offsets[index + 1])
            fits = start + len(needle) <= end
            if fits:
                yield index
            start = self.data.find(needle, end if fits else start + 1)

    def containing(self, text: str) -> Indices:
        """Returns the items that hold `text`. Letters from A to Z match in either case."""
        needle = text.encode("utf-8", "replace").lower()
        if not needle:
            return np.arange(len(self))
        found = np.zeros(len(self), np.bool_)
        for first in range(0, len(self.data), _SEARCH_BYTES):
            block = self.data[first : first + _SEARCH_BYTES + len(needle) - 1].lower()
            starts = occurrences(np.frombuffer(block, np.uint8), needle) + first
            items = self.offsets.searchsorted(starts, "right") - 1
            found[items[starts + len(needle) <= self.offsets[items + 1]]] = True
        return np.flatnonzero(found)


def occurrences(values: np.ndarray[Any, Any], sequence: Sequence[int]) -> Indices:
    """Returns every index at which `sequence` starts, overlapping ones too."""
    starts = np.flatnonzero(values[: max(0, len(values) - len(sequence) + 1)] == sequence[0])
    for offset in range(1, len(sequence)):
        starts = starts[values[starts + offset] == sequence[offset]]
    return starts
