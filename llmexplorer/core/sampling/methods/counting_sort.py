"""A stable sort of many small numbers, a block at a time.

`np.argsort` over ten million documents outgrows the processor's cache, takes 160 MB, and cannot be
cancelled. Once it is known how often each key occurs, every block can be put in its place alone.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Indices, pieces_of

_Keys = NDArray[np.integer]
_AT_ONCE = 1 << 16


def count_each(keys: _Keys) -> Indices:
    """Returns how often each number occurs. Unlike `np.bincount`, it copies no keys."""
    counts = np.zeros(int(keys.max(initial=0)) + 1, np.int64)
    for block in pieces_of(range(len(keys)), _AT_ONCE):
        np.add.at(counts, keys[block.start : block.stop].astype(np.int64), 1)
    return counts


def sorted_places(keys: _Keys, next_places: Indices) -> Iterator[tuple[Indices, Indices]]:
    """Yields indices of `keys`, with their places after the sort.

    `next_places[key]` is where that key's run starts. It moves on, and ends where the run ends.
    """
    for block in pieces_of(range(len(keys)), _AT_ONCE):
        some = keys[block.start : block.stop]
        order = np.argsort(some, kind="stable")
        some = some.take(order)
        starts = np.flatnonzero(np.append(True, some[1:] != some[:-1]))
        distinct, counts = some.take(starts).astype(np.int64), np.diff(starts, append=len(some))
        firsts = next_places.take(distinct)
        next_places[distinct] = firsts + counts
        yield order + block.start, np.repeat(firsts - starts, counts) + np.arange(len(some))
