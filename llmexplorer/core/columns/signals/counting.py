"""Count words and lines in many documents at once. Equal strings get one number for NumPy."""

from collections.abc import Iterable, Sequence
from itertools import chain, count, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Flags, Indices
from llmexplorer.core.columns.signals.definitions import (
    BULLETS,
    ELLIPSES,
    NGRAM_WORDS,
    SHORT_LINE,
    STOP_WORDS,
    ends_a_sentence,
)
from llmexplorer.core.columns.signals.repeats import ngram_shares

Counts = dict[str, NDArray[Any]]  # an entry for each document
_STOP_BITS = {word: 1 << place for place, word in enumerate(STOP_WORDS)}


def word_counts(texts: Sequence[str], with_ngrams: bool = True) -> Counts:
    """`stop_bits` has a bit for each stop word that occurs. The n-grams come as shares."""
    split = [text.split() for text in texts]
    words = _array(map(len, split))
    documents = np.repeat(np.arange(len(texts)), words)
    distinct, ids = _numbered(chain.from_iterable(split))
    lengths = _array(map(len, distinct))[ids]
    has_letter = _array(word.isalpha() or any(map(str.isalpha, word)) for word in distinct)[ids]
    bits = _array(map(_STOP_BITS.get, map(str.lower, distinct), repeat(0)))[ids]
    stop_bits, stops = np.zeros(len(texts), np.int64), np.flatnonzero(bits)
    np.bitwise_or.at(stop_bits, documents[stops], bits[stops])
    counts: Counts = {
        "words": words,
        "word_characters": np.bincount(documents, lengths, len(texts)),
        "letter_words": np.bincount(documents, has_letter, len(texts)),
        "stop_bits": stop_bits,
        "hashes": _occurrences(texts, "#"),
        "ellipses": _occurrences(texts, ELLIPSES[0]) + _occurrences(texts, ELLIPSES[1]),
        "line_ends": _occurrences(texts, "\n"),
    }
    if not with_ngrams:
        return counts
    if words.max() > NGRAM_WORDS:
        is_early = np.arange(len(ids)) - (words.cumsum() - words)[documents] < NGRAM_WORDS
        documents, ids, lengths = documents[is_early], ids[is_early], lengths[is_early]
    return counts | ngram_shares(documents, ids, lengths, len(texts))


def line_counts(texts: Sequence[str]) -> Counts:
    # A blank line between the documents, so that no paragraph runs on into the next.
    with_blanks = list(map(str.strip, "\n\n".join(texts).split("\n")))
    places = np.flatnonzero(_array(map(len, with_blanks)))
    documents = np.repeat(np.arange(len(texts)), _occurrences(texts, "\n") + 2)[places]
    lines = list(filter(None, with_blanks))
    lengths = _array(map(len, lines))

    starts = np.flatnonzero(np.diff(places, prepend=-2) > 1)
    edges = [*starts.tolist(), len(lines)]
    paragraphs = map("\n".join, map(lines.__getitem__, map(slice, edges, edges[1:])))
    paragraph_lengths = np.diff(np.append(0, lengths.cumsum())[edges])
    is_old_line = _is_repeat(documents, lines)
    is_old_paragraph = _is_repeat(documents[starts], paragraphs)

    of_lines = {
        "lines": None,
        "line_characters": lengths,
        "short_lines": lengths <= SHORT_LINE,
        "punctuated_lines": _array(map(ends_a_sentence, lines)),
        "bullet_lines": _array(map(str.startswith, lines, repeat(BULLETS))),
        "ellipsis_lines": _array(map(str.endswith, lines, repeat(ELLIPSES))),
        "duplicate_lines": is_old_line,
        "duplicate_line_characters": is_old_line * lengths,
    }
    of_paragraphs = {
        "paragraphs": None,
        "duplicate_paragraphs": is_old_paragraph,
        "duplicate_paragraph_characters": is_old_paragraph * paragraph_lengths,
    }
    return {
        name: np.bincount(owners, weights, len(texts))
        for owners, amounts in ((documents, of_lines), (documents[starts], of_paragraphs))
        for name, weights in amounts.items()
    }


def _array(numbers: Iterable[int]) -> Indices:
    return np.fromiter(numbers, np.int64)


def _occurrences(texts: Sequence[str], mark: str) -> Indices:
    return _array(map(str.count, texts, repeat(mark)))


def _numbered(strings: Iterable[str]) -> tuple[list[str], Indices]:
    """Returns the distinct strings, and each string's place among them."""
    first_places: dict[str, int] = {}
    firsts = _array(map(first_places.setdefault, strings, count()))
    ranks = np.cumsum(firsts == np.arange(len(firsts))) - 1
    return list(first_places), ranks[firsts]


def _is_repeat(documents: Indices, strings: Iterable[str]) -> Flags:
    distinct, ids = _numbered(strings)
    is_repeat = np.ones(len(ids), np.bool_)
    is_repeat[np.unique(documents * len(distinct) + ids, return_index=True)[1]] = False
    return is_repeat
