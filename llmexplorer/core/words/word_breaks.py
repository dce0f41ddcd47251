"""Cut tokens into stretches at the sure breaks between words, and find the stretches that repeat.

Only a new stretch is decoded. Most are one token, which its ID identifies. The others are numbered
by a hash table that compares them whole, so no two are ever confused.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Flags, Ids, Indices
from llmexplorer.core.base.bulk import bulk_strings
from llmexplorer.core.base.bulk.packed import Packed
from llmexplorer.core.tokenizers.vocabulary import Vocabulary
from llmexplorer.core.tokenizers.word_rules import SPACE_AFTER_TEXT, Break

# Each kind of break is a bit. At these three a passage may end too.
_SPACE_AFTER_TEXT, _BEFORE_SPECIAL, _AFTER_SPECIAL = 1, 2, 4
_ENDS_A_PASSAGE = _SPACE_AFTER_TEXT | _BEFORE_SPECIAL | _AFTER_SPECIAL
# Every batch hashes the known stretches again, so batches are as large as memory allows.
_FIRST_BATCH = 8  # blocks; a small start gives a first result soon
_LARGEST_BATCH = 512
_BATCH_BYTES = 64_000_000
_MOST_KNOWN_BYTES = 32_000_000


class Middle(NamedTuple):
    """The part of a block that is in stretches: from its first end of a passage to its last."""

    span: slice
    numbered_tokens: Ids  # every other token of the span is a stretch of its own
    numbers: Ids  # of the stretches that those make up
    new_texts: Packed  # of the stretches that take the next numbers
    starts_afresh: bool  # the earlier stretches are forgotten, and the numbers start at 0


class _Cut(NamedTuple):
    span: slice
    stretches: Packed  # the tokens of those that need a number


class Stretches:
    """Numbers the distinct stretches in the order of their first places.

    A stretch of one token is numbered only in the first block that has it. That keeps its place in
    the order, and afterwards it is enough to count its ID.
    """

    def __init__(self, vocabulary: Vocabulary, breaks: Sequence[Break]) -> None:
        self._vocabulary = vocabulary
        self._ends, self._starts = _break_bits(vocabulary, breaks)
        self._forget()

    def middles(self, blocks: Iterable[Ids]) -> Iterator[Middle]:
        """Yields the middle of each block."""
        cuts, most_blocks = map(self._cut, blocks), _FIRST_BATCH
        while batch := _next_batch(cuts, most_blocks):
            yield from self._number(batch)
            batch.clear()  # before the next is gathered
            most_blocks = min(4 * most_blocks, _LARGEST_BATCH)
            if _size(self._known) > _MOST_KNOWN_BYTES:
                self._forget()

    def _forget(self) -> None:
        self._known = Packed([])
        self._was_alone = self._vocabulary.is_special.copy()  # a special token is never a word

    def _cut(self, tokens: Ids) -> _Cut:
        ids = tokens.astype(np.intp)
        breaks = self._ends.take(ids[:-1]) & self._starts.take(ids[1:])  # after each token
        ends_a_passage = (breaks & _ENDS_A_PASSAGE).astype(np.bool_).tobytes()
        span = slice(ends_a_passage.find(1) + 1, ends_a_passage.rfind(1) + 1)
        if span.start == span.stop:
            return _Cut(slice(0, 0), Packed([]))
        ids = ids[span]
        is_edge = breaks[span.start - 1 : span.stop] != 0  # before each token, and after the last
        is_alone = is_edge[:-1] & is_edge[1:]
        was_alone = is_alone & self._was_alone.take(ids)
        self._was_alone[ids[is_alone ^ was_alone]] = True
        places = np.flatnonzero(~was_alone)
        numbered = np.asarray(tokens[span].take(places), self._vocabulary.dtype)
        offsets = np.append(np.flatnonzero(is_edge.take(places)), len(places))
        return _Cut(span, Packed.cut_at(numbered.tobytes(), offsets * numbered.itemsize))

    def _number(self, cuts: Sequence[_Cut]) -> Iterator[Middle]:
        known = len(self._known)
        self._known, rows = bulk_strings.numbered([self._known, *(cut.stretches for cut in cuts)])
        for cut, numbers in zip(cuts, rows[1:], strict=True):
            first_new, known = known, max(known, int(numbers.max(initial=-1)) + 1)
            tokens = np.frombuffer(cut.stretches.data, self._vocabulary.dtype)
            texts = self._texts(first_new, known)
            yield Middle(cut.span, tokens, numbers, texts, starts_afresh=first_new == 0 < known)

    def _texts(self, first: int, stop: int) -> Packed:
        tokens = np.frombuffer(self._known.data, self._vocabulary.dtype)
        edges = self._known.offsets[first : stop + 1] // tokens.itemsize
        data, offsets = self._vocabulary.bytes_and_offsets(tokens[edges[0] : edges[-1]])
        return Packed.cut_at(data, offsets[edges - edges[0]])


def _next_batch(cuts: Iterator[_Cut], most_blocks: int) -> list[_Cut]:
    batch, size = [], 0
    for cut in islice(cuts, most_blocks):
        batch.append(cut)
        size += _size(cut.stretches)
        if size > _BATCH_BYTES:
            break
    return batch


def _size(strings: Packed) -> int:
    return len(strings.data) + strings.offsets.nbytes


def _break_bits(vocabulary: Vocabulary, breaks: Sequence[Break]) -> tuple[Ids, Ids]:
    """Returns for each token the breaks that may follow it, and those that may come before it."""
    data, offsets = vocabulary.bytes_and_offsets(np.arange(len(vocabulary)))
    text = np.frombuffer(data, np.uint8)

    def has(values: bytes, places: Indices, least_length: int = 1) -> Flags:
        is_listed = np.isin(np.arange(256), list(values))
        return is_listed[text.take(places, mode="clip")] & (vocabulary.lengths >= least_length)

    ends = np.full(len(vocabulary), _BEFORE_SPECIAL, np.uint16)
    starts = np.full(len(vocabulary), _AFTER_SPECIAL, np.uint16)
    bits = {each: _AFTER_SPECIAL << number for number, each in enumerate(breaks, 1)}
    for each, bit in {**bits, SPACE_AFTER_TEXT: _SPACE_AFTER_TEXT}.items():
        follows = has(each.after, offsets[:-1])
        if each.then is not None:
            follows &= has(each.then, offsets[:-1] + 1, least_length=2)
        ends[has(each.before, offsets[1:] - 1)] |= bit
        starts[follows] |= bit
    ends[vocabulary.is_special] |= _AFTER_SPECIAL
    starts[vocabulary.is_special] |= _BEFORE_SPECIAL
    return ends, starts
