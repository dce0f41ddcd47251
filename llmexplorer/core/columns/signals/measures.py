"""A measure gives the signals that share their work, as a table with a row for each document."""

import codecs
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from llmexplorer.core.base.arrays import Indices, Records
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.columns.column import Strings
from llmexplorer.core.columns.signals.counting import Counts, line_counts, word_counts
from llmexplorer.core.columns.signals.language import OPENING, language_of
from llmexplorer.core.columns.signals.repeats import share
from llmexplorer.core.columns.signals.streaming import LongDocument, at_white_space
from llmexplorer.core.edits.mask_emails import ADDRESS

Report = Callable[[], Progress]
_SHARES = {  # each signal's count, and the count that it is divided by
    "mean_word_length": ("word_characters", "words"),
    "letter_words": ("letter_words", "words"),
    "hashes_per_word": ("hashes", "words"),
    "ellipses_per_word": ("ellipses", "words"),
    "line_ends_per_word": ("line_ends", "words"),
    "duplicate_lines": ("duplicate_lines", "lines"),
    "short_lines": ("short_lines", "lines"),
    "punctuated_lines": ("punctuated_lines", "lines"),
    "bullet_lines": ("bullet_lines", "lines"),
    "ellipsis_lines": ("ellipsis_lines", "lines"),
    "duplicate_paragraphs": ("duplicate_paragraphs", "paragraphs"),
    "duplicate_line_characters": ("duplicate_line_characters", "line_characters"),
    "duplicate_paragraph_characters": ("duplicate_paragraph_characters", "line_characters"),
}


@dataclass(frozen=True, repr=False)
class Measure(ABC):
    key: ClassVar[str]  # in the cache: change it whenever the same texts would give other results
    stage: ClassVar[str]

    def __repr__(self) -> str:
        return self.key

    def of_texts(self, texts: list[bytes]) -> Records:
        return _table(self._of_texts([text.decode(errors="replace") for text in texts]))

    def of_pieces(self, pieces: Iterable[bytes], report: Report) -> Work[Records]:
        """Measures one document, which may be cut anywhere."""
        texts = codecs.iterdecode(pieces, "utf-8", "replace")
        return _table((yield from self._of_pieces(texts, report)))

    @abstractmethod
    def _of_texts(self, texts: list[str]) -> Counts: ...

    @abstractmethod
    def _of_pieces(self, pieces: Iterator[str], report: Report) -> Work[Counts]: ...


class _WordsAndLines(Measure):
    key, stage = "words and lines 1", "Measuring words and lines"

    def _of_texts(self, texts: list[str]) -> Counts:
        return _signals(word_counts(texts) | line_counts(texts))

    def _of_pieces(self, pieces: Iterator[str], report: Report) -> Work[Counts]:
        document = LongDocument()
        for piece in at_white_space(pieces):
            document.add(piece)
            yield report()
        return _signals(document.counts())


class _Language(Measure):
    key, stage = "language 1", "Telling languages"

    def _of_texts(self, texts: list[str]) -> Counts:
        return {"language": np.array(list(map(language_of, texts)), "U2")}

    def _of_pieces(self, pieces: Iterator[str], report: Report) -> Work[Counts]:
        opening = ""
        while len(opening) < OPENING and (piece := next(pieces, "")):
            opening += piece
            yield report()
        return self._of_texts([opening])


class _Emails(Measure):
    key, stage = f"emails {ADDRESS}", "Counting e-mail addresses"

    def _of_texts(self, texts: list[str]) -> Counts:
        return {"emails": _count_addresses(texts)}

    def _of_pieces(self, pieces: Iterator[str], report: Report) -> Work[Counts]:
        count = 0
        for piece in at_white_space(pieces):
            count += _count_addresses([piece]).item()
            yield report()
        return {"emails": np.array([count], np.int64)}


def measure_of(signal: str) -> Measure:
    return {"language": _Language(), "emails": _Emails()}.get(signal, _WordsAndLines())


def _count_addresses(texts: list[str]) -> Indices:
    return Strings.of([text.encode() for text in texts]).count_matches(ADDRESS)


def _signals(counts: Counts) -> Counts:
    stop_words = np.unpackbits(counts["stop_bits"].astype(np.uint8)[:, None], axis=1)
    return {
        "words": counts["words"].astype(np.int64),
        "stop_words": stop_words.sum(axis=1, dtype=np.int8),
        **{name: share(counts[part], counts[whole]) for name, (part, whole) in _SHARES.items()},
        **{name: each for name, each in counts.items() if "gram" in name},
    }


def _table(columns: Counts) -> Records:
    count = len(next(iter(columns.values())))
    table = np.empty(count, [(name, each.dtype) for name, each in columns.items()])
    for name, each in columns.items():
        table[name] = each
    return table
