"""The lines of a corpus, found from any token in either direction, without an index of them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.words.nearby import word_at

_BLOCK = 512  # tokens; a line that covers a whole block is cut at the block's end
_MOST_BLANKS = 100  # skipped in a row, so that a file of empty lines cannot stall a view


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
