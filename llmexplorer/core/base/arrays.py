"""The types of our arrays, and how to go through a long one in bounded memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.integer[Any]]
Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]
Records = NDArray[np.void]  # rows with named fields: `rows["start"]` is a column

BLOCK_VALUES = 1 << 19  # 4 MB of int64: the most that a writer or a checker holds at once


def pieces_of(whole: range, size: int) -> Iterator[range]:
    """Cuts a range into pieces of `size`; the last may be shorter."""
    return (whole[first : first + size] for first in range(0, len(whole), size))


def blocks(rows: range, values_each: int = 1) -> Iterator[range]:
    """Cuts rows of `values_each` values into blocks that are small enough to hold."""
    return pieces_of(rows, max(1, BLOCK_VALUES // values_each))


def token_blocks(tokens: Ids, span: range) -> Iterator[Ids]:
    return (tokens[block.start : block.stop] for block in blocks(span))


def records(**columns: Indices) -> Records:
    """Returns the columns as rows with named fields: `records(start=starts, stop=stops)`."""
    rows = np.empty(len(next(iter(columns.values()))), [(name, np.int64) for name in columns])
    for name, column in columns.items():
        rows[name] = column
    return rows
