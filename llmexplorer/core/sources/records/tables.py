"""Parquet and Arrow files, a few rows at a time. Importing this module imports pyarrow."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, count
from typing import IO, Any

import pyarrow
import pyarrow.ipc
import pyarrow.parquet
from pyarrow import types

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.sources.compression import Expansion, damaged
from llmexplorer.core.sources.records.arrow_values import converter_for
from llmexplorer.core.sources.records.choice import Chooser, Dataset
from llmexplorer.core.sources.records.rows import Row, folded, gathered

# Nothing in a file tells how long its longest rows are, so only a few are unpacked at once.
_FEW_ROWS, _MANY_ROWS = 16, 4096
_STEP_BYTES = 4_000_000
_BUFFER_BYTES = 1 << 16


class _Table:
    """Joins columns into records. Each is read alone, so that one can be dropped on the way."""

    def __init__(self, name: str, schema: Any) -> None:
        self.name = name
        self.kinds = {each.name: each.type for each in schema}
        self.wanted = list(self.kinds)
        self._bytes = 0  # unpacked since the last row

    def rows(self, arrays: dict[str, Iterable[Any]], numbers: Iterator[int]) -> Iterator[Row]:
        cells = {name: chain.from_iterable(self._lists(name, arrays[name])) for name in arrays}
        while self.wanted:
            names = self.wanted
            for values in zip(*(cells[name] for name in names), strict=True):
                size, self._bytes = self._bytes, 0
                yield Row(dict(zip(names, values, strict=True)), next(numbers), size)
                if self.wanted is not names:
                    break
            else:
                return

    def _lists(self, name: str, arrays: Iterable[Any]) -> Iterator[list[Any]]:
        kind = self.kinds[name]
        is_dictionary = types.is_dictionary(kind)
        convert = converter_for(kind.value_type if is_dictionary else kind)
        step = _MANY_ROWS if types.is_primitive(kind) else _FEW_ROWS
        for array in arrays:
            for start in range(0, len(array), step):
                part = array if len(array) <= step else array.slice(start, step)
                if is_dictionary:
                    part = part.dictionary_decode()
                values = convert(part)
                self._bytes += _size_of(part, values)
                yield values

    def dataset(self, rows: Iterator[Row], chooser: Chooser) -> Dataset:
        dataset = chooser.dataset(gathered(_explaining(rows, self.name)))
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
        step = _MANY_ROWS if is_narrow else few_rows
        for group in range(len(groups)):
            for batch in reader.iter_batches(step, [group], [name], use_threads=False):
                yield batch.column(batch.schema.names.index(name) if batch.num_columns > 1 else 0)

    rows = table.rows({name: arrays_of(name) for name in table.kinds}, count(1))
    return table.dataset(rows, chooser)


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

    def rows() -> Iterator[Row]:
        numbers = count(1)
        for batch in batches:
            batch.validate(full=True)  # Arrow has no checksums, and trusts its offsets
            columns = dict(zip(batch.schema.names, batch.columns, strict=True))
            plain = [each for each in batch.columns if not types.is_dictionary(each.type)]
            expansion.add(sum(each.nbytes for each in plain))
            yield from table.rows({name: [columns[name]] for name in table.wanted}, numbers)

    return table.dataset(rows(), chooser)


def _size_of(array: Any, values: list[Any]) -> int:
    if isinstance(array, pyarrow.StringArray):  # quicker than asking Arrow
        return sum(map(len, filter(None, values)))
    return int(array.nbytes)


def _explaining(rows: Iterator[Row], name: str) -> Iterator[Row]:
    with _table_errors(name):
        yield from rows


@contextmanager
def _table_errors(name: str) -> Iterator[None]:
    try:
        yield
    except ExplorerError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise damaged(name) from error
