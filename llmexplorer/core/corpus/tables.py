"""The arrays of a corpus, in files that are mapped while they grow, or in memory."""

import io
from dataclasses import dataclass
from typing import Any, BinaryIO, Self

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Ids, Indices, Records
from llmexplorer.core.base.leases import Lease

Sizes = dict[str, int]  # bytes in each table
TABLE_NAMES = ("tokens", "marks", "document_ends", "texts", "names")

# A row of `marks`: how much text lies before a token.
MARK = np.dtype([(name, "<i8") for name in ("token", "bytes", "newlines")])
# A row of `texts`: where a file or record starts, and where it came from. Its name is in `names`.
TEXT = np.dtype([(name, "<i8") for name in ("token", "name_start", "name_end", "record", "line")])


@dataclass(frozen=True, eq=False)
class Tables:
    tokens: Ids
    marks: Records
    document_ends: Indices  # the index after each end-of-text token
    texts: Records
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
    data: dict[str, NDArray[np.uint8]] = {}
    for name, size in sizes.items():
        if size:
            data[name] = np.memmap(lease.folder / name, np.uint8, "r", shape=size)
        else:  # an empty file cannot be mapped
            data[name] = np.empty(0, np.uint8)
    return _typed(data, dtype, lease)


def _typed(data: dict[str, NDArray[Any]], dtype: np.dtype[Any], lease: Lease | None) -> Tables:
    return Tables(
        tokens=data["tokens"].view(dtype),
        marks=np.asarray(data["marks"]).view(MARK),
        document_ends=np.asarray(data["document_ends"]).view("<i8"),
        texts=np.asarray(data["texts"]).view(TEXT),
        names=data["names"],
        lease=lease,
    )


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
