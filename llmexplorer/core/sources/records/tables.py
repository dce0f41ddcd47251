"""Parquet and Arrow files, a few rows at a time. Importing this module imports pyarrow."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import repeat
from typing import IO, Any

import pyarrow
import pyarrow.ipc
import pyarrow.parquet
from pyarrow import types

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.sources.records.arrow_values import converter_for
from llmexplorer.core.sources.records.choice import Chooser, Dataset
from llmexplorer.core.sources.records.rows import ROW_COST, ROWS_CHARACTERS, Rows, folded
from llmexplorer.core.sources.unpacking.compression import Expansion, damaged

# Nothing in a file tells how long its longest rows are, so only a few are unpacked at once.
_FEW_ROWS, _MANY_ROWS = 16, 4096
_STEP_BYTES = 4_000_000
_MOST_STEP_BYTES = 128_000_000  # if every row should repeat the longest string
_BUFFER_BYTES = 1 << 16


class _Column:
    """The values of one column, unpacked a step at a time."""

    def __init__(self, kind: Any, arrays: Iterable[Any]) -> None:
        self._steps = _steps_of(kind, arrays)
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


class _Table:
    """Joins columns into records. Each is read alone, so that one can be dropped on the way."""

    def __init__(self, name: str, schema: Any) -> None:
        self.name = name
        self.kinds = {each.name: each.type for each in schema}
        self.wanted = list(self.kinds)

    def batches(self, stretches: Iterable[dict[str, _Column]]) -> Iterator[Rows]:
        """Yields the records of stretches of the table, each of which has the wanted columns."""
        records: list[dict[str, Any]] = []
        first_row, size = 1, 0
        with _table_errors(self.name):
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

    def dataset(self, stretches: Iterable[dict[str, _Column]], chooser: Chooser) -> Dataset:
        dataset = chooser.dataset(self.batches(stretches))
        if dataset.choice:
            used = list(map(folded, dataset.choice.used_fields))
            self.wanted = [name for name in self.wanted if self._is_needed(name, used)]
        unread = [name for name in self.kinds if name not in self.wanted]
        return replace(dataset, syntax="table", unread=unread)

    def _is_needed(self, name: str, used: list[str]) -> bool:
        """Tells whether a column holds the text or fields. Lists, such as embeddings, do not."""
        if any(f"{each}.".startswith(f"{folded(name)}.") for each in used):
            return True
        kind = self.kinds[name]
        return not types.is_nested(kind) or types.is_struct(kind) or types.is_map(kind)


def open_parquet(file: IO[bytes], chooser: Chooser, expansion: Expansion) -> Dataset:
    with _table_errors(chooser.name):
        parquet = pyarrow.parquet.ParquetFile(file)
        metadata, table = parquet.metadata, _Table(chooser.name, parquet.schema_arrow)
        groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
        expansion.add(sum(group.total_byte_size for group in groups))
        row_bytes = max(
            (each.total_byte_size // (each.num_rows or 1) for each in groups), default=1
        )
    few_rows = max(1, min(_FEW_ROWS, _STEP_BYTES // max(1, row_bytes)))

    def arrays_of(name: str) -> Iterator[Any]:
        kind = table.kinds[name]
        is_narrow = types.is_primitive(kind) or types.is_dictionary(kind)
        reader = pyarrow.parquet.ParquetFile(
            file,
            metadata=metadata,
            buffer_size=_BUFFER_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
        )
        for at, group in enumerate(groups):
            step = _MANY_ROWS if is_narrow else few_rows
            if _is_text(kind):  # no string is larger than its whole group
                step *= max(1, _MOST_STEP_BYTES // (few_rows * max(1, group.total_byte_size)))
            for batch in reader.iter_batches(step, [at], [name], use_threads=False):
                yield batch.column(batch.schema.names.index(name) if batch.num_columns > 1 else 0)

    columns = {name: _Column(kind, arrays_of(name)) for name, kind in table.kinds.items()}
    return table.dataset([columns], chooser)


def open_arrow(file: IO[bytes], chooser: Chooser, expansion: Expansion) -> Dataset:
    """Opens either form: the stream that `datasets` saves, or the file that Feather is."""
    with _table_errors(chooser.name):
        file.seek(0)
        is_stream = file.read(6) != b"ARROW1"
        file.seek(0)
        if is_stream:
            reader = batches = pyarrow.ipc.open_stream(file)
        else:
            reader = pyarrow.ipc.open_file(file)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        table = _Table(chooser.name, reader.schema)

    def stretches() -> Iterator[dict[str, _Column]]:
        for batch in batches:
            batch.validate(full=True)  # Arrow has no checksums, and trusts its offsets
            columns = dict(zip(batch.schema.names, batch.columns, strict=True))
            plain = [each for each in batch.columns if not types.is_dictionary(each.type)]
            expansion.add(sum(each.nbytes for each in plain))
            yield {name: _Column(table.kinds[name], [columns[name]]) for name in table.wanted}

    return table.dataset(stretches(), chooser)


def _numbered(records: list[dict[str, Any]], first_row: int, size: int) -> Rows:
    return Rows(records, list(range(first_row, first_row + len(records))), size)


def _is_text(kind: Any) -> bool:
    return bool(types.is_string(kind) or types.is_large_string(kind))


def _steps_of(kind: Any, arrays: Iterable[Any]) -> Iterator[tuple[list[Any], int]]:
    """Yields some values at a time, with their size."""
    is_dictionary = types.is_dictionary(kind)
    convert = converter_for(kind.value_type if is_dictionary else kind)
    step = _MANY_ROWS if types.is_primitive(kind) else _FEW_ROWS
    for array in arrays:
        for part in _slices_of_text(array) if _is_text(kind) else _slices(array, step):
            plain = part.dictionary_decode() if is_dictionary else part
            yield convert(plain), plain.nbytes


def _slices(array: Any, rows: int) -> Iterator[Any]:
    for start in range(0, len(array), rows):
        yield array.slice(start, rows)


def _slices_of_text(array: Any) -> Iterator[Any]:
    """Yields slices that are small, or else of one row. An array of strings knows its size."""
    count = math.ceil(array.nbytes / ROWS_CHARACTERS)
    if count <= 2 or len(array) <= 1:
        yield from _slices(array, _MANY_ROWS)
    else:
        for part in _slices(array, math.ceil(len(array) / count)):
            yield from _slices_of_text(part)


@contextmanager
def _table_errors(name: str) -> Iterator[None]:
    try:
        yield
    except ExplorerError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise damaged(name) from error
