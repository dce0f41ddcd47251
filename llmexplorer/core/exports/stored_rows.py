"""The rows of an export as they are read back: one `.pt` file, or the shards of one side."""

import hashlib
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Ids, Indices, blocks
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.exports.meta import Meta, is_as_sealed

POSITIONS = "stream_starts"


class StoredRows(ABC):
    """One `.pt` file of an export, memory-mapped."""

    def __init__(self, path: Path, content: dict[str, Any], meta: Meta) -> None:
        for key in ("first_token", "token_count", "first_batch", "rows"):
            if not isinstance(meta.get(key), int):
                raise ExplorerError(f"{path} is damaged: its meta lacks {key!r}.")
        self.path, self.meta = path, meta
        self.max_length: int = meta["max_length"]
        self._content = content
        self.starts: Indices = self._array("starts", ["int64"], (None,))

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def positions(self) -> Indices:
        """Each row's position in the documents that were exported, laid end to end."""
        return next(iter(self._stored_positions), self._corpus_starts)

    @property
    def _stored_positions(self) -> list[Indices]:
        """The tensor of positions, which is there only where a recipe has moved the tokens."""
        is_there = POSITIONS in self._content
        return [self._array(POSITIONS, ["int64"], (len(self),))] if is_there else []

    @property
    def _corpus_starts(self) -> Indices:
        """Each row's token index in the corpus."""
        return self.starts

    @property
    def whole_side(self) -> Ids | None:
        """Every token of its side, if this file holds those and all their batches."""
        return None

    @property
    @abstractmethod
    def arrays(self) -> list[NDArray[Any]]:
        """Every tensor, in the order of the checksum."""

    @abstractmethod
    def pairs(self, rows: Indices) -> tuple[Indices, Indices]:
        """Returns fresh int64 copies of the inputs and the targets."""

    @abstractmethod
    def _first_fault_in_ids(self) -> Work[str | None]: ...

    def first_fault(self) -> Work[str | None]:
        """Looks for a fault that can be pointed at, then at the checksum, which cannot point."""
        path, written = self.path, self.meta["rows"]
        if len(self) != written:
            return (
                f"{path} has the wrong shape: {len(self):,} rows, where {written:,} were written."
            )
        if fault := (yield from self._first_fault_in_ids()):
            return fault
        digest, done, total = hashlib.sha256(), 0, sum(array.size for array in self.arrays)
        for array in self.arrays:
            for block in flat_blocks(array):
                digest.update(block.data)
                done += len(block)
                yield Progress("Checking the checksum", done, total)
        if digest.hexdigest() != self.meta.get("checksum"):
            return f"{path}: its data does not match its checksum, so it has changed since writing."
        if not is_as_sealed(self.meta):
            return f"{path}: its meta has changed since it was written."
        return None

    def _array(self, key: str, dtypes: list[str], shape: tuple[int | None, ...]) -> NDArray[Any]:
        try:
            array: NDArray[Any] = self._content[key].numpy()
        except (KeyError, AttributeError, TypeError, RuntimeError):
            raise ExplorerError(f"{self.path} is damaged: it has no tensor {key!r}.") from None
        fits = array.ndim == len(shape) and all(
            wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
        )
        if not fits or array.dtype not in map(np.dtype, dtypes):
            wanted_shape = ", ".join("n" if size is None else str(size) for size in shape)
            raise ExplorerError(
                f"{self.path} is damaged: {key} is {array.dtype} of shape {array.shape}, "
                f"and should be {' or '.join(dtypes)} of shape ({wanted_shape})."
            )
        return array


def flat_blocks(array: Ids) -> Iterator[Ids]:
    width = array[0].size if len(array) else 1
    for rows in blocks(range(len(array)), width):
        yield np.ascontiguousarray(array[rows.start : rows.stop]).reshape(-1)


class StoredSide:
    """The training or the validation rows of an export, as if they were in one file."""

    def __init__(self, files: list[StoredRows], meta: Meta | None = None) -> None:
        self.files = files
        self.meta = meta or files[0].meta
        self._ends = list(accumulate(map(len, files)))

    def __len__(self) -> int:
        return self._ends[-1]

    def pairs(self, rows: Indices) -> tuple[Indices, Indices]:
        """Returns the inputs and targets of these rows, as fresh int64 copies."""
        first = bisect_right(self._ends, rows.min())
        if rows.max() < self._ends[first]:
            return self.files[first].pairs(rows - (self._ends[first] - len(self.files[first])))
        inputs, targets = np.empty((2, len(rows), self.meta["max_length"]), np.int64)
        homes = np.searchsorted(self._ends, rows, "right")
        for home in np.unique(homes):
            inputs[homes == home], targets[homes == home] = self.pairs(rows[homes == home])
        return inputs, targets
