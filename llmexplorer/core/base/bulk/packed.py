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
        """Returns the items that hold `text`, in any case."""
        needle = text.encode("utf-8", "replace").lower()
        if not needle:
            return np.arange(len(self))
        letters = [_spellings(character) for character in text]
        found = np.zeros(len(self), np.bool_)
        for first in range(0, len(self.data), _SEARCH_BYTES):
            block = self.data[first : first + _SEARCH_BYTES + len(needle) - 1].lower()
            starts = _spelled(np.frombuffer(block, np.uint8), letters, len(needle)) + first
            items = self.offsets.searchsorted(starts, "right") - 1
            found[items[starts + len(needle) <= self.offsets[items + 1]]] = True
        return np.flatnonzero(found)


def _spellings(character: str) -> set[bytes]:
    """Returns its cases that take as many bytes, with A to Z in lower case."""
    own = character.encode("utf-8", "replace")
    upper = character.upper()
    cases = {character.lower(), upper, upper.lower(), character.casefold()}
    cases |= {"ς"} if upper == "Σ" else set()  # its form at the end of a word
    spellings = [each.encode("utf-8", "replace") for each in cases if len(each) == 1]
    return {each.lower() for each in (own, *spellings) if len(each) == len(own)}


def _spelled(data: np.ndarray[Any, Any], letters: list[set[bytes]], size: int) -> Indices:
    """Returns every index from which a spelling of each letter follows, `size` bytes in all."""
    heads = data[: max(0, len(data) - size + 1)]
    starts = np.flatnonzero(np.logical_or.reduce([heads == each[0] for each in letters[0]]))
    offset = 0
    for spellings in letters:
        fits = np.zeros(len(starts), np.bool_)
        for spelling in spellings:
            same = [data[starts + at] == byte for at, byte in enumerate(spelling, offset)]
            fits |= np.logical_and.reduce(same)
        starts, offset = starts[fits], offset + len(spelling)
    return starts


def occurrences(values: np.ndarray[Any, Any], sequence: Sequence[int]) -> Indices:
    """Returns every index at which `sequence` starts, overlapping ones too."""
    starts = np.flatnonzero(values[: max(0, len(values) - len(sequence) + 1)] == sequence[0])
    for offset in range(1, len(sequence)):
        starts = starts[values[starts + offset] == sequence[offset]]
    return starts
