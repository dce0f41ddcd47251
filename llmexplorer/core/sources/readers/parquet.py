"""Parquet: each column is read by itself, a few rows at a time."""

from collections.abc import Iterator
from typing import Any

import pyarrow.parquet
from pyarrow import types

from llmexplorer.core.sources.readers.source import Source
from llmexplorer.core.sources.records.choice import RecordFile
from llmexplorer.core.sources.records.tables import (
    FEW_ROWS,
    MANY_ROWS,
    ColumnStream,
    Table,
    is_text,
    table_errors,
)

_STEP_BYTES = 4_000_000
_MOST_STEP_BYTES = 128_000_000  # if every row should repeat the longest string
_BUFFER_BYTES = 1 << 16


def read(source: Source) -> RecordFile:
    file = source.seekable()
    with table_errors(source.member.name):
        parquet = pyarrow.parquet.ParquetFile(file)
        metadata, table = parquet.metadata, Table(source.member.name, parquet.schema_arrow)
        groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
        source.expansion.add(sum(group.total_byte_size for group in groups))
        row_bytes = max(
            (each.total_byte_size // (each.num_rows or 1) for each in groups), default=1
        )
    few_rows = max(1, min(FEW_ROWS, _STEP_BYTES // max(1, row_bytes)))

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
            step = MANY_ROWS if is_narrow else few_rows
            if is_text(kind):  # no string is larger than its whole group
                step *= max(1, _MOST_STEP_BYTES // (few_rows * max(1, group.total_byte_size)))
            for batch in reader.iter_batches(step, [at], [name], use_threads=False):
                yield batch.column(batch.schema.names.index(name) if batch.num_columns > 1 else 0)

    columns = {
        name: ColumnStream(kind, arrays_of(name), source.chooser.is_exact)
        for name, kind in table.kinds.items()
    }
    return table.open([columns], source.chooser)
