"""Match a text or a regular expression in the bytes of consecutive documents.

Each document is a text of its own: no match crosses its edge, and no pattern sees past it. The
end-of-text tokens between documents are no text. They match only a query that spells one whole.
"""

import re
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.patterns import bare_syntax, compile_pattern, seconds_for
from llmexplorer.core.corpus.patterns import Runaway

# What these match depends on where the search began, so it cannot resume inside a document.
_UNRESUMABLE = (r"\G", r"\K", "(*SKIP)")
# Such a repeat runs to the document's end, and takes the last match on its way back.
_ANYTHING_GREEDILY = re.compile(
    r"(\(\?[a-z]*s[a-z]*[:)].*(?<!\\)\.|\[(\\s\\S|\\S\\s)\]|\(\.\|\\n\))[*+](?!\?)", re.S
)


@dataclass(frozen=True)
class Spans:
    """Stretches of bytes, in order."""

    starts: Indices
    stops: Indices

    def where(self, chosen: Any) -> "Spans":
        return Spans(self.starts[chosen], self.stops[chosen])


@dataclass(frozen=True)
class Matcher:
    pattern: Any  # of `re` or `regex`, over text or over bytes
    spells_end_of_text: bool
    # A byte that no match can hold. Written over the end-of-text tokens, it keeps the documents
    # apart, so that one pass can search them all.
    filler: int | None = None
    needs_whole_documents: bool = False

    def matches(self, data: bytes, end_tokens: Spans, start: int) -> Spans:
        """Returns the matches from byte `start` on, without the empty ones."""
        if self.filler is None:
            edges = np.array(self._edges_by_document(data, end_tokens, start), np.int64)
        else:
            edges = self._edges_in_one_pass(data, end_tokens, start, self.filler)
        starts, stops = edges.reshape(-1, 2).T
        found = Spans(starts, stops).where(starts < stops)
        if not self.spells_end_of_text:
            return found
        tokens = end_tokens.where(
            (end_tokens.starts >= start) & (end_tokens.starts < end_tokens.stops)
        )
        both = Spans(np.append(found.starts, tokens.starts), np.append(found.stops, tokens.stops))
        return both.where(both.starts.argsort())

    @property
    def is_regex(self) -> bool:
        return not isinstance(self.pattern, re.Pattern)

    def is_undecided(self, data: bytes, start: int, before: int) -> bool:
        """Tells whether a match that begins from `start` to `before` may need more than `data`."""
        text, seconds = _decoded(data), seconds_for(len(data))
        first, last = (len(_decoded(data[:edge])) for edge in (start, before))
        try:
            match = self.pattern.search(text, first, partial=True, concurrent=True, timeout=seconds)
        except TimeoutError:
            raise Runaway(self.pattern.pattern, seconds, start) from None
        return bool(match and match.partial and match.start() < last)

    def _edges_in_one_pass(self, data: bytes, ends: Spans, start: int, filler: int) -> Indices:
        is_bare = ends.starts == ends.stops  # an edge without a token, where a filler is put in
        data, cuts = _filled(data, ends.where(~is_bare), filler), ends.starts[is_bare]
        if not len(cuts):
            return np.array(self._edges(data, start), np.int64)
        data = np.insert(np.frombuffer(data, np.uint8), cuts, filler).tobytes()
        edges = np.array(self._edges(data, start + int(cuts.searchsorted(start))), np.int64)
        fillers_before: Indices = (cuts + np.arange(len(cuts))).searchsorted(edges)
        return edges - fillers_before

    def _edges_by_document(self, data: bytes, end_tokens: Spans, start: int) -> list[int]:
        firsts, ends = [0, *end_tokens.stops.tolist()], [*end_tokens.starts.tolist(), len(data)]
        edges = []
        for first, end in zip(firsts, ends, strict=True):
            if end > start:
                for edge in self._edges(data[first:end], max(0, start - first), first):
                    edges.append(first + edge)
        return edges

    def _edges(self, data: bytes, start: int, place: int = 0) -> list[int]:
        """Returns the byte at which each match in one text starts, and stops, in turn."""
        text = data if isinstance(self.pattern.pattern, bytes) else _decoded(data)
        if isinstance(text, bytes) or len(text) == len(data):
            return self._edges_in(text, start, place)
        edges = self._edges_in(text, len(_decoded(data[:start])), place)
        between = (_encoded(text[first:end]) for first, end in pairwise([0, *edges]))
        return list(accumulate(map(len, between)))

    def _edges_in(self, text: str | bytes, start: int, place: int) -> list[int]:
        if isinstance(self.pattern, re.Pattern):
            return [edge for match in self.pattern.finditer(text, start) for edge in match.span()]
        seconds = seconds_for(len(text))
        try:
            # `concurrent` frees the interpreter, so a runaway search still notices a dead parent.
            matches = self.pattern.finditer(text, start, concurrent=True, timeout=seconds)
            return [edge for match in matches for edge in match.span()]
        except TimeoutError:
            raise Runaway(self.pattern.pattern, seconds, place) from None
        except (MemoryError, RuntimeError) as error:
            cause = str(error) or "it needs too much memory"
            raise SettingError(f"That pattern cannot be run: {cause}. Simplify it.") from None


def text_matcher(text: str, ignore_case: bool, end_of_text: str) -> Matcher:
    """Returns the matcher of a literal text. `end_of_text` is that token's spelling."""
    data = _encoded(text)
    filler = next((control for control in range(32) if control not in data), None)
    if ignore_case:
        pattern = re.compile(re.escape(text), re.IGNORECASE)
        return Matcher(pattern, bool(pattern.fullmatch(end_of_text)), filler)
    return Matcher(re.compile(re.escape(data)), text == end_of_text, filler)


def regex_matcher(source: str, ignore_case: bool, end_of_text: str) -> Matcher:
    """Returns the matcher of a regular expression, or raises if it cannot be searched for."""
    pattern, syntax = compile_pattern(source, ignore_case), bare_syntax(source)
    # Spelled out, that is: `\S+` would match the spelling too.
    is_spelled = end_of_text.lower() in source.replace("\\", "").lower()
    whole = bool(pattern.flags & regex.BESTMATCH) or any(each in syntax for each in _UNRESUMABLE)
    whole = whole or bool(_ANYTHING_GREEDILY.search(source))
    return Matcher(pattern, is_spelled and bool(pattern.fullmatch(end_of_text)), None, whole)


def _filled(data: bytes, spans: Spans, filler: int) -> bytes:
    """Returns `data` with `filler` all over the spans, which are of one length."""
    if not len(spans.starts):
        return data
    filled, length = bytearray(data), int(spans.stops[0] - spans.starts[0])
    # An item of that length at every byte, so that one assignment fills all the spans.
    stretches: NDArray[np.bytes_] = np.ndarray(
        len(data) - length + 1, f"S{length}", filled, strides=(1,)
    )
    stretches[spans.starts] = bytes([filler]) * length
    return bytes(filled)


def _decoded(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
