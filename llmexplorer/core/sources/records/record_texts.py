"""Turn a file's records into batches of texts with their fields, and count the broken ones."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, repeat
from typing import Any, Protocol

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.base.text_blocks import without_surrogates
from llmexplorer.core.base.units import counted
from llmexplorer.core.sources import texts
from llmexplorer.core.sources.records.choice import Choice, RecordFile
from llmexplorer.core.sources.records.fields import FieldCollector
from llmexplorer.core.sources.records.parsed import (
    BROKEN,
    RecordBatch,
    flattened,
    folded,
    too_large,
)
from llmexplorer.core.sources.report import BE_LENIENT, Names, Report
from llmexplorer.core.sources.templates import Rendered, Template, UnfitRecordError
from llmexplorer.core.sources.texts import BATCH_CHARACTERS, Records, Scalar

_FIRST_BATCH_CHARACTERS = 20_000
_LINES_NAMED = 10


class RecordEditing(Protocol):
    def record(self, record: Any, choice: Choice, name: str, number: int) -> Any: ...


@dataclass
class _Batch:
    """The records that gave a text. Every list has an entry for each."""

    records: list[Any] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    rendered: list[Rendered] = field(default_factory=list)  # or none, without a template


class RecordTexts:
    """The documents of one file of records."""

    def __init__(
        self,
        name: str,
        file: RecordFile,
        choice: Choice,
        strict: bool,
        editing: RecordEditing | None,
    ) -> None:
        self._editing = editing  # of what goes into a template
        self._name, self._file, self._choice, self._strict = name, file, choice, strict
        self._unit = "row" if file.syntax == "table" else "line"
        self.fields = FieldCollector(choice.used_fields, file.syntax == "CSV", file.delimiter)
        self._count = 0
        self._broken_count = 0
        self._broken_lines: list[int] = []

    def batches(self, report: Report) -> Iterator[Records]:
        batch, size, limit = _Batch(), 0, _FIRST_BATCH_CHARACTERS
        for rows in self._file.batches:
            if self._choice.template:
                self._add_rendered(rows, self._choice.template, batch, report)
            else:
                self._add_texts(rows, batch)
            self._count += len(rows.values)
            size += rows.size
            if size >= limit:
                yield from self._records(batch, size)
                batch, size, limit = _Batch(), 0, BATCH_CHARACTERS
        yield from self._records(batch, size)
        unkept = [*self._file.unread, *self.fields.unkept]
        report.merge(Report(unkept_keys=list(map(without_surrogates, unkept))))
        if template := self._choice.template:
            report.merge(Report(templates=list(template.names)))
            for remark in template.remarks():
                report.remark(Problem(Kind.CHOSEN_TEXT, remark), self._name)
        if self._broken_count:
            report.note(self._broken_warning())

    def _add_texts(self, rows: RecordBatch, batch: _Batch) -> None:
        name, found = self._choice.field, rows.values
        if name is not None and set(map(type, found)) == {dict}:
            found = list(map(dict.get, found, repeat(name)))
        elif name is not None:
            found = [None]
        if set(map(type, found)) == {str}:  # as nearly always: no work for each record
            batch.records += rows.values
            batch.texts += found
            batch.numbers += range(self._count + 1, self._count + 1 + len(found))
            batch.lines += rows.lines
            return
        for number, value, line in self._numbered(rows):
            text = value if name is None or value is None else _look_up(value, name)
            if text is None or isinstance(text, str):
                _append(batch, value, text or "", number, line)
            else:
                self._skip(value, line, f"has no string in {name!r}" if name else "is no string")

    def _add_rendered(
        self, rows: RecordBatch, template: Template, batch: _Batch, report: Report
    ) -> None:
        for number, value, line in self._numbered(rows):
            if not isinstance(value, dict):
                self._skip(value, line, "is no object")
                continue
            unedited = value
            if self._editing:
                value = self._editing.record(value, self._choice, self._name, number)
            try:
                rendered = template.render(value)
            except UnfitRecordError as error:
                place = f"{self._name}, {self._unit} {line}"
                if self._strict and not error.is_intended:
                    message = f"{place} cannot be used, since {error.cause}."
                    fix = error.fix or BE_LENIENT
                    raise ExplorerError(
                        Problem(Kind.BROKEN_RECORDS, message, fix, {"line": line})
                    ) from None
                place = f"{self._name} {self._unit} {line}"
                report.skip_records(error.cause, error.fix, Names([place], 1))
            else:
                if self._editing and _says_nothing(rendered) and value != unedited:
                    report.emptied_texts += 1
                    continue
                _append(batch, value, rendered.text, number, line)
                batch.rendered.append(rendered)

    def _numbered(self, rows: RecordBatch) -> Iterator[tuple[int, Any, int]]:
        numbers = range(self._count + 1, self._count + 1 + len(rows.values))
        return zip(numbers, rows.values, rows.lines, strict=True)

    def _records(self, batch: _Batch, size: int) -> Iterator[Records]:
        if not batch.texts:
            return
        if max(map(len, batch.texts)) > texts.LARGEST_RECORD:
            line = batch.lines[batch.texts.index(max(batch.texts, key=len))]
            raise too_large(self._name, f"{self._unit} {line}")
        if not batch.rendered:
            fields = self._fields_of(batch.records) if self._file.has_objects else {}
            yield Records(self._name, batch.texts, batch.numbers, batch.lines, fields, size=size)
            return
        own = slice(0, 0)
        for separated, run in groupby(batch.rendered, lambda each: each.separated):
            rendered = list(run)
            own = slice(own.stop, own.stop + len(rendered))
            yield Records(
                self._name,
                batch.texts[own],
                batch.numbers[own],
                batch.lines[own],
                self._fields_of(batch.records[own]),
                [each.answers for each in rendered],
                separated,
                [each.masked for each in rendered],
                [each.turns for each in rendered],
                size=size * len(rendered) // len(batch.texts),
            )

    def _fields_of(self, records: list[Any]) -> dict[str, list[Scalar]]:
        """A key in JSON may hold half a surrogate pair, which nothing else can store or print."""
        return {without_surrogates(name): each for name, each in self.fields.of(records).items()}

    def _skip(self, value: Any, line: int, fault: str) -> None:
        if self._strict:
            if value is BROKEN:
                fault = f"is not valid {self._file.syntax}"
                if self._file.syntax == "CSV":
                    fault += ": it has stray quotes, or more or fewer cells than the header"
            message = f"{self._name}, {self._unit} {line} {fault}."
            raise ExplorerError(Problem(Kind.BROKEN_RECORDS, message, BE_LENIENT, {"line": line}))
        self._broken_count += 1
        if self._broken_count <= _LINES_NAMED:
            self._broken_lines.append(line)

    def _broken_warning(self) -> Problem:
        cause = "without text"
        if self._file.syntax == "JSON":
            cause = f"not JSON, or {cause}"
        elif self._file.syntax == "CSV":
            cause = f"with stray quotes, more or fewer cells than the header, or {cause}"
        more = " and more" if self._broken_count > _LINES_NAMED else ""
        message = (
            f"{self._name}: skipped {counted(self._broken_count, f'broken {self._unit}')} "
            f"({cause}): {self._unit} {', '.join(map(str, self._broken_lines))}{more}."
        )
        return Problem(Kind.BROKEN_RECORDS, message, facts={"count": self._broken_count})


def _says_nothing(rendered: Rendered) -> bool:
    return bool(rendered.turns) and all(
        turn.said_start == turn.said_stop for turn in rendered.turns
    )


def _append(batch: _Batch, record: Any, text: str, number: int, line: int) -> None:
    batch.records.append(record if isinstance(record, dict) else {})
    batch.texts.append(text)
    batch.numbers.append(number)
    batch.lines.append(line)


def _look_up(record: Any, name: str) -> Any:
    """Returns a field's value, whatever its letter case, or BROKEN."""
    if not isinstance(record, dict):
        return BROKEN
    if name in record:
        return record[name]
    values = dict(flattened(record))
    if name in values:
        return values[name]
    wanted = folded(name)
    for path, value in values.items():
        if folded(path) == wanted or (value is None and wanted.startswith(f"{folded(path)}.")):
            return value
    return BROKEN
