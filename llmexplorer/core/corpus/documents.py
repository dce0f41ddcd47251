"""Questions about all the documents at once."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from llmexplorer.core.base.arrays import Indices, token_blocks
from llmexplorer.core.corpus.corpus import Corpus

_TOKENS_AT_ONCE = 1 << 17  # their offsets stay in the processor's cache


def document_lengths(corpus: Corpus) -> Indices:
    """Returns each length in tokens, the end-of-text token included."""
    ends = np.append(corpus.tables.document_ends, len(corpus))[: corpus.document_count]
    return np.diff(ends, prepend=0)


def text_lengths(corpus: Corpus) -> Indices:
    """Returns each length in tokens, without the end-of-text token where it ends in one."""
    lengths = document_lengths(corpus)
    ends = corpus.tables.document_ends
    if corpus.facts.ends_are_unmarked:
        lengths[: len(ends)] -= corpus.tokens[ends - 1] == corpus.tokenizer.end_of_text
    else:
        lengths[: len(ends)] -= 1  # the last may lack one
    return lengths


def text_length(corpus: Corpus, document_index: int) -> int:
    """Returns one entry of `text_lengths`, without the cost of them all."""
    tokens = corpus.document(document_index)
    has_end = document_index < len(corpus.tables.document_ends)
    if has_end and corpus.facts.ends_are_unmarked:
        has_end = corpus.ids(tokens.stop - 1, tokens.stop) == [corpus.tokenizer.end_of_text]
    return len(tokens) - has_end


def document_starts(corpus: Corpus) -> Indices:
    return np.append(0, corpus.tables.document_ends)[: corpus.document_count]


def text_indices(corpus: Corpus) -> Indices:
    """Returns each document's file or record, as a row of `tables.texts` and of every field."""
    firsts, starts = corpus.tables.texts["token"], document_starts(corpus)
    if np.array_equal(firsts, starts):
        return np.arange(len(starts))
    return np.ascontiguousarray(firsts).searchsorted(starts, "right") - 1


def texts_in_blocks(corpus: Corpus) -> Iterator[tuple[range, list[bytes]]]:
    """Yields some documents at a time: their numbers, and their texts without end-of-text."""
    for documents, read in text_readers(corpus):
        yield documents, read()


def text_readers(corpus: Corpus) -> Iterator[tuple[range, Callable[[], list[bytes]]]]:
    """Like `texts_in_blocks`, but leaves the decoding to a call, which any thread may make."""
    vocabulary, tokens = corpus.tokenizer.vocabulary, np.asarray(corpus.tokens)
    starts = document_starts(corpus)
    stops = starts + text_lengths(corpus)

    def read(first: int, stop: int) -> list[bytes]:
        begin, end = int(starts[first]), int(stops[stop - 1])
        if end - begin > _TOKENS_AT_ONCE:  # one long document
            return [b"".join(map(vocabulary.bytes_of, token_blocks(tokens, range(begin, end))))]
        data, offsets = vocabulary.bytes_and_offsets(tokens[begin:end])
        begins, ends = (offsets[each[first:stop] - begin].tolist() for each in (starts, stops))
        return [data[start:end] for start, end in zip(begins, ends, strict=True)]

    first = 0
    while first < len(starts):
        stop = max(first + 1, int(stops.searchsorted(starts[first] + _TOKENS_AT_ONCE, "right")))
        yield range(first, stop), partial(read, first, stop)
        first = stop
