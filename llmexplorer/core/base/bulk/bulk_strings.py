"""Work on millions of packed strings at once, with no Python object for each.

Arrow does it, and lets other threads run meanwhile. It is imported on first use, which keeps it off
the app's main thread. Arrays go in and out as buffers: Arrow's own conversions import pandas.
"""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Ids, Indices
from llmexplorer.core.base.bulk.packed import Packed

Integer = TypeVar("Integer", np.int32, np.int64)


def joined(parts: Sequence[Packed]) -> Packed:
    starts = np.cumsum([0, *(len(part.data) for part in parts)])
    ends = (part.offsets[1:] + start for part, start in zip(parts, starts, strict=False))
    return Packed.cut_at(b"".join(part.data for part in parts), np.concatenate([[0], *ends]))


def taken(strings: Packed, rows: Indices) -> Packed:
    import pyarrow

    buffers = [None, pyarrow.py_buffer(np.ascontiguousarray(rows, np.int64))]
    indices = pyarrow.Array.from_buffers(pyarrow.int64(), len(rows), buffers)
    return _packed(_arrow(strings).take(indices))


def numbered(groups: Sequence[Packed]) -> tuple[Packed, list[Ids]]:
    """Returns the distinct strings in the order of their first places, and each group's rows."""
    import pyarrow

    filled = [_arrow(group) for group in groups if group]
    if not filled:
        return Packed([]), [np.empty(0, np.int32) for _ in groups]
    encoded = pyarrow.chunked_array(filled).dictionary_encode().chunks
    rows = (_numbers(chunk.indices, np.int32) for chunk in encoded)
    distinct = _packed(encoded[-1].dictionary)
    return distinct, [next(rows) if group else np.empty(0, np.int32) for group in groups]


def sorting_order(strings: Packed) -> Indices:
    """Returns the rows by their bytes, so UTF-8 by code point. Equals keep their order."""
    return _numbers(_compute().sort_indices(_arrow(strings)), np.int64)


def rows_unlike(strings: Packed, pattern: str) -> Indices:
    """Returns the rows that this RE2 pattern does not match whole."""
    compute = _compute()
    matches = compute.match_substring_regex(_arrow(strings), rf"\A(?:{pattern})\z")
    return _numbers(compute.indices_nonzero(compute.invert(matches)), np.int64)


def without_leading_spaces(strings: Packed) -> Packed:
    """The strings must be UTF-8."""
    return _packed(_compute().ascii_ltrim(_arrow(strings).view("large_string"), " "))


def decoded(strings: Packed) -> list[str]:
    """The strings must be UTF-8."""
    texts: list[str] = _arrow(strings).view("large_string").to_pylist()
    return texts


def _compute() -> Any:
    import pyarrow.compute

    return pyarrow.compute


def _arrow(strings: Packed) -> Any:
    import pyarrow

    buffers = [None, pyarrow.py_buffer(strings.offsets), pyarrow.py_buffer(strings.data)]
    return pyarrow.Array.from_buffers(pyarrow.large_binary(), len(strings), buffers)


def _packed(array: Any) -> Packed:
    if not len(array):
        return Packed([])
    _, offsets, data = array.buffers()
    offsets = np.frombuffer(offsets, np.int64, len(array) + 1).copy()
    return Packed.cut_at(data[: offsets[-1]].to_pybytes(), offsets)


def _numbers(array: Any, dtype: type[Integer]) -> NDArray[Integer]:
    return np.frombuffer(array.buffers()[1] or b"", dtype, len(array))
