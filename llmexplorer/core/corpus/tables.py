"""The arrays of a corpus, in files that are mapped while they grow, or in memory."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Ids, Indices, Records
from llmexplorer.core.base.disk.leases import Lease

Sizes = dict[str, int]  # bytes in each table; an empty one is left out
Bytes = NDArray[np.uint8]

# A row of `marks`: how much text lies before a token.
MARK = np.dtype([(name, "<i8") for name in ("token", "bytes", "newlines")])
# A row of `texts`: where a file or record starts, and where it came from. Its name is in `names`.
TEXT = np.dtype([(name, "<i8") for name in ("token", "name_start", "name_end", "record", "line")])
# A row of `answers`: tokens that a template marks as an answer. A row of `masked` is alike.
ANSWER = np.dtype([("start", "<i8"), ("stop", "<i8")])
# A row of `turns`: its first token, header included; the tokens of what is said in it, without the
# template's wording; and who says it, as an index into `texts.ROLES`. It lasts until the next one.
TURN = np.dtype([(name, "<i8") for name in ("start", "said_start", "said_stop", "role")])
# A row of `pages`: a PDF, by where its name starts, and the line on which one of its pages starts.
PAGE = np.dtype([("name_start", "<i8"), ("line", "<i8")])

_MOST_MAPPED = 48  # each mapping holds a file open, and a corpus may have many columns


def _nothing(name: str) -> Bytes:
    return np.empty(0, np.uint8)


@dataclass(frozen=True, eq=False)
class Tables:
    tokens: Ids
    marks: Records
    # The index after each end-of-text token, except that a record is always one document.
    document_ends: Indices
    texts: Records
    names: Bytes
    answers: Records = field(default_factory=lambda: np.empty(0, ANSWER))
    # The assistant's turns that their record marks with a weight of 0: never targets.
    masked: Records = field(default_factory=lambda: np.empty(0, ANSWER))
    turns: Records = field(default_factory=lambda: np.empty(0, TURN))
    raw: Callable[[str], Bytes] = _nothing  # any table by name, such as a field's
    sizes: Sizes = field(default_factory=dict)
    lease: Lease | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process maps the same files instead of receiving a copy."""
        if self.lease:
            return map_tables, (self.lease, self.sizes, self.tokens.dtype)
        data = {name: self.raw(name).tobytes() for name in self.sizes}
        return tables_in_memory, (data, self.tokens.dtype)


def map_table(lease: Lease, sizes: Sizes, name: str) -> Bytes:
    if name not in sizes:  # an empty file cannot be mapped
        return _nothing(name)
    return np.memmap(lease.folder / name, np.uint8, "r", shape=sizes[name])


def map_tables(lease: Lease, sizes: Sizes, dtype: np.dtype[Any]) -> Tables:
    return _typed(lru_cache(_MOST_MAPPED)(partial(map_table, lease, sizes)), sizes, dtype, lease)


def tables_in_memory(data: dict[str, bytes], dtype: np.dtype[Any]) -> Tables:
    sizes = {name: len(table) for name, table in data.items()}
    return _typed(lambda name: np.frombuffer(data.get(name, b""), np.uint8), sizes, dtype, None)


def _typed(
    raw: Callable[[str], Bytes], sizes: Sizes, dtype: np.dtype[Any], lease: Lease | None
) -> Tables:
    return Tables(
        tokens=raw("tokens").view(dtype),
        marks=np.asarray(raw("marks")).view(MARK),
        document_ends=np.asarray(raw("document_ends")).view("<i8"),
        texts=np.asarray(raw("texts")).view(TEXT),
        names=raw("names"),
        answers=np.asarray(raw("answers")).view(ANSWER),
        masked=np.asarray(raw("masked")).view(ANSWER),
        turns=np.asarray(raw("turns")).view(TURN),
        raw=raw,
        sizes=sizes,
        lease=lease,
    )


class TableWriter:
    """Appends to the tables in a leased folder, or without one, in memory."""

    def __init__(self, lease: Lease | None = None) -> None:
        self._lease = lease
        self._waiting: dict[str, list[Bytes]] = {}
        self._sizes: Sizes = {}

    def size_of(self, name: str) -> int:
        return self._sizes.get(name, 0)

    def append(self, name: str, array: NDArray[Any]) -> None:
        if array.size:
            data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
            self._waiting.setdefault(name, []).append(data)
            self._sizes[name] = self.size_of(name) + len(data)

    def flush(self) -> Sizes:
        """Writes what is waiting, and returns the sizes up to which a reader may map the tables."""
        if self._lease:
            for name, arrays in self._waiting.items():
                with (self._lease.folder / name).open("ab") as file:
                    for array in arrays:
                        file.write(array.data)
            self._waiting.clear()
        return dict(self._sizes)

    def in_memory(self, dtype: np.dtype[Any]) -> Tables:
        data = {
            name: b"".join(array.data for array in arrays) for name, arrays in self._waiting.items()
        }
        return tables_in_memory(data, dtype)
