"""Where a token stands in its source, and which token stands at a line or a byte."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass

import numpy as np

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.corpus import tables
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.tables import MARK_BYTES, MARK_NEWLINES, MARK_TOKEN, TEXT_TOKEN


@dataclass(frozen=True)
class Place:
    source: str
    record: int  # from 1 in its file; 0 where the file is one text
    line: int  # from 1 in its file
    document: int  # from 0 in the corpus

    def __str__(self) -> str:
        record = f", record {self.record:,}" if self.record else ""
        return f"{self.source}{record}, line {self.line:,}"


def place_of(corpus: Corpus, token_index: int, bytes_in: int = 0) -> Place:
    """`bytes_in` points inside the token, which may span lines."""
    text = corpus.tables.texts[_text_of(corpus, token_index)].tolist()
    name = corpus.tables.names[text[tables.TEXT_NAME_START] : text[tables.TEXT_NAME_END]]
    record, line = text[tables.TEXT_RECORD], text[tables.TEXT_LINE]
    if not record:  # a record is one line of its file, whatever line ends it holds
        line += _before(corpus, token_index, MARK_NEWLINES)
        line -= _before(corpus, text[TEXT_TOKEN], MARK_NEWLINES)
        piece = corpus.tokenizer.vocabulary.pieces[corpus.tokens[token_index]]
        line += piece.count(b"\n", 0, bytes_in)
    return Place(name.tobytes().decode(), record, line, corpus.document_of(token_index))


def token_at_line(corpus: Corpus, line: int, near: int = 0) -> int:
    """The first token on this line of the file that holds the token `near`, or that file's last."""
    texts = corpus.tables.texts
    text_index = _text_of(corpus, near)
    if texts[text_index, tables.TEXT_RECORD]:
        names, name = texts[:, tables.TEXT_NAME_START], texts[text_index, tables.TEXT_NAME_START]
        first, last = bisect_left(names, name), bisect_right(names, name) - 1
        return int(texts[bisect_left(texts[:, tables.TEXT_LINE], line, first, last), TEXT_TOKEN])
    return _token_in_text(
        corpus, text_index, MARK_NEWLINES, line - int(texts[text_index, tables.TEXT_LINE])
    )


def bookmark(corpus: Corpus, token_index: int) -> tuple[int, int]:
    """A place that holds under any tokenizer: which text, and how many bytes into it."""
    text_index = _text_of(corpus, token_index)
    start = int(corpus.tables.texts[text_index, TEXT_TOKEN])
    # The token's middle: under a lossy tokenizer, offsets can be a byte or two off.
    half = int(corpus.tokenizer.vocabulary.lengths[corpus.tokens[token_index]]) // 2
    return text_index, _before(corpus, token_index, MARK_BYTES) - _before(
        corpus, start, MARK_BYTES
    ) + half


def token_at_bookmark(corpus: Corpus, mark: tuple[int, int]) -> int:
    if mark[0] >= len(corpus.tables.texts):
        return len(corpus) - 1
    return _token_in_text(corpus, mark[0], MARK_BYTES, mark[1])


def _text_of(corpus: Corpus, token_index: int) -> int:
    return bisect_right(corpus.tables.texts[:, TEXT_TOKEN], token_index) - 1


def _running_totals(corpus: Corpus, mark_index: int, column: int) -> tuple[int, Indices]:
    """A mark's token, and the bytes or newlines before each token from there to the next mark."""
    mark, *following = corpus.tables.marks[mark_index : mark_index + 2].tolist()
    stop = following[0][MARK_TOKEN] if following else len(corpus)
    vocabulary = corpus.tokenizer.vocabulary
    amounts = vocabulary.lengths if column == MARK_BYTES else vocabulary.newline_counts
    totals = np.append(0, np.cumsum(amounts.take(corpus.tokens[mark[MARK_TOKEN] : stop])))
    if following and totals[-1]:  # a lossy tokenizer's pieces only roughly add up to the text
        totals = totals * (following[0][column] - mark[column]) // totals[-1]
    return mark[MARK_TOKEN], totals + mark[column]


def _before(corpus: Corpus, token_index: int, column: int) -> int:
    mark_index = bisect_right(corpus.tables.marks[:, MARK_TOKEN], token_index) - 1
    start, totals = _running_totals(corpus, mark_index, column)
    return int(totals[token_index - start])


def _token_in_text(corpus: Corpus, text_index: int, column: int, amount: int) -> int:
    """The token that holds the point `amount` bytes or newlines into a text."""
    starts = corpus.tables.texts[:, TEXT_TOKEN]
    first = int(starts[text_index])
    end = int(starts[text_index + 1]) if text_index + 1 < len(starts) else len(corpus)
    if amount <= 0:
        return min(first, len(corpus) - 1)
    wanted = _before(corpus, first, column) + amount
    mark_index = bisect_left(corpus.tables.marks[:, column], wanted) - 1
    start, totals = _running_totals(corpus, mark_index, column)
    reached = int(totals[1:].searchsorted(wanted))
    if reached + 1 < len(totals) and totals[reached + 1] == wanted:
        piece = corpus.tokenizer.vocabulary.pieces[corpus.tokens[start + reached]]
        reached += column == MARK_BYTES or piece.endswith(b"\n")  # the point is at the token's end
    return max(0, min(max(first, start + reached), end - 1))
