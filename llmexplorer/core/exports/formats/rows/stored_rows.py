"""The rows of an export as they are read back: one `.pt` file, or the shards of one side."""

import hashlib
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Ids, Indices, blocks
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.exports.formats.rows.side_record import (
    FIRST_SPANS,
    SPANS,
    SpanTable,
    misshapen_row,
)
from llmexplorer.core.exports.layout import origin_table
from llmexplorer.core.exports.layout.meta import Meta, has_masks, is_as_sealed, spec_of
from llmexplorer.core.sampling.batches import position_ids
from llmexplorer.core.sampling.streams.runs import counting
from llmexplorer.core.sampling.windows import Spans

POSITIONS = "stream_starts"
_ROWS_WORTH_A_CALL = 16  # fewer from one file are quicker to copy one by one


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
        self.spec, self.has_masks = spec_of(meta), has_masks(meta)
        self._span_table: SpanTable | None = None  # sliding windows need none
        if self.spec.by_document:
            lines = self._array(SPANS, ["int64"], (None, 2))
            firsts = self._array(FIRST_SPANS, ["int64"], (len(self) + 1,))
            if (row := misshapen_row(lines, firsts, self.max_length)) is not None:
                raise ExplorerError(f"{path} is damaged: the spans of row {row} make no window.")
            self._span_table = SpanTable(lines, firsts)

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def origins(self) -> origin_table.Stored | None:
        """Where its documents came from, if this file says. It raises if that is damaged."""
        if origin_table.KEY not in self._content:
            return None
        data = self._array(origin_table.KEY, ["uint8"], (None,))
        return origin_table.from_tensor(data, self.meta, self.path)

    def spans(self, rows: Indices) -> Spans:
        """Returns the spans of these rows, in positions of the exported stream."""
        if not self._span_table:
            lengths = np.full(len(rows), self.max_length)
            return Spans(np.arange(len(rows)), self.positions[rows], lengths)
        lines, firsts = self._span_table
        homes = np.repeat(np.arange(len(rows)), firsts[rows + 1] - firsts[rows])
        return Spans(homes, *lines[self._span_numbers(rows)].T)

    def _span_numbers(self, rows: Indices) -> Indices:
        if not self._span_table:
            return rows
        firsts = self._span_table.firsts
        return counting(firsts[rows], firsts[rows + 1] - firsts[rows])

    @property
    def span_count(self) -> int:
        return len(self._span_table.lines) if self._span_table else len(self)

    def row_ids(self, row: int) -> Indices:
        """Returns a row's spans end to end, each with the token after it."""
        return self.span_ids(self._span_numbers(np.array([row])))

    def position_ids(self, rows: Indices) -> Indices:
        """Returns fresh int64 rows that count from 0 in each span, and in the padding."""
        return position_ids(self.spans(rows), self.max_length)

    def row_position_ids(self, row: int) -> Indices:
        """Returns one row of `position_ids`."""
        counted, column = np.arange(self.max_length), 0
        for length in self._span_lengths(row):
            column += length
            counted[column:] -= length
        return counted

    def _span_lengths(self, row: int) -> list[int]:
        if not self._span_table:
            return [self.max_length]
        lines, firsts = self._span_table
        lengths: list[int] = lines[firsts.item(row) : firsts.item(row + 1), 1].tolist()
        return lengths

    @cached_property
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

    @classmethod
    @abstractmethod
    def scattered_pairs(cls, places: Sequence[tuple[Self, int]]) -> tuple[Indices, Indices]:
        """Returns the `pairs` of a few rows, each given with its own file of one export."""

    @abstractmethod
    def span_ids(self, numbers: Indices) -> Indices:
        """Returns the file's spans of these numbers end to end, each with the token after it."""

    def _first_fault_in_spans(self) -> Work[str | None]:
        first = self.meta["first_token"]
        for rows in blocks(range(len(self) if self._span_table else 0), self.max_length):
            spans = self.spans(np.arange(rows.start, rows.stop))
            ends = spans.starts + spans.lengths
            is_wrong = spans.first_starts != self.positions[rows.start : rows.stop]
            is_outside = (spans.starts < first) | (ends >= first + self.meta["token_count"])
            is_wrong[spans.rows[is_outside]] = True
            if is_wrong.any():
                return f"{self.path}: a span of row {rows[np.argmax(is_wrong)]} has moved."
            yield Progress("Checking the spans", rows.stop, len(self))
        return None

    @abstractmethod
    def _first_fault_in_ids(self) -> Work[str | None]: ...

    def first_fault(self) -> Work[str | None]:
        """Looks for a fault that can be pointed at, then at the checksum, which cannot point."""
        path, written = self.path, self.meta["rows"]
        if len(self) != written:
            return (
                f"{path} has the wrong shape: {len(self):,} rows, where {written:,} were written."
            )
        if fault := (yield from self._first_fault_in_spans()):
            return fault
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
        try:
            _ = self.origins
        except ExplorerError as error:
            return error.problem.message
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
        self._firsts = [0, *accumulate(map(len, files))]  # each file's first row, and the end

    def __len__(self) -> int:
        return self._firsts[-1]

    def _by_file(self, rows: Indices) -> Iterator[tuple[StoredRows, Indices, Indices]]:
        """Yields each file with some of these rows, their places in `rows`, and those in it."""
        homes = np.searchsorted(self._firsts, rows, "right") - 1
        for home in np.unique(homes):
            file, places = self.files[home], np.flatnonzero(homes == home)
            yield file, places, rows[places] - self._firsts[home]

    def spans(self, rows: Indices) -> Spans:
        """Returns the spans of these rows, in positions of the exported stream."""
        parts = [np.empty((3, 0), np.int64)]
        for file, places, own_rows in self._by_file(rows):
            spans = file.spans(own_rows)
            parts.append(np.array([places[spans.rows], spans.starts, spans.lengths]))
        joined = np.concatenate(parts, axis=1)
        return Spans(*joined[:, np.argsort(joined[0], kind="stable")])

    def span_ids(self, rows: Indices) -> Indices:
        """Returns the spans of these rows end to end, each with the token after it."""
        return np.concatenate([file.row_ids(row) for file, row in self._one_by_one(rows)])

    def _one_by_one(self, rows: Indices) -> list[tuple[StoredRows, int]]:
        """Returns each row's file, and its number there."""
        files, firsts, found = self.files, self._firsts, []
        for row in rows.tolist():
            home = bisect_right(firsts, row) - 1
            found.append((files[home], row - firsts[home]))
        return found

    def _home_of_all(self, rows: Indices) -> int | None:
        """Returns the number of the file that has all of these rows, if one does."""
        if len(self.files) == 1:
            return 0
        listed = rows.tolist()
        home = bisect_right(self._firsts, min(listed)) - 1
        return home if max(listed) < self._firsts[home + 1] else None

    def _are_few(self, rows: Indices, home: int | None) -> bool:
        """Tells whether a file has only a few of them, as when a batch is drawn from all shards."""
        return len(rows) < _ROWS_WORTH_A_CALL * (len(self.files) if home is None else 1)

    def position_ids(self, rows: Indices) -> Indices:
        """Returns fresh int64 rows that count from 0 in each span, and in the padding."""
        if self._are_few(rows, self._home_of_all(rows)):
            return np.array([file.row_position_ids(row) for file, row in self._one_by_one(rows)])
        found = np.empty((len(rows), self.meta["max_length"]), np.int64)
        for file, places, own_rows in self._by_file(rows):
            found[places] = file.position_ids(own_rows)
        return found

    def pairs(self, rows: Indices) -> tuple[Indices, Indices]:
        """Returns the inputs and targets of one or more rows, as fresh int64 copies."""
        home = self._home_of_all(rows)
        if self._are_few(rows, home):
            return self.files[0].scattered_pairs(self._one_by_one(rows))
        if home is not None:
            return self.files[home].pairs(rows - self._firsts[home])
        inputs, targets = np.empty((2, len(rows), self.meta["max_length"]), np.int64)
        for file, places, own_rows in self._by_file(rows):
            inputs[places], targets[places] = file.pairs(own_rows)
        return inputs, targets
