"""A chat template's wording around a conversation, with the edges of its turns and answers.

An answer starts where the template leaves off when it asks the model for that turn. It stops
where the template leaves off when that turn is the last, with the token that stops the model.

    ...Sky?<|im_end|>\\n<|im_start|>assistant\\n  Blue.<|im_end|>  \\n<|im_start|>user\\n...
           └── the same when it asks ──────────┘ └─ the answer ─┘
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, groupby
from typing import NamedTuple

from llmexplorer.core.sources.templates.conversation import (
    ASSISTANT,
    SYSTEM,
    TOOL,
    USER,
    Conversation,
    Message,
    Rendered,
    shared_count,
)
from llmexplorer.core.sources.templates.marks import TAG, Marker, Piece, Reading, pieces_of

_TOKEN = rf"{TAG}|\[[^\[\]\s]+\]"  # how special tokens are spelled
_TOKENS = re.compile(_TOKEN)
_NEXT_TOKEN = re.compile(rf"\s*(?:{_TOKEN})")
_OPENING_TOKEN = re.compile(rf"(?![<\[]/)(?:{_TOKEN})")
_UNITS = re.compile(rf"{_TOKEN}|\w+|.", re.DOTALL)

# Writes messages, with or without the generation prompt. None: the template refuses them.
Write = Callable[[Sequence[Message], bool], str | None]


def shared_length(one: str, other: str) -> int:
    """Returns how many characters both texts start with, in whole words and special tokens.

    >>> shared_length("<|end|><|user|>", "<|end|><|uh|>")
    7
    """
    units = _UNITS.findall(one)
    return sum(map(len, units[: shared_count(units, _UNITS.findall(other))]))


class Closing:
    """How a template ends a plain answer, as a conversation of three turns shows."""

    def __init__(self, write: Write) -> None:
        marker = Marker("")
        said = [{"role": role, "content": "Hi"} for role in (USER, ASSISTANT, USER)]
        marked = marker.mark(said, pieces_of(said))

        def after(turn: int, count: int, asks: bool = False) -> str:
            return marker.read(write(marked[:count], asks) or "").after(turn) or ""

        between, at_the_end = after(1, 3), after(1, 2)
        in_both = _TOKENS.findall(between[: shared_length(between, at_the_end)])
        self._always_asks = at_the_end == after(0, 1, asks=True)  # for a further answer
        candidates = _TOKENS.findall(between)[:1] if self._always_asks or not in_both else in_both
        self._token: str = candidates[-1] if candidates else ""
        # Some have no such token: the model stops by writing the next turn's header.
        self.is_next_header = bool(self._token) and not _TOKENS.search(at_the_end)

    def stop_in(self, between: str, at_the_end: str | None) -> int:
        """Returns where an answer stops in the wording that stands between it and the next turn.

        `at_the_end` is the wording that follows it when it is the last turn, if it can be that.
        """
        shared = len(between) if at_the_end is None else shared_length(between, at_the_end)
        if self._token and not self.is_next_header:
            if (at := between.rfind(self._token, 0, shared)) >= 0:
                return at + len(self._token)
            if at_the_end and shared >= len(at_the_end.rstrip()):  # a call may have its own token
                return len(at_the_end.rstrip())
        token = _NEXT_TOKEN.match(between, shared)
        return token.end() if token else len(between[:shared].rstrip())

    def last_stop_in(self, at_the_end: str) -> int:
        if self._always_asks:
            return self.stop_in(at_the_end, at_the_end)
        return len(at_the_end.rstrip())

    def header_in(self, between: str) -> int:
        """Returns about where a turn begins after one that is no answer. It is only for the eye."""
        if self._token and not self.is_next_header and self._token in between:
            return past_line_ends(between, between.rindex(self._token) + len(self._token))
        opening = _OPENING_TOKEN.search(between)
        return opening.start() if opening else past_line_ends(between, 0)


def past_line_ends(wording: str, at: int) -> int:
    return len(wording) - len(wording[at:].lstrip("\n"))


class _Place(NamedTuple):
    """Where a message stands. One that a template writes in two places has two."""

    message: int
    first: int  # its pieces, as indices into `Layout.order`
    last: int
    header: int  # characters into the wording before the first piece
    start: int  # the same; these two are only for the assistant's
    stop: int  # characters into the wording after the last piece


@dataclass(frozen=True)
class Layout:
    """It serves any conversation that gives the same wording, so most are written only once."""

    order: list[int]  # the numbers of the pieces, as they stand in the text
    wording: list[str]  # before each piece, and after the last
    places: list[_Place]
    added: str  # the token that stops the last answer, where the template writes none

    def reuse(self, other: Conversation, pieces: Sequence[Piece], text: str) -> Rendered | None:
        """Fills it with another conversation's pieces, and the white space around them."""
        texts, at = [], len(self.wording[0])
        for number, following in zip(self.order, self.wording[1:], strict=True):
            start = text.find(pieces[number].text, at)
            stop = text.find(following, start + len(pieces[number].text))
            if start < 0 or stop < 0 or text[at:stop].strip() != pieces[number].text:
                return None
            texts.append(text[at:stop])
            at = stop + len(following)
        return self.fill(other, texts, text)

    def fill(self, conversation: Conversation, texts: Sequence[str], text: str) -> Rendered | None:
        """Returns `text` with its turns and answers, or None if it is not laid out so."""
        parts = [*chain.from_iterable(zip(self.wording, texts, strict=False)), self.wording[-1]]
        if "".join(parts) != text:
            return None
        edges = [0, *accumulate(map(len, parts))]
        rendered = Rendered(text + self.added, separated=False)
        if self.places and self.places[0].header:  # the template's own system prompt, or the tools
            rendered.add_turn(SYSTEM, 0, 0, 0)
        for index, first, last, header, start, stop in self.places:
            before, after = edges[2 * first], edges[2 * last + 2]
            role = conversation.messages[index]["role"]
            said_stop = after + stop if "tool_calls" in conversation.messages[index] else after
            rendered.add_turn(role, before + header, edges[2 * first + 1], said_stop)
            if index in conversation.answers:
                rendered.answers.append(range(before + start, after + stop))
            elif index in conversation.masked:
                rendered.masked.append(range(before + start, after + stop))
        return rendered


