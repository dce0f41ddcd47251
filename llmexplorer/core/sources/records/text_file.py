"""Decide whether a text file is records or plain text, by its name, its start and the options."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.records.choice import MOST_CHOICES, Chooser, Dataset, listed
from llmexplorer.core.sources.report import FILES, Report
from llmexplorer.core.sources.unpacking.containers import Member

_JSON_LINES = (".jsonl", ".ndjson", ".jsonlines")
_CSV = (".csv", ".tsv")
_OBJECT_START = re.compile(r'\s*\{\s*"')
_AS_JSON_LINES = Fix("Read as JSON Lines", {"read_as": "jsonl"})


class TextFile:
    """Keeps what is read while deciding, so that the file can still be read from its start."""

    def __init__(
        self, member: Member, blocks: Iterator[str], options: ReadingOptions, report: Report
    ) -> None:
        self._member, self._blocks, self._options, self._report = member, blocks, options, report
        self._kept: list[str] = []
        self._is_decided = False
        self.strings: list[str] = []  # the fields that could be chosen

    def plain_text(self) -> Iterator[str]:
        return chain(self._kept, self._blocks)

    def dataset(self, chooser: Chooser) -> Dataset | None:
        """Returns the file's records, or None where it is plain text."""
        dataset = self._open(chooser)
        if dataset:
            self.strings = list(dataset.strings)
        if dataset and not dataset.choice and self._may_be_text(dataset, chooser):
            self._warn_of_no_rule(dataset)
            return None
        self._is_decided = dataset is not None
        return dataset

    def _open(self, chooser: Chooser) -> Dataset | None:
        name, read_as = self._member.bare_name, self._options.read_as
        if read_as == "text" or not any(self._from_the_start()):
            return None
        if read_as == "csv":
            return self._csv(chooser)
        if read_as == "jsonl" or name.endswith(_JSON_LINES):
            return self._json_lines(chooser)
        if name.endswith((".json", ".jl")):
            dataset = self._json(chooser, is_lines=name.endswith(".jl"))
            if dataset and (dataset.choice or dataset.names):
                return dataset
            self._warn_of_no_json()
            return None
        if chooser.is_told and self._starts_as_json_lines(chooser.name):
            return self._json_lines(chooser)
        if name.endswith(_CSV):
            return self._csv(chooser)
        if chooser.is_told and self._member.is_named:
            self._warn_of_no_json()
        elif self._looks_like_records():
            message = f"What looks like JSON Lines is read as plain text: {FILES}."
            self._remark(Problem(Kind.LOOKS_LIKE_RECORDS, message, _AS_JSON_LINES))
        return None

    # These three import their readers, which a plain text does without.
    def _csv(self, chooser: Chooser) -> Dataset | None:
        from llmexplorer.core.sources.records.csv_file import open_csv

        return open_csv(self._from_the_start(), chooser, self._member.bare_name.endswith(".tsv"))

    def _json(self, chooser: Chooser, is_lines: bool) -> Dataset | None:
        from llmexplorer.core.sources.records.json_file import open_json

        return open_json(self._json_text(), chooser, is_lines=is_lines)

    def _starts_as_json_lines(self, name: str) -> bool:
        from llmexplorer.core.sources.records.json_file import starts_as_json_lines

        return starts_as_json_lines(self._json_text(), name)

    def _json_lines(self, chooser: Chooser) -> Dataset:
        dataset = self._json(chooser, is_lines=True)
        if dataset:
            return dataset
        message = (
            f"{chooser.name} is not JSON Lines: no line is a JSON object by itself. "
            f"Write one record on each line, or read it as plain text."
        )
        fix = None if chooser.is_told else Fix("Read as plain text", {"read_as": "text"})
        raise ExplorerError(Problem(Kind.BROKEN_RECORDS, message, fix))

    def _looks_like_records(self) -> bool:
        if _OBJECT_START.match(next(filter(None, self._from_the_start()), "")):
            with suppress(ExplorerError):  # the limits on records are not for plain text
                return self._starts_as_json_lines(self._member.name)
        return False

    def _may_be_text(self, dataset: Dataset, chooser: Chooser) -> bool:
        """Tells whether a file that no rule fits is plain text, rather than a question."""
        member = self._member
        if self._options.read_as or (chooser.is_told and member.is_named):
            return False
        is_json = member.bare_name.endswith(".json")
        return dataset.syntax == "CSV" or (
            is_json and (dataset.is_one_object or not member.is_named)
        )

    def _warn_of_no_rule(self, dataset: Dataset) -> None:
        part = "column" if dataset.syntax == "CSV" else "field"
        message = f"No {part} is known to hold the text, so this is read as plain text: {FILES}."
        if dataset.strings and self._member.is_named:
            message += f" Its {part}s: {listed(dataset.strings)}."
        fix = Fix(f"To read records, choose a {part}", asks=("field",))
        facts = {"choices": list(dataset.strings[:MOST_CHOICES])}
        self._remark(Problem(Kind.READ_AS_TEXT, message, fix, facts))

    def _warn_of_no_json(self) -> None:
        message = (
            f"What is not JSON Lines is read as plain text: {FILES}. "
            f"Records are JSON objects, one on each line."
        )
        self._remark(Problem(Kind.READ_AS_TEXT, message, _AS_JSON_LINES))

    def _remark(self, problem: Problem) -> None:
        self._report.remark(problem, self._member.name)

    def _from_the_start(self) -> Iterator[str]:
        yield from self._kept.copy()
        for block in self._blocks:
            if self._is_decided:
                self._kept.clear()
            else:
                self._kept.append(block)
            yield block

    def _json_text(self) -> Iterator[str]:
        """Returns the text with LF as its only line end, whatever plain text would keep."""
        if not self._options.keep_newlines:
            return self._from_the_start()
        return map(io.IncrementalNewlineDecoder(None, True).decode, self._from_the_start())
