"""The columns of a Parquet or Arrow file as records, a few rows at a time. It imports pyarrow."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import repeat
from typing import Any

import pyarrow
from pyarrow import types

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.sources.records.arrow_values import converter_for
from llmexplorer.core.sources.records.choice import Chooser, RecordFile
from llmexplorer.core.sources.records.exact_arrow import exact_values
from llmexplorer.core.sources.records.parsed import ROW_COST, ROWS_CHARACTERS, RecordBatch, folded
from llmexplorer.core.sources.unpacking.compression import damaged

# Nothing in a file tells how long its longest rows are, so only a few are unpacked at once.
FEW_ROWS, MANY_ROWS = 16, 4096


class ColumnStream:
    """The values of one column, unpacked a step at a time."""

    def __init__(self, kind: Any, arrays: Iterable[Any], is_exact: bool) -> None:
        self._steps = _steps_of(kind, arrays, is_exact)
        self._values: list[Any] = []
        self._taken = 0
        self.ready = 0  # how many values can be taken

    def unpack(self) -> int:
        """Makes the next values ready, if there are any, and returns their size."""
        self._values, size = next(self._steps, ([], 0))
        self._taken, self.ready = 0, len(self._values)
        return size

    def take(self, count: int) -> list[Any]:
        self._taken, self.ready = self._taken + count, self.ready - count
        return self._values[self._taken - count : self._taken]


class Table:
    """Joins columns into records. Each is read alone, so that one can be dropped on the way."""

    def __init__(self, name: str, schema: Any) -> None:
        self.name = name
        self.kinds = {each.name: each.type for each in schema}
        self.wanted = list(self.kinds)

    def batches(self, stretches: Iterable[dict[str, ColumnStream]]) -> Iterator[RecordBatch]:
        """Yields the records of stretches of the table, each of which has the wanted columns."""
        records: list[dict[str, Any]] = []
        first_row, size = 1, 0
        with table_errors(self.name):
            for columns in stretches:
                while wanted := [columns[name] for name in self.wanted]:
                    size += sum([column.unpack() for column in wanted if not column.ready])
                    ready = {column.ready for column in wanted}
                    if ready == {0}:
                        break
                    if 0 in ready:
                        raise damaged(self.name)
                    count = min(*ready, max(1, math.ceil((ROWS_CHARACTERS - size) / ROW_COST)))
                    cells = zip(*[column.take(count) for column in wanted], strict=True)
                    records += map(dict, map(zip, repeat(self.wanted), cells))
                    size += count * ROW_COST
                    if size >= ROWS_CHARACTERS:
                        yield _numbered(records, first_row, size)
                        records, first_row, size = [], first_row + len(records), 0
        if records:
            yield _numbered(records, first_row, size)

    def open(self, stretches: Iterable[dict[str, ColumnStream]], chooser: Chooser) -> RecordFile:
        if chooser.is_exact:  # every column stays
            return RecordFile(self.batches(stretches), syntax="table", kinds=self.kinds)
        opened = chooser.open(self.batches(stretches))
        if opened.choice:
            used = list(map(folded, opened.choice.used_fields))
            self.wanted = [name for name in self.wanted if self._is_needed(name, used)]
        unread = [name for name in self.kinds if name not in self.wanted]
        return replace(opened, syntax="table", unread=unread)

    def _is_needed(self, name: str, used: list[str]) -> bool:
        """Tells whether a column holds the text or fields. Lists, such as embeddings, do not."""
        if any(f"{each}.".startswith(f"{folded(name)}.") for each in used):
            return True
        kind = self.kinds[name]
        return not types.is_nested(kind) or types.is_struct(kind) or types.is_map(kind)


def _numbered(records: list[dict[str, Any]], first_row: int, size: int) -> RecordBatch:
    return RecordBatch(records, list(range(first_row, first_row + len(records))), size)


def is_text(kind: Any) -> bool:
    return bool(types.is_string(kind) or types.is_large_string(kind))


def _steps_of(kind: Any, arrays: Iterable[Any], is_exact: bool) -> Iterator[tuple[list[Any], int]]:
    """Yields some values at a time, with their size."""
    is_dictionary = types.is_dictionary(kind)
    plain_kind = kind.value_type if is_dictionary else kind
    convert = exact_values if is_exact else converter_for(plain_kind)
    step = MANY_ROWS if types.is_primitive(kind) else FEW_ROWS
    for array in arrays:
        for part in _slices_of_text(array) if is_text(kind) else _slices(array, step):
            plain = part.dictionary_decode() if is_dictionary else part
            yield convert(plain), plain.nbytes


def _slices(array: Any, rows: int) -> Iterator[Any]:
    for start in range(0, len(array), rows):
        yield array.slice(start, rows)


def _slices_of_text(array: Any) -> Iterator[Any]:
    """Yields slices that are small, or else of one row. An array of strings knows its size."""
    count = math.ceil(array.nbytes / ROWS_CHARACTERS)
    if count <= 2 or len(array) <= 1:
        yield from _slices(array, MANY_ROWS)
    else:
        for part in _slices(array, math.ceil(len(array) / count)):
            yield from _slices_of_text(part)


@contextmanager
def table_errors(name: str) -> Iterator[None]:
    try:
        yield
    except ExplorerError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise damaged(name) from error
