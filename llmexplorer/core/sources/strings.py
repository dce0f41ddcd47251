"""Stream every string of some files, whatever its field: a test set has no one text."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.sources.reader import Reader
from llmexplorer.core.sources.records.choice import Chooser, Dataset
from llmexplorer.core.sources.records.csv_file import every_row
from llmexplorer.core.sources.records.cursor import Cursor
from llmexplorer.core.sources.records.json_file import starts_as_json_lines
from llmexplorer.core.sources.records.json_values import array_items
from llmexplorer.core.sources.records.rows import BROKEN, Row, Rows, gathered
from llmexplorer.core.sources.texts import Records
from llmexplorer.core.sources.unpacking.compression import Expansion
from llmexplorer.core.sources.unpacking.containers import Member
from llmexplorer.core.sources.unpacking.decoding import decode

_JSON_LINES = (".jsonl", ".ndjson", ".jsonlines")
_SHORTEST_SENTENCE = 8  # words
_WORD = re.compile(r"[A-Za-z0-9]+|[^\x00-\x7f]")  # it errs towards more words


class _EveryField(Chooser):
    """Chooses no text, so that no column is left unread."""

    def dataset(self, batches: Iterator[Rows], takes_only_string: bool = True) -> Dataset:
        return Dataset(batches, None, (), ())


class StringReader(Reader):
    """Its `texts` are `Records` with an entry for each string. A plain file is one, numbered 0.

    A broken record is an error: whatever it held would go unnoticed.
    """

    def _texts_of_table(
        self, member: Member, table_format: str, expansion: Expansion
    ) -> Iterator[Records]:
        from llmexplorer.core.sources.records import tables  # pyarrow is slow to import

        open_table = tables.open_parquet if table_format == "parquet" else tables.open_arrow
        with member.seekable() as file:
            dataset = open_table(file, _EveryField(member.name, self._options, None), expansion)
            yield from _strings_of(dataset.batches, member.name, "data")

    def _texts_of_member(self, member: Member) -> Iterator[Records]:
        name, ending = member.name, member.bare_name
        blocks = filter(None, decode(member, self._options, self.report, False))
        first = next(blocks, "")
        text = chain([first], blocks)
        if ending.endswith((".csv", ".tsv")):
            rows = _without_header(every_row(text, name, ending.endswith(".tsv")))
            yield from _strings_of(gathered(rows), name, "CSV")
        elif ending.endswith((".json", *_JSON_LINES)) or starts_as_json_lines(iter([first]), name):
            values = _json_values(Cursor(text, name), ending.endswith(_JSON_LINES))
            yield from _strings_of(gathered(values), name, "JSON")
        elif (whole := "".join(text)).strip():
            yield Records(name, [whole], [0], [1])


def _json_values(cursor: Cursor, is_lines: bool) -> Iterator[Row]:
    while start := cursor.skip():
        if start == "[" and not is_lines:
            yield from array_items(cursor)
            continue
        yield (row := cursor.take())
        if row.value is BROKEN:
            return


def _without_header(rows: Iterator[Row]) -> Iterator[Row]:
    """Many test sets have no header: their first row holds a sentence, and stays."""
    for row in islice(rows, 1):
        lengths = (len(_WORD.findall(cell)) for cell in _strings_in(row.value))
        if row.value is BROKEN or max(lengths, default=0) >= _SHORTEST_SENTENCE:
            yield row
    yield from rows


def _strings_of(batches: Iterable[Rows], name: str, syntax: str) -> Iterator[Records]:
    number = 0
    for rows in batches:
        found: list[tuple[str, int, int]] = []
        for value, line in zip(rows.values, rows.lines, strict=True):
            if value is BROKEN:
                raise ExplorerError(f"{name}, line {line} is not valid {syntax}. Mend that line.")
            number += 1
            found += [(string, number, line) for string in _strings_in(value) if string.strip()]
        if found:
            strings, numbers, lines = zip(*found, strict=True)
            yield Records(name, strings, numbers, lines)


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(inner)
