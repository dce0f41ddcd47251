"""Stream every string of some files, whatever its field: a test set has no one text."""

from collections.abc import Iterable, Iterator
from typing import Any

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.sources.readers.source import Source
from llmexplorer.core.sources.records.choice import Chooser, RecordFile
from llmexplorer.core.sources.records.parsed import BROKEN, RecordBatch
from llmexplorer.core.sources.registry import Reader
from llmexplorer.core.sources.stream import TextStream
from llmexplorer.core.sources.texts import Records


class _EveryField(Chooser):
    """Chooses no text, so that no column is left unread."""

    def open(self, batches: Iterator[RecordBatch], takes_only_string: bool = True) -> RecordFile:
        return RecordFile(batches)


class StringStream(TextStream):
    """Its `texts` are `Records` with an entry for each string. A plain file is one, numbered 0.

    A broken record is an error: whatever it held would go unnoticed.
    """

    _chooser_type = _EveryField

    def _read(self, reader: Reader, source: Source) -> Any:
        return getattr(reader.module, "every_record", reader.module.read)(source)

    def _texts_of(self, content: RecordFile | Iterable[str], source: Source) -> Iterator[Records]:
        if isinstance(content, RecordFile):
            yield from _strings_of(content.batches, source.member.name, content.syntax)
        elif (whole := "".join(content)).strip():
            yield Records(source.member.name, [whole], [0], [1])


def _strings_of(batches: Iterable[RecordBatch], name: str, syntax: str) -> Iterator[Records]:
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
