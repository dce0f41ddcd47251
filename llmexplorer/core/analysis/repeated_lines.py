"""The lines that many documents hold, such as a site's menu or its notice about cookies.

Lines end at a line feed, are stripped, and count only if not blank. One pass over their hashes
proposes lines, in bounded memory (Misra and Gries, 1982). A second counts those by their text.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Flags, Indices
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import text_readers
from llmexplorer.core.edits.mask_emails import ADDRESS, MASK

MOST_LINES = 1000  # that are listed, unless a caller asks for more
_TALLIED = 1 << 20  # hashes at a time: no line that makes up a millionth of all is lost
_SPLIT_AT_ONCE = 1 << 22  # bytes
_SPECIAL = re.compile(r"[\\.^$*+?{}\[\]|()]")


class RepeatedLine(NamedTuple):
    line: str
    documents: int  # that hold it, once or more
    first_document: int

    @property
    def pattern(self) -> str:
        return pattern_of(self.line)


def pattern_of(line: str) -> str:
    r"""Returns the pattern for `drop_lines` that drops this line, however indented, and no other.

    >>> print(pattern_of("Read more (2 min.)"))
    ^\s*Read more \(2 min\.\)\s*$
    """
    escaped = _SPECIAL.sub(r"\\\g<0>", line).replace("\0", r"\x00")  # no command can hold a NUL
    # Lines are dropped before addresses are masked, so the mask stands for any address.
    escaped = escaped.replace(MASK.replace(".", r"\."), ADDRESS)
    return rf"^\s*{escaped}\s*$"


def find_repeated_lines(
    corpus: Corpus, is_kept: Flags | None = None, limit: int = MOST_LINES
) -> Work[list[RepeatedLine]]:
    """Returns the lines that the most documents hold, and among equals the earliest."""
    if corpus.document_count < 2 or not limit:
        return []
    tally = _Tally()
    for documents, texts in _kept_texts(corpus, is_kept):
        tally.add(np.concatenate([np.empty(0, np.int64), *map(_hashes, texts.values())]))
        yield Progress("Looking for repeated lines", documents.stop, corpus.document_count)
    proposed = set(tally.commonest(2 * max(limit, MOST_LINES)).tolist())
    if not proposed:
        return []
    counts: Counter[str] = Counter()
    firsts: dict[str, int] = {}
    for documents, texts in _kept_texts(corpus, is_kept):
        for document, text in texts.items():
            lines = chain.from_iterable(_lines(text))
            for line in {each: None for each in lines if hash(each) in proposed}:
                counts[line] += 1
                firsts.setdefault(line, document)
        yield Progress("Counting repeated lines", documents.stop, corpus.document_count)
    commonest = counts.most_common(limit)
    return [RepeatedLine(line, count, firsts[line]) for line, count in commonest if count > 1]


def _kept_texts(corpus: Corpus, is_kept: Flags | None) -> Iterator[tuple[range, dict[int, bytes]]]:
    for documents, read in text_readers(corpus):
        if is_kept is None:
            yield documents, dict(zip(documents, read(), strict=True))
        elif (flags := is_kept[documents.start : documents.stop]).any():
            listed = zip(documents, read(), flags.tolist(), strict=True)
            yield documents, {document: text for document, text, is_in in listed if is_in}


def _lines(text: bytes) -> Iterator[dict[str, None]]:
    """Yields the distinct lines of each stretch of a text, in order. Most texts are one stretch."""
    start = 0
    while start < len(text):
        stop = text.find(b"\n", start + _SPLIT_AT_ONCE) + 1 or len(text)
        lines = dict.fromkeys(map(str.strip, text[start:stop].decode(errors="replace").split("\n")))
        lines.pop("", None)
        yield lines
        start = stop


def _hashes(text: bytes) -> Indices:
    """Returns the hash of each distinct line, in order."""
    parts = [np.fromiter(map(hash, lines), np.int64, len(lines)) for lines in _lines(text)]
    if len(parts) == 1:
        return parts[0]
    hashes = np.concatenate([np.empty(0, np.int64), *parts])
    return hashes[np.sort(np.unique(hashes, return_index=True)[1])]


class _Tally:
    """Counts hashes, and keeps them in the order in which they came."""

    def __init__(self) -> None:
        self._hashes = self._counts = np.empty(0, np.int64)
        self._waiting: list[Indices] = []
        self._waiting_count = 0
        self._forgotten = 0  # no count is too low by more than this

    def add(self, hashes: Indices) -> None:
        self._waiting.append(hashes)
        self._waiting_count += len(hashes)
        if self._waiting_count >= 2 * _TALLIED:
            self._merge()
            self._forget_the_rarest()

    def commonest(self, count: int) -> Indices:
        self._merge()
        order = np.argsort(-self._counts, kind="stable")[:count]
        return self._hashes[order[self._counts[order] + self._forgotten > 1]]

    def _merge(self) -> None:
        hashes = np.concatenate([self._hashes, *self._waiting])
        _, firsts, groups = np.unique(hashes, return_index=True, return_inverse=True)
        counts = np.zeros(len(hashes), np.int64)
        amounts = np.append(self._counts, np.ones(self._waiting_count))
        counts[firsts] = np.bincount(groups, amounts)
        self._hashes, self._counts = hashes[counts > 0], counts[counts > 0]
        self._waiting, self._waiting_count = [], 0

    def _forget_the_rarest(self) -> None:
        if len(self._counts) > _TALLIED:
            toll = int(np.partition(self._counts, -_TALLIED - 1)[-_TALLIED - 1])
            stays = self._counts > toll
            self._hashes, self._counts = self._hashes[stays], self._counts[stays] - toll
            self._forgotten += toll
