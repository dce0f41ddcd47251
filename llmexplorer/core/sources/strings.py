"""Stream every string of some files, whatever its field: a test set has no one text."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.sources.readers.source import Source
from llmexplorer.core.sources.records.choice import Chooser, RecordFile
from llmexplorer.core.sources.records.parsed import BROKEN, RecordBatch
from llmexplorer.core.sources.registry import Reader
from llmexplorer.core.sources.stream import TextStream
from llmexplorer.core.sources.templates.messages import are_turns
from llmexplorer.core.sources.texts import Records

_SYSTEM_ROLES = ("system", "developer")
_SETTING_KEYS = ("system", "system_prompt", "tools", "functions")


class _EveryField(Chooser):
    """Chooses no text, so that no column is left unread."""

    def open(self, batches: Iterator[RecordBatch], takes_only_string: bool = True) -> RecordFile:
        return RecordFile(batches)


class StringStream(TextStream):
    """Its `texts` are `Records` with an entry for each string.

    A plain file has one for each line, and then its whole text, numbered 0.
    A broken record is an error: whatever it held would go unnoticed.
    """

    _chooser_type = _EveryField

    def _read(self, reader: Reader, source: Source) -> Any:
        return getattr(reader.module, "every_record", reader.module.read)(source)

    def _texts_of(self, content: RecordFile | Iterable[str], source: Source) -> Iterator[Records]:
        for each in self._strings(content, source):  # an emptied one keeps its number
            yield replace(each, texts=self._editing.texts(each)) if self._editing else each

    def _strings(self, content: RecordFile | Iterable[str], source: Source) -> Iterator[Records]:
        if isinstance(content, RecordFile):
            yield from _strings_of(content.batches, source.member.name, content.syntax)
        elif (whole := "".join(content)).strip():
            lines = {n: line for n, line in enumerate(whole.split("\n"), 1) if line.strip()}
            if len(lines) > 1:
                yield Records(source.member.name, list(lines.values()), list(lines), list(lines))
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
        for inner in _said_in(value) if isinstance(value, dict) else value:
            yield from _strings_in(inner)


def _said_in(record: dict[Any, Any]) -> Iterable[Any]:
    """Returns the values, but for a conversation's system prompt and tools."""
    keys = [str(key).strip().lower() for key in record]
    pairs = list(zip(keys, record.values(), strict=True))
    if any(key in ("role", "from") and str(value).lower() in _SYSTEM_ROLES for key, value in pairs):
        return ()
    is_conversation = "instruction" in keys or any(map(are_turns, record.values()))
    return [value for key, value in pairs if not (is_conversation and key in _SETTING_KEYS)]
