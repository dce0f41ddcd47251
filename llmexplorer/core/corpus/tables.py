"""The arrays of a corpus, in files that are mapped while they grow, or in memory."""

import io
from dataclasses import dataclass
from typing import Any, BinaryIO, Self

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Ids, Indices
from llmexplorer.core.base.leases import Lease

Sizes = dict[str, int]  # bytes in each table
TABLE_NAMES = ("tokens", "marks", "document_ends", "texts", "names")

# The columns of `marks`: how much text lies before a token.
MARK_TOKEN, MARK_BYTES, MARK_NEWLINES = range(3)
# The columns of `texts`: where each file or record starts, and where it came from.
TEXT_TOKEN, TEXT_NAME_START, TEXT_NAME_END, TEXT_RECORD, TEXT_LINE = range(5)


@dataclass(frozen=True, eq=False)
class Tables:
    tokens: Ids
    marks: Indices
    document_ends: Indices  # the index after each end-of-text token
    texts: Indices
    names: NDArray[np.uint8]
    lease: Lease | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process maps the same files instead of receiving a copy."""
        arrays = {name: getattr(self, name) for name in TABLE_NAMES}
        if self.lease is None:
            return Tables, tuple(arrays.values())
        sizes = {name: array.nbytes for name, array in arrays.items()}
        return map_tables, (self.lease, sizes, self.tokens.dtype)


def map_tables(lease: Lease, sizes: Sizes, dtype: np.dtype[Any]) -> Tables:
    data = {
        name: np.memmap(lease.folder / name, np.uint8, "r", shape=size)
        if size
        else np.empty(0, np.uint8)
        for name, size in sizes.items()
    }
    return _typed(data, dtype, lease)


def _typed(data: dict[str, NDArray[Any]], dtype: np.dtype[Any], lease: Lease | None) -> Tables:
    marks, ends, texts = (np.asarray(data[name]).view("<i8") for name in TABLE_NAMES[1:4])
    tokens = data["tokens"].view(dtype)
    return Tables(tokens, marks.reshape(-1, 3), ends, texts.reshape(-1, 5), data["names"], lease)


class TableWriter:
    """Appends to the tables in a leased folder, or without one, in memory."""

    def __init__(self, lease: Lease | None = None) -> None:
        self._streams: dict[str, BinaryIO] = {
            name: (lease.folder / name).open("wb") if lease else io.BytesIO()
            for name in TABLE_NAMES
        }
        self.sizes: Sizes = dict.fromkeys(TABLE_NAMES, 0)

    def append(self, name: str, array: NDArray[Any]) -> None:
        self._streams[name].write(array.reshape(-1).data)
        self._streams[name].flush()  # readers may map it as soon as they hear its size
        self.sizes[name] += array.nbytes

    def in_memory(self, dtype: np.dtype[Any]) -> Tables:
        data = {}
        for name, stream in self._streams.items():
            stream.seek(0)
            data[name] = np.frombuffer(stream.read(), np.uint8)
        return _typed(data, dtype, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for stream in self._streams.values():
            stream.close()