class LayoutFinder:
    """Finds the edges in one marked conversation."""

    def __init__(
        self, write: Write, closing: Closing, marker: Marker, marked: list[Message]
    ) -> None:
        self._write, self._closing, self._marker, self._marked = write, closing, marker, marked
        self._first_answer = [message["role"] for message in marked].index(ASSISTANT)

    def layout(self, reading: Reading, pieces: Sequence[Piece]) -> Layout:
        places: list[_Place] = []
        added, wording = "", reading.wording
        for index, run in groupby(enumerate(reading.order), lambda at: pieces[at[1]].message):
            slots = [slot for slot, _ in run]
            first, last = slots[0], slots[-1]
            previous = places[-1] if places else None
            header, start, stop = self._header(wording[first], previous), 0, 0
            if self._marked[index]["role"] == ASSISTANT:
                start = self._start(reading, first, index, previous)
                if last == len(reading.order) - 1 and index == len(self._marked) - 1:
                    stop, added = self._last_stop(reading, index)
                else:
                    stop = self._stop(reading, last, index)
                header = min(header, start)
            places.append(_Place(index, first, last, header, start, stop))
        return Layout(reading.order, wording, places, added)

    def _header(self, between: str, previous: _Place | None) -> int:
        if previous and previous.stop:
            return past_line_ends(between, previous.stop)
        header = self._closing.header_in(between)
        return header if previous or between[:header].count(">") > 1 else 0  # not for a lone BOS

    def _start(self, reading: Reading, first: int, index: int, previous: _Place | None) -> int:
        between = reading.wording[first]
        if previous is None:
            return len(between)
        asked = self._through(max(previous.message, index - 1))
        asking = self._after(reading.order[first - 1], asked, asks=True)
        return max(
            previous.stop, len(between) if asking is None else shared_length(between, asking)
        )

    def _stop(self, reading: Reading, last: int, index: int) -> int:
        piece, between = reading.order[last], reading.wording[last + 1]
        alone = self._marker.read(self._write(self._through(index), False) or "")
        at_the_end = alone.after(piece)
        if at_the_end is not None and alone.order[-1] != piece:
            at_the_end += "…"  # the turn goes on there, as when its text follows a tool's result
        return self._closing.stop_in(between, at_the_end)

    def _last_stop(self, reading: Reading, index: int) -> tuple[int, str]:
        """Returns where the last turn stops, and what must be added to the text for that."""
        at_the_end = reading.wording[-1]
        if self._closing.is_next_header:
            role = TOOL if "tool_calls" in self._marked[index] else USER
            continued = [*self._through(index), {"role": role, "content": "Hi"}]
            between = self._after(reading.order[-1], continued) or ""
            stop = self._closing.stop_in(between, at_the_end)
            if between[:stop].startswith(at_the_end):
                return stop, between[len(at_the_end) : stop]
        return self._closing.last_stop_in(at_the_end), ""

    def _through(self, last: int) -> list[Message]:
        """Returns a short conversation that ends as ours does at this message.

        All the turns before it would make the time grow with the square of their number.
        """
        start = last
        while start > self._first_answer and self._marked[start]["role"] != ASSISTANT:
            start -= 1
        return self._marked[: min(start, self._first_answer)] + self._marked[start : last + 1]

    def _after(self, piece: int, messages: list[Message], asks: bool = False) -> str | None:
        return self._marker.read(self._write(messages, asks) or "").after(piece)
