"""The counts of one document that comes in pieces, since it is too long to hold.

Lines and paragraphs are remembered by 64-bit digests and their lengths.
"""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import blake2b

import numpy as np

from llmexplorer.core.columns.signals.counting import Counts, word_counts
from llmexplorer.core.columns.signals.definitions import (
    BULLETS,
    ELLIPSES,
    NGRAM_WORDS,
    SHORT_LINE,
    TAIL,
    ends_a_sentence,
)

_UP_TO_LAST_SPACE = re.compile(r".*\s", re.S)
_BUCKETS = 64  # sorted one at a time
_FIRST_ROOM = 4096  # in each


def at_white_space(pieces: Iterable[str]) -> Iterator[str]:
    """Yields the same text, a piece for each piece and one more, cut between words."""
    waiting: list[str] = []
    for piece in pieces:
        found = _UP_TO_LAST_SPACE.match(piece)
        if found:
            yield "".join([*waiting, found[0]])
            waiting = [piece[found.end() :]]
        else:
            yield ""
            waiting.append(piece)
    yield "".join(waiting)


class LongDocument:
    """Takes pieces that were cut between words."""

    def __init__(self) -> None:
        self._sums: Counter[str] = Counter()
        self._stop_bits = 0
        self._first_words: list[str] = []
        self._lines, self._paragraphs = _Repeats(), _Repeats()
        self._start_line()
        self._start_paragraph()

    def add(self, piece: str) -> None:
        counts = word_counts([piece], with_ngrams=False)
        self._stop_bits |= counts.pop("stop_bits").item()
        self._sums.update({name: each.item() for name, each in counts.items()})
        if room := NGRAM_WORDS - len(self._first_words):
            self._first_words += piece.split()[:room]
        *whole, rest = piece.split("\n")
        for part in whole:
            self._extend_line(part)
            self._end_line()
        self._extend_line(rest)

    def counts(self) -> Counts:
        self._end_line()
        self._end_line()  # a blank one, which ends the paragraph
        sums = {**self._sums, "stop_bits": self._stop_bits}
        for name, seen in (("line", self._lines), ("paragraph", self._paragraphs)):
            sums[f"duplicate_{name}s"], sums[f"duplicate_{name}_characters"] = seen.repeats()
        of_opening = word_counts([" ".join(self._first_words)])  # for the n-grams
        return of_opening | {name: np.array([each]) for name, each in sums.items()}

    def _start_line(self) -> None:
        self._line, self._length = blake2b(digest_size=8), 0
        self._head = self._tail = self._space = ""

    def _start_paragraph(self) -> None:
        self._paragraph, self._paragraph_length = blake2b(digest_size=8), 0

    def _extend_line(self, part: str) -> None:
        if not self._length:
            part = part.lstrip()
            self._head = part[:1]
        body = part.rstrip()
        if body:
            more = self._space + body
            self._line.update(more.encode())
            self._length += len(more)
            self._tail, self._space = (self._tail + more[-TAIL:])[-TAIL:], ""
        self._space += part[len(body) :]  # counts only if the line goes on

    def _end_line(self) -> None:
        sums, length = self._sums, self._length
        sums["lines"] += length > 0
        sums["line_characters"] += length
        sums["short_lines"] += 0 < length <= SHORT_LINE
        sums["punctuated_lines"] += ends_a_sentence(self._tail)
        sums["bullet_lines"] += self._head in BULLETS
        sums["ellipsis_lines"] += self._tail.endswith(ELLIPSES)
        sums["paragraphs"] += length > 0 and not self._paragraph_length
        if length:
            digest = self._line.digest()
            self._lines.add(digest, length)
            self._paragraph.update(digest)
            self._paragraph_length += length
            self._start_line()
        elif self._paragraph_length:
            self._paragraphs.add(self._paragraph.digest(), self._paragraph_length)
            self._start_paragraph()


class _Repeats:
    """Counts what repeats. Its memory grows only with what is distinct."""

    def __init__(self) -> None:
        self._buckets = [_Bucket() for _ in range(_BUCKETS)]

    def add(self, digest: bytes, length: int) -> None:
        self._buckets[digest[0] % _BUCKETS].add(digest, length)

    def repeats(self) -> tuple[int, int]:
        """Returns how many repeat an earlier one, and their characters."""
        for bucket in self._buckets:
            bucket.drop_repeats()
        return sum(b.repeats for b in self._buckets), sum(b.characters for b in self._buckets)


class _Bucket:
    def __init__(self) -> None:
        self.repeats = self.characters = 0
        self._digests, self._lengths, self._room = bytearray(), array("q"), _FIRST_ROOM

    def add(self, digest: bytes, length: int) -> None:
        self._digests += digest
        self._lengths.append(length)
        if len(self._lengths) >= self._room:
            self.drop_repeats()

    def drop_repeats(self) -> None:
        lengths = np.frombuffer(self._lengths, np.int64)
        digests, firsts = np.unique(np.frombuffer(self._digests, np.uint64), return_index=True)
        self.repeats += len(lengths) - len(firsts)
        self.characters += int(lengths.sum() - lengths[firsts].sum())
        self._digests = bytearray(digests.tobytes())
        self._lengths = array("q", lengths[firsts].tobytes())
        self._room = max(self._room, 2 * len(firsts))
