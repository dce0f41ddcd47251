"""What reading met on the way, gathered into a few warnings however many files there are."""

from collections import defaultdict
from dataclasses import dataclass, field

from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.units import counted

_EXAMPLES = 3
_MOST_NOTES = 8
NAME_THE_ENCODING = Fix("Name the encoding", asks=("encoding",))
BE_LENIENT = Fix("Read it anyway", {"strict": False})


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _EXAMPLES:,} more" if len(names) > _EXAMPLES else ""
    return ", ".join(names[:_EXAMPLES]) + more


@dataclass
class Report:
    hidden: int = 0
    not_files: int = 0
    empty_texts: int = 0
    binary: list[str] = field(default_factory=list)
    encodings: set[str] = field(default_factory=set)
    guesses: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    notes: list[Problem] = field(default_factory=list)  # each about one file

    @property
    def encoding(self) -> str:
        return "mixed" if len(self.encodings) > 1 else next(iter(self.encodings), "utf-8")

    def warnings(self) -> list[Problem]:
        warnings = [
            Problem(
                Kind.GUESSED_ENCODING,
                f"Guessed the encoding {encoding} for {_some(names)}. The text may look wrong.",
                NAME_THE_ENCODING,
                {"encoding": encoding},
            )
            for encoding, names in self.guesses.items()
        ]
        warnings += self.notes[:_MOST_NOTES]
        if len(self.notes) > _MOST_NOTES:
            message = f"There are {len(self.notes) - _MOST_NOTES:,} more warnings like these."
            warnings.append(Problem(Kind.MORE_WARNINGS, message))
        skipped = []
        if self.binary:
            count = counted(len(self.binary), "binary file")
            skipped.append(f"{count}: {_some(self.binary)}. Save documents as plain text")
        if self.hidden:
            skipped.append(f"{counted(self.hidden, 'hidden file')} (a folder counts as one)")
        if self.not_files:
            skipped.append(f"{counted(self.not_files, 'dead-end link')}, pipes or devices")
        warnings += [Problem(Kind.SKIPPED_FILES, f"Skipped {what}.") for what in skipped]
        if self.empty_texts:
            message = f"Left out {counted(self.empty_texts, 'empty text')}."
            warnings.append(Problem(Kind.EMPTY_TEXTS, message, facts={"count": self.empty_texts}))
        return warnings
