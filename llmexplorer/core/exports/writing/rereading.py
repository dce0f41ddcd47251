"""Read files of records once more, and give each record that became a text, with nothing lost."""

from array import array
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, count
from typing import Any

from llmexplorer.core.building.parts import Part
from llmexplorer.core.exports.formats.documents.document_format import TEXT, other_name_for_text
from llmexplorer.core.exports.layout.record_store import Record
from llmexplorer.core.sources.readers.source import Source
from llmexplorer.core.sources.records.choice import Chooser, RecordFile
from llmexplorer.core.sources.records.exact import number_or_spelling
from llmexplorer.core.sources.records.parsed import RecordBatch
from llmexplorer.core.sources.registry import Reader
from llmexplorer.core.sources.stream import TextStream
from llmexplorer.core.sources.unpacking.compression import Expansion


@dataclass(frozen=True)
class Reread:
    """Records of one file, which leave the key `text` free."""

    name: str
    numbers: Sequence[int]
    records: Sequence[Record]
    syntax: str = "JSON"
    kinds: Mapping[str, Any] = field(default_factory=dict)  # a table's Arrow types


class _ExactChooser(Chooser):
    is_exact = True


class Rereader(TextStream):
    """Its `texts` are `Reread`. It chooses and renders as opening did, so it skips the same."""

    def __init__(self, part: Part, chat: Mapping[str, str] | None, names: Collection[str]) -> None:
        super().__init__(part.files, part.options, part.is_alone, chat)
        self._names, self._reread_chat = names, chat

    def _read(self, reader: Reader, source: Source) -> Any:
        name = source.member.name
        if name not in self._names:
            return ()
        exact = _ExactChooser(name, source.options, self._reread_chat)
        if reader.module_name not in ("parquet", "arrow"):
            source.chooser = exact
            return super()._read(reader, source)
        source.member = source.member._replace(file=source.seekable())
        return super()._read(reader, source), reader, exact

    def _texts_of(self, content: Any, source: Source) -> Iterator[Any]:
        if isinstance(content, RecordFile):
            return self._of_one_pass(content, source)
        if isinstance(content, tuple) and content:
            return self._of_table(source, *content)
        return iter(())

    def _numbers(self, opened: RecordFile, source: Source) -> Iterator[tuple[list[int], int]]:
        """Yields the numbers of the records that give a text, and the last number so far."""
        for records in self._records(opened, source.chooser):
            yield list(compress(records.numbers, records.texts)), records.numbers[-1]

    def _kept(self, value: Any, opened: RecordFile, source: Source, number: int) -> Record:
        """Returns what an export holds of a record beside its text, as edited."""
        if not (self._editing and opened.choice):
            return _beside_text(value, opened)
        if opened.choice.field == TEXT:  # which need not be edited again
            kept: Record = self._editing.fields(_beside_text(value, opened))
            return kept
        edited = self._editing.record(value, opened.choice, source.member.name, number)
        return _beside_text(edited, opened)

    def _of_one_pass(self, opened: RecordFile, source: Source) -> Iterator[Reread]:
        waiting: deque[tuple[int, Any]] = deque()

        def noted(batches: Iterable[RecordBatch]) -> Iterator[RecordBatch]:
            counter = count(1)
            for rows in batches:
                waiting.extend((next(counter), value) for value in rows.values)
                yield rows

        for numbers, last in self._numbers(replace(opened, batches=noted(opened.batches)), source):
            values = dict(waiting.popleft() for _ in range(last - waiting[0][0] + 1))
            records = [self._kept(values[number], opened, source, number) for number in numbers]
            if opened.syntax == "CSV":
                records = list(map(_with_numbers, records))
            yield Reread(source.member.name, numbers, records, opened.syntax)

    def _of_table(
        self, source: Source, opened: RecordFile, reader: Reader, exact: Chooser
    ) -> Iterator[Reread]:
        """Opening reads only some columns of a table, so a second pass reads them all."""
        name, wanted = source.member.name, array("q")
        for numbers, _ in self._numbers(opened, source):
            wanted.extend(numbers)
            yield Reread(name, [], [])
        # What it unpacks has passed the limit once, and must not count twice.
        again = replace(source, chooser=exact, expansion=Expansion(name, 1 << 60))
        whole: RecordFile = reader.module.read(again)
        kinds, first, done = _beside_text(dict(whole.kinds), opened), 1, 0
        for rows in whole.batches:
            stop = first + len(rows.values)
            numbers = [each for each in wanted[done : done + len(rows.values)] if each < stop]
            records = [self._kept(rows.values[at - first], opened, source, at) for at in numbers]
            yield Reread(name, numbers, records, whole.syntax, kinds)
            first, done = stop, done + len(numbers)


def _beside_text(value: Any, opened: RecordFile) -> Record:
    """Returns a record without its `text` if that is the document, else with it renamed."""
    if not isinstance(value, dict):
        return {}
    if TEXT not in value:
        return value
    if opened.choice and opened.choice.field == TEXT:
        return {key: inner for key, inner in value.items() if key != TEXT}
    free = other_name_for_text(value)
    return {free if key == TEXT else key: inner for key, inner in value.items()}


def _with_numbers(cells: Record) -> Record:
    return {
        key: number_or_spelling(cell) if isinstance(cell, str) else cell
        for key, cell in cells.items()
    }
