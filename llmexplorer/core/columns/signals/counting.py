"""Count words and lines in many documents at once. pyarrow cuts them and numbers the equal ones."""

import re
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Flags, Indices
from llmexplorer.core.columns.column import Strings
from llmexplorer.core.columns.signals.definitions import (
    BULLETS,
    ELLIPSES,
    NGRAM_WORDS,
    SENTENCE_END,
    SHORT_LINE,
    STOP_WORDS,
)
from llmexplorer.core.columns.signals.repeats import ngram_shares

Counts = dict[str, NDArray[Any]]  # an entry for each document
_BULLET_START = f"^[{re.escape(''.join(BULLETS))}]"
_ELLIPSIS_END = f"(?:{'|'.join(map(re.escape, ELLIPSES))})$"


def word_counts(texts: Sequence[str], with_ngrams: bool = True) -> Counts:
    """`stop_bits` has a bit for each stop word that occurs. The n-grams come as shares."""
    from pyarrow import compute

    split = compute.utf8_split_whitespace(_as_arrow(texts))
    distinct, ids = _numbered(split.flatten())
    lengths = _array(compute.utf8_length(distinct))[ids]
    places = np.flatnonzero(lengths)  # white space at a text's edge leaves an empty word
    documents = _array(compute.list_parent_indices(split))[places]
    ids, lengths = ids[places], lengths[places]
    words = np.bincount(documents, minlength=len(texts))
    has_letter = _has_letter(distinct)[ids]
    stop_words = _as_arrow(STOP_WORDS)
    lowered = compute.ascii_lower(distinct)
    is_stop = compute.is_in(lowered, stop_words)
    bits = _array(is_stop)
    bits[bits > 0] <<= _array(compute.index_in(lowered.filter(is_stop), stop_words))
    bits = bits[ids]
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
    from pyarrow import compute

    # A blank line after each document, so that no paragraph runs on into the next.
    split = compute.split_pattern(_as_arrow([text + "\n" for text in texts]), "\n")
    distinct, ids = _numbered(compute.utf8_trim_whitespace(split.flatten()))
    lengths = _array(compute.utf8_length(distinct))[ids]
    places = np.flatnonzero(lengths)
    documents = _array(compute.list_parent_indices(split))[places]
    ids, lengths = ids[places], lengths[places]

    starts = np.flatnonzero(np.diff(places, prepend=-2) > 1)
    edges = np.append(starts, len(ids))
    paragraphs = Strings(ids.view(np.uint8), edges * ids.itemsize)  # their lines' numbers
    paragraph_lengths = np.diff(np.append(0, lengths.cumsum())[edges])
    is_old_line = _is_repeat(documents, ids)
    is_old_paragraph = _is_repeat(documents[starts], paragraphs.codes())

    of_lines = {
        "lines": None,
        "line_characters": lengths,
        "short_lines": lengths <= SHORT_LINE,
        "punctuated_lines": _has_match(distinct, SENTENCE_END)[ids],
        "bullet_lines": _has_match(distinct, _BULLET_START)[ids],
        "ellipsis_lines": _has_match(distinct, _ELLIPSIS_END)[ids],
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


def _as_arrow(texts: Sequence[str]) -> Any:
    return Strings.of([text.encode() for text in texts]).as_arrow()


def _array(numbers: Any) -> Indices:
    if not len(numbers):
        return np.zeros(0, np.int64)
    return np.from_dlpack(numbers.cast("int64")).astype(np.int64)


def _occurrences(texts: Sequence[str], mark: str) -> Indices:
    return np.fromiter(map(str.count, texts, repeat(mark)), np.int64)


def _numbered(strings: Any) -> tuple[Any, Indices]:
    """Returns the distinct strings, and each string's place among them."""
    encoded = strings.dictionary_encode()
    return encoded.dictionary, _array(encoded.indices)


def _has_match(strings: Any, pattern: str) -> Indices:
    from pyarrow import compute

    return _array(compute.match_substring_regex(strings, pattern))


def _has_letter(words: Any) -> Indices:
    """Beyond ASCII Python decides, since pyarrow may know another version of Unicode."""
    from pyarrow import compute

    found = _has_match(words, "[A-Za-z]")
    is_other = compute.invert(compute.string_is_ascii(words))
    others = words.filter(is_other).to_pylist()
    found[_array(is_other) > 0] = [any(map(str.isalpha, word)) for word in others]
    return found


def _is_repeat(documents: Indices, ids: Indices) -> Flags:
    is_repeat = np.ones(len(ids), np.bool_)
    is_repeat[np.unique(documents << 32 | ids, return_index=True)[1]] = False
    return is_repeat
