"""`parquet`: a row for each document, and a typed column for each field."""

import json
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import IO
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
from llmexplorer.core.sources.texts import Scalar

_GROUP_BYTES = 16_000_000
_ROWS_READ_AT_ONCE = 256
_known_types: WeakKeyDictionary[Corpus, dict[str, str | None]] = WeakKeyDictionary()


def _type_of(column: Field) -> str | None:
    """Returns the Arrow type that holds all of a field's values, if there is one."""
    kinds = set(np.flatnonzero(np.bincount(column.cells["type"])).tolist()) - {Type.LACKING}
    if kinds <= {Type.TEXT}:
        return "string"
    if kinds == {Type.TRUTH}:
        return "bool"
    if kinds <= {Type.WHOLE, Type.LONG_WHOLE}:
        return "int64" if np.abs(column.cells["number"]).max() < 2.0**63 else None
    return "double" if kinds <= {Type.WHOLE, Type.FRACTION} else None


def _types(corpus: Corpus) -> dict[str, str | None]:
    if corpus not in _known_types:
        names = stored_names(corpus).items()
        _known_types[corpus] = {
            stored: _type_of(corpus.stored_field(name)) for name, stored in names
        }
    return _known_types[corpus]


def _json_fields(corpus: Corpus) -> list[str]:
    return [name for name, kind in _types(corpus).items() if kind is None]


def _as_json(values: list[Scalar]) -> list[Scalar]:
    return [None if each is None else json.dumps(each, ensure_ascii=False) for each in values]


class Parquet(DocumentFormat):
    name = "parquet"
    summary = "the same as a compressed table"
    ending = ".parquet"
    compression = 0.4

    def problems(self, export: Export) -> list[Problem]:
        problems = super().problems(export)
        if names := _json_fields(export.corpus):
            message = (
                f"No one Parquet type holds all the values of {', '.join(map(repr, names))}, so "
                f"each is written as a string of JSON."
            )
            fix = Fix(f"Use {JSONL.name}", {"format": JSONL.name})
            problems.append(Problem(Kind.NOT_AS_READ, message, fix, {"fields": names}))
        return problems

    def own_meta(self, export: Export) -> Meta:
        return {**super().own_meta(export), "json_fields": _json_fields(export.corpus)}

    def write_rows(
        self, file: IO[bytes], corpus: Corpus, blocks: Iterable[DocumentRows]
    ) -> Generator[None, None, None]:
        import pyarrow
        from pyarrow import parquet

        types = {TEXT: "string", **_types(corpus)}
        schema = pyarrow.schema([(name, kind or "string") for name, kind in types.items()])
        group, size = [], 0
        with parquet.ParquetWriter(file, schema, compression="zstd") as writer:
            for rows in blocks:
                mixed = {name: _as_json(rows.fields[name]) for name in _json_fields(corpus)}
                group.append(pyarrow.table({TEXT: rows.texts, **rows.fields, **mixed}, schema))
                size += group[-1].nbytes
                if size >= _GROUP_BYTES:
                    writer.write_table(pyarrow.concat_tables(group))
                    group, size = [], 0
                yield
            if group:
                writer.write_table(pyarrow.concat_tables(group))

    def read_rows(self, path: Path, meta: Meta) -> Iterator[DocumentRows]:
        import pyarrow
        from pyarrow import parquet

        with explained("read", path), open_regular(path) as file:
            try:
                for batch in parquet.ParquetFile(file).iter_batches(_ROWS_READ_AT_ONCE):
                    fields = batch.to_pydict()
                    for name in meta["json_fields"]:
                        fields[name] = [each and json.loads(each) for each in fields[name]]
                    yield DocumentRows(fields.pop(TEXT), fields)
            except (pyarrow.ArrowException, OSError) as error:  # bad pages raise the second
                raise ValueError(error) from None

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
