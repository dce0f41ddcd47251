"""What a reader is given: one unpacked file, as bytes or as text, and where to report on it."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO

from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.records.choice import MOST_CHOICES, Chooser, RecordFile, listed
from llmexplorer.core.sources.report import FILES, Report
from llmexplorer.core.sources.unpacking.compression import Expansion
from llmexplorer.core.sources.unpacking.containers import Member
from llmexplorer.core.sources.unpacking.decoding import decode


@dataclass
class Source:
    member: Member  # its name, and its bytes as `blocks`
    options: ReadingOptions
    report: Report
    chooser: Chooser  # of the field or the template that gives a record's text
    expansion: Expansion  # to be told of what a reader unpacks, so that a bomb is refused
    closing: ExitStack  # holds open what a reader needs until the file is read
    text_choices: list[str] = field(default_factory=list)  # fields to offer, though read as text
    is_decided: bool = False  # how it is read; until then, its text is kept for another try
    _kept: list[str] = field(default_factory=list)

    @cached_property
    def _decoded(self) -> Iterator[str]:
        return decode(self.member, self.options, self.report)

    def seekable(self) -> IO[bytes]:
        """Returns the bytes as a file, also from inside an archive. Call it once."""
        return self.closing.enter_context(self.member.seekable())

    def text(self) -> Iterator[str]:
        """Yields the decoded text in blocks, from its start at every call."""
        yield from self._kept.copy()
        for block in self._decoded:
            if self.is_decided:
                self._kept.clear()
            else:
                self._kept.append(block)
            yield block

    def warn(self, problem: Problem) -> None:
        """Adds a warning that many files may share. Its message has `FILES` in it."""
        self.report.remark(problem, self.member.name)

    def records_or_text(self, records: RecordFile) -> RecordFile | None:
        """Returns None, with a warning, where no text is found and the user asked for none."""
        is_asked = self.options.read_as or (self.chooser.is_told and self.member.is_named)
        if records.choice or is_asked:
            return records
        self.text_choices = list(records.strings)
        part = "column" if records.syntax == "CSV" else "field"
        message = f"No {part} is known to hold the text, so this is read as plain text: {FILES}."
        if records.strings and self.member.is_named:
            message += f" Its {part}s: {listed(records.strings)}."
        fix = Fix(f"To read records, choose a {part}", asks=("field",))
        facts = {"choices": self.text_choices[:MOST_CHOICES]}
        self.warn(Problem(Kind.READ_AS_TEXT, message, fix, facts))
        return None
