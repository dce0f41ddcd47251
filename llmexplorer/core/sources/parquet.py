"""Read one string column of a Parquet file, a few rows at a time."""

from collections.abc import Iterator
from typing import IO, Any

from llmexplorer.core.base.errors import ExplorerError, missing_extra
from llmexplorer.core.sources import fields
from llmexplorer.core.sources.compression import Expansion, damaged
from llmexplorer.core.sources.json_lines import Record

_BATCH_BYTES = 4_000_000
_MOST_BATCH_ROWS = 256


def is_parquet(name: str, head: bytes) -> bool:
    return head.startswith(b"PAR1\x15") or name.endswith((".parquet", ".pq"))


def read_parquet(
    file: IO[bytes], name: str, wanted: str | None, expansion: Expansion
) -> Iterator[Record]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise missing_extra("parquet", "A Parquet file") from None
    try:
        table = pyarrow.parquet.ParquetFile(
            file, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
        )
        strings = [column.name for column in table.schema_arrow if _holds_strings(column.type)]
        field = fields.choose_field(name, table.schema_arrow.names, strings, wanted)
        if field not in strings:
            message = f"{name}: the column {field!r} holds no strings."
            raise fields.field_needed(message, strings)
        row = 0
        for batch in table.iter_batches(
            _batch_rows(table.metadata), columns=[field], use_threads=False
        ):
            expansion.add(batch.nbytes)
            for text in batch.column(0).to_pylist():
                row += 1
                if text and len(text) > fields.LARGEST_RECORD:
                    raise fields.too_large(name, f"row {row}")
                yield row, row, text or ""
    except ExplorerError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise damaged(name) from error


def _holds_strings(kind: Any) -> bool:
    kind = kind.value_type if str(kind).startswith("dictionary") else kind
    return str(kind) in ("string", "large_string", "string_view")


def _batch_rows(metadata: Any) -> int:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    row_bytes = max(
        (group.total_byte_size // max(1, group.num_rows) for group in groups), default=1
    )
    return int(max(1, min(_MOST_BATCH_ROWS, _BATCH_BYTES // max(1, row_bytes))))
