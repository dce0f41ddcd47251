"""Marks around all that is said in a conversation, which show where a chat template puts it.

A template is a program, so nothing but running it tells what it does with a turn. Searching its
output would mistake a short answer for a word of the wording. So we run it on a marked copy.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from llmexplorer.core.sources.templates.conversation import ASSISTANT, SYSTEM, Message
from llmexplorer.core.sources.templates.messages import REASONING_KEYS

TAG = r"<[^<>\s]+>"
CONTENT, REASONING, CALL = "text", "reasoning", "tool call"

_LEADING = re.compile(rf"(?:\s+|{TAG})*")
_WHOLE_TAG = re.compile(TAG)
_END_OF_THOUGHT = "</think>"


class Piece(NamedTuple):
    """A stretch of one message that must show in the text."""

    message: int
    kind: str  # CONTENT, REASONING or CALL
    key: str | int  # the message's key that holds it, or the number of the call that it names
    start: int
    text: str


class Reading(NamedTuple):
    """A marked text, taken apart: `wording[0] + texts[0] + wording[1] + ... + wording[-1]`."""

    order: list[int]  # the numbers of the pieces that were found
    texts: list[str]  # as they were written, which may be escaped
    wording: list[str]

    def after(self, piece: int) -> str | None:
        return self.wording[self.order.index(piece) + 1] if piece in self.order else None


def pieces_of(messages: Sequence[Message]) -> list[Piece]:
    """Returns what is said, without the white space and tags around it that templates look at.

    >>> said = {"role": "assistant", "content": "<think> Add. </think> Four "}
    >>> [(piece.kind, piece.text) for piece in pieces_of([said])]
    [('reasoning', 'Add.'), ('text', 'Four')]
    """
    pieces = []
    for index, message in enumerate(messages):
        content, start = message["content"], 0
        if thought := message.get("reasoning_content", "").strip():
            at = message["reasoning_content"].index(thought)
            pieces.append(Piece(index, REASONING, "reasoning_content", at, thought))
        while message["role"] == ASSISTANT and (stop := content.find(_END_OF_THOUGHT, start)) >= 0:
            at, text = _inside_tags(content, start, stop)
            pieces += [Piece(index, REASONING, "content", at, text)] if text else []
            start = stop + len(_END_OF_THOUGHT)
        at, text = _inside_tags(content, start, len(content))
        if not text:  # nothing, or nothing but tags
            text = content[start:].strip()
            at = content.index(text, start)
        calls = message.get("tool_calls", ())
        if text or not (calls or message["role"] == SYSTEM):  # an empty turn has a place too
            pieces.append(Piece(index, CONTENT, "content", at, text))
        for number, call in enumerate(calls):
            pieces.append(Piece(index, CALL, number, 0, call["function"]["name"]))
    return pieces


def _inside_tags(text: str, start: int, stop: int) -> tuple[int, str]:
    inner = text[start:stop].strip()
    if inner[:1] != "<" and inner[-1:] != ">":  # as nearly always
        return text.index(inner[:1], start), inner
    leading = _LEADING.match(text, start, stop)
    start = leading.end() if leading else start
    while True:
        while stop > start and text[stop - 1].isspace():
            stop -= 1
        last = text.rfind("<", start, stop)
        if last < 0 or not _WHOLE_TAG.fullmatch(text, last, stop):
            return start, text[start:stop]
        stop = last


class Marker:
    def __init__(self, text: str) -> None:
        """`text` is the conversation as it is written. No escaping changes the marks' signs."""
        self._sign = "~^~"
        while self._sign in text:
            self._sign += "%~"
        sign = re.escape(self._sign)
        self._marked = re.compile(rf"{sign}([0-9]+)\((.*?){sign}\)", re.DOTALL)

    def mark(self, messages: Sequence[Message], pieces: Sequence[Piece]) -> list[Message]:
        marked = [dict(message) for message in messages]
        for number, piece in reversed(list(enumerate(pieces))):  # so that no start moves
            message, text = marked[piece.message], f"{self._sign}{number}({piece.text}{self._sign})"
            if isinstance(piece.key, int):
                calls = message["tool_calls"] = list(message["tool_calls"])
                call = calls[piece.key]
                calls[piece.key] = call | {"function": call["function"] | {"name": text}}
                continue
            whole = message[piece.key]
            for key in REASONING_KEYS if piece.key in REASONING_KEYS else [piece.key]:
                if message.get(key) == whole:
                    message[key] = (
                        whole[: piece.start] + text + whole[piece.start + len(piece.text) :]
                    )
        return marked

    def read(self, marked_text: str) -> Reading:
        """A piece that is written again, as a call's name may be over its result, is wording."""
        first, *rest = self._marked.split(marked_text)
        reading, seen = Reading([], [], [first]), set()
        for number, text, wording in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            if number in seen:
                reading.wording[-1] += text + wording
                continue
            seen.add(number)
            reading.order.append(int(number))
            reading.texts.append(text)
            reading.wording.append(wording)
        return reading
