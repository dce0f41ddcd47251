"""Questions about all the documents at once, and their text: whole, or in passages."""

import codecs
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices, pieces_of, token_blocks
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.tokenizers.cuts import last_cut_between_words, last_space_after_text
from llmexplorer.core.tokenizers.vocabulary import Vocabulary

_TOKENS_AT_ONCE = 1 << 17  # their offsets stay in the processor's cache
_BLOCK_TOKENS = 1 << 17
_LONGEST_WORD = 1 << 20  # characters; an unbroken run is cut here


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


def passages(corpus: Corpus) -> Iterator[tuple[int, list[str]]]:
    """Yields for each block the index of the token after it, and its passages."""
    reader = PassageReader(corpus.tokenizer.vocabulary)
    for block in blocks_in(range(len(corpus))):
        tokens = corpus.tokens[block.start : block.stop]
        yield block.stop, reader.read(tokens, is_last=block.stop == len(corpus))


def blocks_in(span: range) -> Iterator[range]:
    return pieces_of(span, _BLOCK_TOKENS)


class PassageReader:
    """Reads tokens back as text, in passages that never cut a word or cross a special token."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._pending = ""

    def read(self, tokens: Ids, is_last: bool) -> list[str]:
        """Returns the passages that these tokens finish. Unless they are last, the rest waits."""
        data, offsets = self._vocabulary.bytes_and_offsets(tokens)
        specials = np.flatnonzero(self._vocabulary.is_special[tokens]).tolist()
        texts = []
        for before, after in pairwise([-1, *specials, len(tokens)]):
            is_closed = after < len(tokens) or is_last
            part = data[offsets[before + 1] : offsets[after]]
            text = self._pending + self._decoder.decode(part, is_closed)
            cut = len(text) if is_closed else last_space_after_text(text)
            if len(text) - cut > _LONGEST_WORD:
                cut = last_cut_between_words(text) or len(text)
            texts.append(text[:cut])
            self._pending = text[cut:]
        return texts
