"""`parquet`: a row for each document, and a typed column for each key of the records."""

import json
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any
from weakref import WeakKeyDictionary

import numpy as np

from llmexplorer.core.base.disk.files import open_regular
from llmexplorer.core.base.errors import explained
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.fields import Field, Type
from llmexplorer.core.exports.formats.documents.document_format import (
    TEXT,
    DocumentFormat,
    DocumentRows,
    stored_names,
)
from llmexplorer.core.exports.formats.documents.jsonl import JSONL
from llmexplorer.core.exports.layout.format import Export
from llmexplorer.core.exports.layout.meta import Meta
from llmexplorer.core.exports.layout.record_store import Record
from llmexplorer.core.sources.records.exact import EXACT_DECODER

_GROUP_BYTES = 16_000_000
_ROWS_READ_AT_ONCE = 256
_known_mixed: WeakKeyDictionary[Corpus, list[str]] = WeakKeyDictionary()


def _is_mixed(column: Field) -> bool:
    """Tells whether no Arrow type holds all of a field's values."""
    kinds = set(np.flatnonzero(np.bincount(column.cells["type"])).tolist()) - {Type.LACKING}
    if kinds and kinds <= {Type.WHOLE, Type.LONG_WHOLE}:
        numbers = column.cells["number"]
        return bool(np.abs(numbers).max() > (2.0**63 if numbers.min() < 0 else 2.0**64))
    return len(kinds) > 1 and kinds != {Type.WHOLE, Type.FRACTION}


def _mixed_fields(corpus: Corpus) -> list[str]:
    if corpus not in _known_mixed:
        names = stored_names(corpus).items()
        _known_mixed[corpus] = [key for name, key in names if _is_mixed(corpus.stored_field(name))]
    return _known_mixed[corpus]


def _batches_of(path: Path, is_wanted: Callable[[str], bool]) -> Iterator[Any]:
    import pyarrow
    from pyarrow import parquet

    with explained("read", path), open_regular(path) as file:
        try:
            table = parquet.ParquetFile(file)
            names = list(filter(is_wanted, table.schema_arrow.names))
            for group in range(table.num_row_groups):  # each is small, as it was written
                yield from table.iter_batches(_ROWS_READ_AT_ONCE, [group], names)
        except (pyarrow.ArrowException, OSError) as error:  # bad pages raise the second
            raise ValueError(error) from None


def _records_of(
    columns: dict[str, list[Any]], meta: Meta, parse: Callable[[str], Any]
) -> list[Record]:
    for name in columns.keys() & meta["json_fields"]:
        columns[name] = [each and parse(each) for each in columns[name]]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


class Parquet(DocumentFormat):
    name = "parquet"
    summary = "the same as a compressed table"
    ending = ".parquet"
    compression = 0.4

    def problems(self, export: Export) -> list[Problem]:
        problems = super().problems(export)
        if names := _mixed_fields(export.corpus):
            message = (
                f"No one Parquet type holds all the values of {', '.join(map(repr, names))}, so "
                f"each is written as a string."
            )
            fix = Fix(f"Use {JSONL.name}", {"format": JSONL.name})
            problems.append(Problem(Kind.NOT_AS_READ, message, fix, {"fields": names}))
        return problems

    def own_meta(self, export: Export) -> Meta:
        from llmexplorer.core.exports.formats.documents.parquet_columns import Form, columns_for

        columns = columns_for(export.records.shape)
        as_json = [column.name for column in columns if column.form is Form.JSON]
        return {**super().own_meta(export), "json_fields": as_json}

    def write_rows(
        self, file: IO[bytes], export: Export, blocks: Iterable[list[Record]]
    ) -> Generator[None, None, None]:
        import pyarrow
        from pyarrow import parquet

        from llmexplorer.core.exports.formats.documents.parquet_columns import columns_for

        columns = columns_for(export.records.shape)
        schema = pyarrow.schema([(column.name, column.kind) for column in columns])
        group, size = [], 0
        with parquet.ParquetWriter(file, schema, compression="zstd") as writer:
            for rows in blocks:
                group.append(pyarrow.table([column.of(rows) for column in columns], schema=schema))
                size += group[-1].nbytes
                if size >= _GROUP_BYTES:
                    writer.write_table(pyarrow.concat_tables(group))
                    group, size = [], 0
                yield
            if group:
                writer.write_table(pyarrow.concat_tables(group))

    def read_rows(self, path: Path, meta: Meta) -> Iterator[DocumentRows]:
        from llmexplorer.core.sources.records.arrow_values import converter_for

        def is_wanted(column: str) -> bool:
            return any(f"{name}.".startswith(f"{column}.") for name in (TEXT, *meta["fields"]))

        for batch in _batches_of(path, is_wanted):
            arrays = zip(batch.schema.names, batch.columns, strict=True)
            columns = {name: converter_for(array.type)(array) for name, array in arrays}
            yield DocumentRows.of(_records_of(columns, meta, json.loads), meta)

    def read_whole(
        self, path: Path, meta: Meta
    ) -> Iterator[tuple[list[Record], Mapping[str, Any]]]:
        from llmexplorer.core.sources.records.exact_arrow import exact_values

        for batch in _batches_of(path, lambda _: True):
            columns = dict(zip(batch.schema.names, map(exact_values, batch.columns), strict=True))
            typed = [each for each in batch.schema if each.name not in meta["json_fields"]]
            kinds = {each.name: each.type for each in typed}
            yield _records_of(columns, meta, EXACT_DECODER.decode), kinds

    def loading_code(self, export: Export, files: list[Path]) -> str:
        code = (
            "from pathlib import Path\nfrom pyarrow.parquet import read_table\n\n"
            f"folder = Path({str(export.settings.out.absolute())!r})\n"
            'documents = read_table(sorted(folder.glob("train_*.parquet")))\n'
        )
        if export.plan.validation:
            code += 'validation = read_table(sorted(folder.glob("val_*.parquet")))\n'
        return code


PARQUET = Parquet()
