"""Find the words (pre-tokens) and lines around a place in a corpus, without an index of them."""

from collections.abc import Iterator
from itertools import accumulate, groupby
from typing import NamedTuple

import numpy as np
import regex

from llmexplorer.core.corpus.corpus import Corpus

_CONTEXT_TOKENS = 48  # on each side: enough for the pattern to fall into step
_LONGEST_WORD = 128  # tokens on each side
_GLUE = r"[\p{M}\u200c\u200d\u2060\xad]"  # combining marks, joiners and the soft hyphen
# What no word ends inside: letters with the glue between them, or one character as readers see it.
_UNBROKEN = regex.compile(rf"(?:\p{{L}}{_GLUE}+)+(?:\p{{L}}(?!{_GLUE}))?|\X")
_BLOCK = 512  # tokens; a line that covers a whole block is cut at the block's end
_MOST_BLANKS = 100  # skipped in a row, so that a file of empty lines cannot stall a view


def word_spans(
    corpus: Corpus, start: int, stop: int, context: int = _CONTEXT_TOKENS
) -> list[range]:
    """Returns the tokens of each word that overlaps `start:stop`. A special token is one word."""
    vocabulary = corpus.tokenizer.vocabulary
    first = max(0, start - context)
    spans: list[range] = []
    ids = corpus.ids(first, stop + context)
    for is_special, group in groupby(ids, lambda token_id: token_id in vocabulary.special_ids):
        pieces = [vocabulary.pieces[token_id] for token_id in group]
        text = b"".join(pieces).decode("utf-8", "surrogateescape")
        words = corpus.tokenizer.pre_tokens(text)
        ends = set(accumulate(len(word.encode("utf-8", "surrogateescape")) for word in words))
        last = first + len(pieces)
        for end, offset in enumerate(accumulate(map(len, pieces)), first + 1):
            if is_special or offset in ends or end == last:
                spans.append(range(first, end))
                first = end
    return [span for span in spans if span.stop > start and span.start < stop]


def word_at(corpus: Corpus, token_index: int, context: int = _CONTEXT_TOKENS) -> range:
    return word_spans(corpus, token_index, token_index + 1, context)[0]


def whole_word_at(corpus: Corpus, token_index: int) -> range:
    """Returns the word as a reader sees it. GPT-2 makes four pre-tokens of "नमस्ते"."""
    spans = word_spans(corpus, max(0, token_index - _LONGEST_WORD), token_index + _LONGEST_WORD)
    bytes_of = corpus.tokenizer.vocabulary.bytes_of
    pieces = [bytes_of(corpus.tokens[span.start : span.stop]) for span in spans]
    units = _UNBROKEN.findall(b"".join(pieces).decode("utf-8", "surrogateescape"))
    ends = set(accumulate(len(unit.encode("utf-8", "surrogateescape")) for unit in units))
    start = spans[0].start
    for span, piece, offset in zip(spans, pieces, accumulate(map(len, pieces)), strict=True):
        if offset in ends or piece.endswith(b"\r"):
            if span.stop > token_index:
                return range(start, span.stop)
            start = span.stop
    return range(start, spans[-1].stop)


class Line(NamedTuple):
    tokens: range  # with the token that ends it
    text: str  # without its line end
    is_part: bool  # of a longer line


def lines_from(corpus: Corpus, token_index: int, backwards: bool = False) -> Iterator[Line]:
    """Yields the line that holds a token and those after it, or before it, but no blank ones."""
    blanks = 0
    while 0 <= token_index < len(corpus):
        line = _line_at(corpus, token_index)
        token_index = line.tokens.start - 1 if backwards else line.tokens.stop
        blanks += 1
        if line.text.strip() or blanks > _MOST_BLANKS:
            blanks = 0
            yield line


def _line_at(corpus: Corpus, token_index: int) -> Line:
    first = max(0, token_index // _BLOCK - 2) * _BLOCK
    last = min(len(corpus), first + 5 * _BLOCK)
    vocabulary, ids = corpus.tokenizer.vocabulary, corpus.tokens[first:last]
    is_marker = vocabulary.is_special[ids] & (ids != vocabulary.unknown_id)
    is_end = is_marker | (vocabulary.newline_counts[ids] > 0)
    ends = [0, len(corpus), *(np.flatnonzero(is_end) + first + 1).tolist()]
    cuts = [
        word_at(corpus, border).start
        for border in range(first + _BLOCK, min(len(corpus), last + 1), _BLOCK)
        if not is_end[border - first - _BLOCK : border - first].any()
    ]
    start = max(each for each in ends + cuts if each <= token_index)
    stop = min(each for each in ends + cuts if each > token_index)
    data = vocabulary.bytes_of(corpus.tokens[start : stop - int(is_marker[stop - 1 - first])])
    if start:  # one token may hold a line end and the next line's indent
        _, line_end, indent = vocabulary.pieces[corpus.tokens[start - 1]].rpartition(b"\n")
        data = indent + data if line_end else data
    text = data.partition(b"\n")[0].removesuffix(b"\r").decode("utf-8", "replace")
    return Line(range(start, stop), text, start not in ends or stop not in ends)
