"""What reading met on the way, gathered into a few warnings however many files there are."""

from collections import defaultdict
from dataclasses import dataclass, field

from llmexplorer.core.base.units import counted

_EXAMPLES = 3
_MOST_NOTES = 8
GUESS = "Guessed the encoding"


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
    notes: list[str] = field(default_factory=list)  # each about one file

    @property
    def encoding(self) -> str:
        return "mixed" if len(self.encodings) > 1 else next(iter(self.encodings), "utf-8")

    def warnings(self) -> list[str]:
        warnings = [
            f"{GUESS} {encoding} for {_some(names)}. If the text looks wrong, name the right one "
            f"(--encoding)."
            for encoding, names in self.guesses.items()
        ]
        warnings += self.notes[:_MOST_NOTES]
        if len(self.notes) > _MOST_NOTES:
            warnings.append(
                f"There are {len(self.notes) - _MOST_NOTES:,} more warnings like these."
            )
        if self.binary:
            count = counted(len(self.binary), "binary file")
            warnings.append(f"Skipped {count}: {_some(self.binary)}. Save documents as plain text.")
        if self.hidden:
            warnings.append(
                f"Skipped {counted(self.hidden, 'hidden file')} (a folder counts as one)."
            )
        if self.not_files:
            warnings.append(
                f"Skipped {counted(self.not_files, 'dead-end link')}, pipes or devices."
            )
        if self.empty_texts:
            warnings.append(f"Left out {counted(self.empty_texts, 'empty text')}.")
        return warnings
