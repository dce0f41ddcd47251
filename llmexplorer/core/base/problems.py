"""Problems and warnings as values: a kind, the facts, and the fix as a change of settings.

A message names neither a flag nor a button. The commands word the fix as a flag, Python as a
keyword, and the app as a button, so nobody has to read a message to know what to offer.
"""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any


class Kind(StrEnum):
    BAD_INPUT = auto()  # anything for which there is no more to do than to say it
    # Reading
    GUESSED_ENCODING = auto()
    BAD_BYTES = auto()
    NOT_TEXT = auto()
    BROKEN_RECORDS = auto()
    FIELD_NEEDED = auto()
    READ_AS_TEXT = auto()
    LOOKS_LIKE_RECORDS = auto()
    CHOSEN_TEXT = auto()
    FIELD_LIMIT = auto()
    UNUSED_OPTION = auto()
    NUL_BYTES = auto()
    SKIPPED_FILES = auto()
    EMPTY_TEXTS = auto()
    EMPTIED_TEXTS = auto()
    MORE_WARNINGS = auto()
    CACHE_MOVED = auto()
    # Workspaces
    USED_COPY = auto()
    OUTDATED_COPY = auto()
    # Rules
    IDLE_RULE = auto()
    NOT_ENGLISH_PROSE = auto()
    COARSE_MIX = auto()
    # Test sets
    TEST_SET = auto()
    SHORT_TEST_STRINGS = auto()
    # Token files
    UNNAMED_TOKENS = auto()
    ASSUMED_TOKENS = auto()
    WRONG_TOKENIZER = auto()
    PARTIAL_EXPORT = auto()
    # Sampling
    NO_WINDOW = auto()
    NO_FULL_BATCH = auto()
    SHORT_SIDE = auto()
    TOO_MANY_TO_SHUFFLE = auto()
    SKIPPED_TOKENS = auto()
    DROPPED_WINDOWS = auto()
    LONE_DOCUMENT = auto()
    BEYOND_CONTEXT = auto()
    NO_ANSWERS = auto()
    NO_END_OF_TEXT = auto()
    UNPACKED_ANSWERS = auto()
    # The audit of masks
    NO_TARGET = auto()
    CUT_ANSWER = auto()
    DOUBLED_START = auto()
    # Validation
    EMPTY_SIDE = auto()
    LEAKED_DOCUMENTS = auto()
    FEW_FILES = auto()
    END_ONLY_IN_VALIDATION = auto()
    # Exporting
    ALREADY_EXISTS = auto()
    NO_VALIDATION = auto()
    OTHER_VOCABULARY = auto()
    UNKNOWN_TOKENS = auto()
    WIDE_IDS = auto()
    LARGE_EXPORT = auto()
    LARGE_SHARDS = auto()
    FILE_ORDER = auto()
    NOT_AS_READ = auto()
    MASKED_RECORDS = auto()


@dataclass(frozen=True)
class Fix:
    label: str  # what it does, as a button would say it: "Keep the last batch"
    changes: Mapping[str, Any] = field(default_factory=dict)  # settings, and their new values
    asks: tuple[str, ...] = ()  # settings whose values only the user knows


@dataclass(frozen=True)
class Problem:
    kind: Kind
    message: str
    fix: Fix | None = None
    facts: Mapping[str, Any] = field(default_factory=dict)  # plain values: they may be cached
    blocks_export: bool = False

    def for_commands(self) -> str:
        """Returns the message with its fix as flags."""
        fix = self.fix or Fix("")
        flags = [flag for name, value in fix.changes.items() for flag in flags_for(name, value)]
        return self._with_fix(
            " ".join(map(shlex.join, flags)), [flag_name(name) for name in fix.asks]
        )

    def for_python(self) -> str:
        """Returns the message with its fix as keywords."""
        fix = self.fix or Fix("")
        changes = [f"{name}={value!r}" for name, value in fix.changes.items()]
        return self._with_fix(", ".join(changes), [f"{name}=…" for name in fix.asks])

    def _with_fix(self, changes: str, asks: list[str]) -> str:
        if self.fix and asks:
            return f"{self.message} {self.fix.label} with {' and '.join(asks)}."
        return f"{self.message} Try {changes}." if changes else self.message

    @classmethod
    def from_plain(cls, values: Mapping[str, Any]) -> "Problem":
        """Rebuilds a problem from what `asdict` made of it."""
        fix = values["fix"]
        if fix:
            fix = Fix(fix["label"], fix["changes"], tuple(fix["asks"]))
        kind = Kind(values["kind"])
        return cls(kind, values["message"], fix, values["facts"], values["blocks_export"])


def flag_name(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def flags_for(setting: str, value: object) -> list[list[str]]:
    """Returns the flags that give a setting this value: one for each item of a list.

    >>> flags_for("weight", [("lang = de", 2)]), flags_for("shuffle", False)
    ([['--weight', 'lang = de', '2']], [['--no-shuffle']])
    """
    values = value if isinstance(value, list | tuple) else [value]
    return [flag_words(setting, each) for each in values]


def flag_words(setting: str, value: object) -> list[str]:
    """Returns the words of a command that give a setting this value."""
    if value is True:
        return [flag_name(setting)]
    if value is False:
        return ["--keep-last" if setting == "drop_last" else flag_name(f"no_{setting}")]
    if isinstance(value, list | tuple):  # a rule and its weight
        return [flag_name(setting), *(str(each) for each in value)]
    if value is None:
        value = "none"
    if isinstance(value, slice):
        start, stop = ("" if bound is None else bound for bound in (value.start, value.stop))
        value = f"{start}:{stop}"
    return [flag_name(setting), str(value)]
