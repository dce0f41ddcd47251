"""A chat template's wording around one conversation, with the edges of its turns and answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, groupby
from typing import NamedTuple

from llmexplorer.core.sources.templates.answer_edges import (
    Closing,
    Write,
    past_line_ends,
    shared_length,
)
from llmexplorer.core.sources.templates.conversation import (
    ASSISTANT,
    SYSTEM,
    TOOL,
    USER,
    Conversation,
    Message,
)
from llmexplorer.core.sources.templates.marks import Marker, Piece, Reading
from llmexplorer.core.sources.templates.template import Rendered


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

    def texts_in(self, text: str, pieces: Sequence[Piece]) -> list[str] | None:
        """Returns each piece with the white space that it has in `text`, if this is its wording."""
        texts, at = [], len(self.wording[0])
        for number, following in zip(self.order, self.wording[1:], strict=True):
            start = text.find(pieces[number].text, at)
            stop = text.find(following, start + len(pieces[number].text))
            if start < 0 or stop < 0 or text[at:stop].strip() != pieces[number].text:
                return None
            texts.append(text[at:stop])
            at = stop + len(following)
        return texts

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
