"""The one shape that every fine-tuning record turns into, and what a template makes of it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from llmexplorer.core.base.problems import Fix
from llmexplorer.core.sources.texts import ROLES, Turn

SYSTEM, USER, ASSISTANT, TOOL = "system", "user", "assistant", "tool"
KNOWN_ROLES = frozenset([SYSTEM, "developer", USER, ASSISTANT, TOOL])

# As transformers has it. "role" and "content" are strings. An assistant's may have "tool_calls",
# each with a "function" that has a "name" and "arguments", and "reasoning_content".
Message = dict[str, Any]


class Style(StrEnum):
    """How a record is written where the user names no template."""

    CHAT = "chat"
    ALPACA = "alpaca"
    JOINED = "joined"  # a prompt and its completion, as they are


@dataclass(frozen=True)
class Conversation:
    messages: list[Message]
    answers: frozenset[int]  # indices of the messages that the model is to learn
    masked: frozenset[int] = frozenset()  # of those with a weight of 0, which it must never learn
    tools: Sequence[dict[str, Any]] = ()
    options: Mapping[str, Any] = field(default_factory=dict)  # for a chat template
    style: Style = Style.CHAT
    input: str = ""  # of an instruction. The last question ends with it, after a blank line
    is_preference: bool = False  # it had a rejected answer too


class UnfitRecordError(Exception):
    """A record cannot be written whole, so it is skipped and counted."""

    def __init__(self, cause: str, fix: Fix | None = None, is_intended: bool = False) -> None:
        """`cause` completes "Skipped 3 records, since ...". `is_intended`: nothing is broken."""
        super().__init__(cause)
        self.cause, self.fix, self.is_intended = cause, fix, is_intended


def unknown_roles(messages: Sequence[Message]) -> list[str]:
    return sorted({message["role"] for message in messages} - KNOWN_ROLES)


def listed_roles(roles: Sequence[str]) -> str:
    return ", ".join(repr(role[:40]) for role in roles[:5])


Record = Mapping[str, Any]

_ROLE_NUMBERS = {role: number for number, role in enumerate(ROLES)} | {"developer": 0}
_OTHER_SPEAKER = ROLES.index("user")


@dataclass
class Rendered:
    """A record's text. The ranges are of its characters, in order; an answer may be empty."""

    text: str = ""
    answers: list[range] = field(default_factory=list)
    masked: list[range] = field(default_factory=list)  # turns that must never be learned
    turns: list[Turn] = field(default_factory=list)
    separated: bool = True  # whether an end-of-text token follows

    def add_turn(self, role: str, start: int, said_start: int, said_stop: int) -> None:
        number = _ROLE_NUMBERS.get(role, _OTHER_SPEAKER)
        self.turns.append(Turn(start, said_start, said_stop, number))


class TurnWriter:
    """Writes a text turn by turn, for the templates whose wording is our own."""

    def __init__(self) -> None:
        self._rendered = Rendered()
        self._parts: list[str] = []
        self._length = 0

    def write(self, wording: str) -> None:
        self._parts.append(wording)
        self._length += len(wording)

    def turn(self, role: str, header: str, said: str, closing: str = "") -> range:
        """Writes a turn, and returns the characters after its header."""
        start = self._length + len(header)
        self._rendered.add_turn(role, self._length, start, start + len(said))
        self.write(header + said + closing)
        return range(start, self._length)

    def finish(self, answers: Sequence[range], masked: Sequence[range] = ()) -> Rendered:
        return Rendered("".join(self._parts), list(answers), list(masked), self._rendered.turns)


class Template(ABC):
    """Makes the texts of one file's records."""

    needs: str  # completes "a record needs ..."
    uses: tuple[str, ...]  # the fields that go into the text, nested ones with dots
    names: dict[str, None]  # of the templates that it has used so far, for the summary

    @abstractmethod
    def fits(self, sample: Sequence[Record]) -> bool:
        """Tells whether some of these records have the fields that it needs."""

    @abstractmethod
    def render(self, record: Record) -> Rendered:
        """Returns the record's text, or raises an `UnfitRecordError` that says why it cannot."""

    def remarks(self) -> list[str]:
        """Returns what the user should know about the records so far. `FILES` stands for files."""
        return []


def as_text(value: object) -> str | None:
    """Returns a single value as text, and None for a null, a list, an object or raw bytes."""
    if value is None or isinstance(value, list | dict | bytes):
        return None
    if isinstance(value, float) and math.isnan(value):  # how pandas writes an empty cell
        return None
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(value)


def shared_count(one: Sequence[str], other: Sequence[str]) -> int:
    """Returns how many items both start with, be they characters, words or turns.

    >>> shared_count("teapot", "teacup"), shared_count(["Hi", "there"], ["Hi"])
    (3, 1)
    """
    differing = (at for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(one), len(other)))
