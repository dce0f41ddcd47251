"""What reading met on the way, gathered into a few warnings however many files there are.

Each part of a corpus keeps its own report in the cache, and they are merged in order.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.units import counted

NAME_THE_ENCODING = Fix("Name the encoding", asks=("encoding",))
BE_LENIENT = Fix("Read it anyway", {"strict": False})
FILES = "\0"  # in a remark's message: where the names of its files go

MOST_KEYS_NAMED = 20

_EXAMPLES = 3
_MOST_NOTES = 8
_MOST_SKIPPED_NAMES = 2000  # for each reason; all are counted


class Skip(StrEnum):
    """Why a file that was found is not read."""

    SIDE_FILE = "side file"
    BINARY = "binary file"
    HIDDEN = "hidden file"
    NO_FILE = "dead-end link"
    EXCLUDED = "left out"
    OUR_EXPORT = "export"
    NO_TEXT = "textless document"
    TEST = "test file"
    VALIDATION = "validation file"  # where that side comes from elsewhere, or there is none
    OTHER_CONFIG = "non-default file"
    UNLISTED = "unlisted file"


# The others are no surprise to the user, and give no warning.
_SKIP_WARNINGS = {
    Skip.TEST: "Left out {count}, which must not be trained on: {names}.",
    Skip.VALIDATION: "Left out {count}, since the validation side was set otherwise: {names}.",
    Skip.OTHER_CONFIG: "Left out {count}, which the card's default config does not list: {names}.",
    Skip.UNLISTED: "Skipped {count}, which state.json does not name: {names}.",
    Skip.SIDE_FILE: "Skipped {count} of the dataset: {names}.",
    Skip.BINARY: "Skipped {count}: {names}.",
    Skip.NO_TEXT: "Skipped {count}: {names}. A scan needs text recognition (OCR) first.",
    Skip.HIDDEN: "Skipped {count} (a folder counts as one).",
    Skip.NO_FILE: "Skipped {count}, pipes or devices.",
}


@dataclass
class Names:
    """The first of many names, and their count."""

    first: list[str] = field(default_factory=list)
    count: int = 0

    def add(self, other: "Names", most: int) -> None:
        self.first += other.first[: most - len(self.first)]
        self.count += other.count

    def __str__(self) -> str:
        more = f" and {self.count - _EXAMPLES:,} more" if self.count > _EXAMPLES else ""
        return ", ".join(self.first[:_EXAMPLES]) + more


@dataclass
class Remark:
    problem: Problem
    files: Names


@dataclass
class SkippedRecords:
    """Records that were skipped for one cause."""

    problem: Problem  # its message is the cause
    places: Names  # such as "a.jsonl, line 3"


@dataclass
class Report:
    encodings: list[str] = field(default_factory=list)
    empty_texts: int = 0
    emptied_texts: int = 0  # by the edits
    remarks: dict[str, Remark] = field(default_factory=dict)  # by message
    templates: list[str] = field(default_factory=list)  # that made the texts of records
    skipped_records: dict[str, SkippedRecords] = field(default_factory=dict)  # by cause
    notes: list[Problem] = field(default_factory=list)
    note_count: int = 0
    skipped: dict[str, Names] = field(default_factory=dict)  # by `Skip`
    # Keys of records with values that no field holds. Only an export of records misses them.
    unkept_keys: list[str] = field(default_factory=list)

    def note(self, problem: Problem) -> None:
        """Adds a warning about one file."""
        self.merge(Report(notes=[problem], note_count=1))

    def remark(self, problem: Problem, name: str) -> None:
        """Adds a warning that many files may share. Its message has `FILES` in it."""
        self.merge(Report(remarks={problem.message: Remark(problem, Names([name], 1))}))

    def skip(self, name: str, reason: Skip) -> None:
        self.skipped.setdefault(reason, Names()).add(Names([name], 1), _MOST_SKIPPED_NAMES)

    def skip_records(self, cause: str, fix: Fix | None, places: Names) -> None:
        """Counts records that cannot be written whole. `cause` completes "Skipped, since ..."."""
        if cause not in self.skipped_records and len(self.skipped_records) >= _MOST_NOTES:
            cause, fix = "they have other faults", None
        unseen = SkippedRecords(Problem(Kind.BROKEN_RECORDS, cause, fix), Names())
        self.skipped_records.setdefault(cause, unseen).places.add(places, _EXAMPLES)

    def read_in(self, encoding: str) -> None:
        if encoding not in self.encodings:
            self.encodings.append(encoding)

    def merge(self, other: "Report") -> None:
        self.encodings += [each for each in other.encodings if each not in self.encodings]
        self.templates += [each for each in other.templates if each not in self.templates]
        for cause, skipped in other.skipped_records.items():
            self.skip_records(cause, skipped.problem.fix, skipped.places)
        self.empty_texts += other.empty_texts
        self.emptied_texts += other.emptied_texts
        keys = dict.fromkeys([*self.unkept_keys, *other.unkept_keys])
        self.unkept_keys = list(keys)[: MOST_KEYS_NAMED + 1]  # one more tells that there are more
        for message, remark in other.remarks.items():
            known = self.remarks.setdefault(message, Remark(remark.problem, Names()))
            known.files.add(remark.files, _EXAMPLES)
        self.notes += other.notes[: _MOST_NOTES - len(self.notes)]
        self.note_count += other.note_count
        for reason, names in other.skipped.items():
            self.skipped.setdefault(reason, Names()).add(names, _MOST_SKIPPED_NAMES)

    @classmethod
    def from_plain(cls, values: Mapping[str, Any]) -> "Report":
        """Rebuilds a report from what `asdict` made of it."""
        return replace(
            cls(**values),
            remarks={
                message: Remark(Problem.from_plain(each["problem"]), Names(**each["files"]))
                for message, each in values["remarks"].items()
            },
            skipped_records={
                cause: SkippedRecords(Problem.from_plain(each["problem"]), Names(**each["places"]))
                for cause, each in values["skipped_records"].items()
            },
            notes=list(map(Problem.from_plain, values["notes"])),
            skipped={reason: Names(**names) for reason, names in values["skipped"].items()},
        )

    @property
    def encoding(self) -> str:
        return "mixed" if len(self.encodings) > 1 else next(iter(self.encodings), "utf-8")

    def warnings(self) -> list[Problem]:
        warnings = []
        for cause, skipped in self.skipped_records.items():
            count = skipped.places.count
            message = f"Skipped {counted(count, 'record')} ({skipped.places}), since {cause}."
            warnings.append(replace(skipped.problem, message=message, facts={"count": count}))
        for remark in list(self.remarks.values())[:_MOST_NOTES]:
            message = remark.problem.message.replace(FILES, str(remark.files))
            warnings.append(replace(remark.problem, message=message))
        warnings += self.notes
        more = self.note_count - len(self.notes) + max(0, len(self.remarks) - _MOST_NOTES)
        if more:
            warnings.append(Problem(Kind.MORE_WARNINGS, f"There are {more:,} more like these."))
        for reason, wording in _SKIP_WARNINGS.items():
            if names := self.skipped.get(reason):
                message = wording.format(count=counted(names.count, reason), names=names)
                facts = {"count": names.count, "reason": reason}
                warnings.append(Problem(Kind.SKIPPED_FILES, message, facts=facts))
        if self.empty_texts:
            message = f"Left out {counted(self.empty_texts, 'empty text')}."
            warnings.append(Problem(Kind.EMPTY_TEXTS, message, facts={"count": self.empty_texts}))
        if count := self.emptied_texts:
            message = f"Left out {counted(count, 'document')} that the edits left empty."
            warnings.append(Problem(Kind.EMPTIED_TEXTS, message, facts={"count": count}))
        return warnings
