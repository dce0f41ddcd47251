"""The one shape that every kind of fine-tuning record turns into, and every template writes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from llmexplorer.core.base.problems import Fix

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
