"""A 64-bit hash for each word of many texts at once. `plain_words` defines what a word is.

All arithmetic is modulo 2^64. `span_hashes` defines a sequence's hash. A
character's value is `mixed(code point)`, and a word's is `mixed` of its characters' hash.
Changing any of this changes which near copies are proposed.
"""

import codecs
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from llmexplorer.core.base.arrays import Indices, pieces_of
from llmexplorer.core.base.bulk.span_hashes import BASE, Hashes, Spans, joined
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import document_starts, text_lengths
from llmexplorer.core.similarity.plain_words import RUN_WEIGHT, Role, folded, role_of, starts_afresh
from llmexplorer.core.similarity.said import Said, blanked

LONGEST_RUN = RUN_WEIGHT  # words, where each weighs 1
_TOKENS_AT_ONCE = 1 << 16
_CHARACTERS_AT_ONCE = 1 << 18

# By code point, and filled as characters are met: all of Unicode would take a second.
_ROLES, _VALUES = np.zeros(0x110000, np.uint8), np.zeros(0x110000, np.uint64)


def mixed(values: Hashes) -> Hashes:
    """Returns SplitMix64's output for each state."""
    values = values + np.uint64(BASE)
    values ^= values >> np.uint64(30)
    values *= np.uint64(0xBF58476D1CE4E5B9)
    values ^= values >> np.uint64(27)
    values *= np.uint64(0x94D049BB133111EB)
    values ^= values >> np.uint64(31)
    return values


@dataclass(frozen=True, eq=False)
class WordBlock:
    """The words of some texts, end to end.

    A long text comes in several blocks. They overlap, so that each run of up to `LONGEST_RUN`
    words is whole in one, and none has fewer words than that unless the text has.
    """

    owners: Indices  # the texts' numbers
    edges: Indices  # where each one's words start, and last their count
    hashes: Hashes

    @cached_property
    def spans(self) -> Spans:
        return Spans(self.hashes)

    @property
    def weights(self) -> Indices:
        """Returns 1 for each character that is a word by itself, and 2 for any other word."""
        alone = mixed(_VALUES[Role.WHOLE.value == _ROLES])
        return np.where(np.isin(self.hashes, alone), 1, 2)

    def runs(self, length: int) -> tuple[Indices, Indices]:
        """Returns where each run of this many words starts, and how many runs each text has."""
        counts = np.maximum(np.diff(self.edges) - (length - 1), 0)
        before = np.cumsum(counts) - counts
        return np.arange(counts.sum()) + np.repeat(self.edges[:-1] - before, counts), counts


class DocumentWords:
    """Hashes the words that any documents of a corpus say."""

    def __init__(self, corpus: Corpus) -> None:
        self._vocabulary, self._tokens = corpus.tokenizer.vocabulary, np.asarray(corpus.tokens)
        self._starts, self.lengths = document_starts(corpus), text_lengths(corpus)
        self._said = Said(corpus)

    def blocks(self, documents: Indices) -> Iterator[WordBlock]:
        for group in groups_of(self.lengths[documents], _TOKENS_AT_ONCE):
            owners = documents[group]
            starts, lengths = self._starts[owners], self.lengths[owners]
            if lengths[0] > _TOKENS_AT_ONCE:
                yield from _blocks_of_long_text(
                    owners, codecs.iterdecode(self._pieces(owners[0]), "utf-8", "replace")
                )
                continue
            edges = np.append(0, np.cumsum(lengths))
            at = np.arange(edges[-1]) + np.repeat(starts - edges[:-1], lengths)
            data, offsets = self._vocabulary.bytes_and_offsets(self._tokens.take(at))
            if (has_turns := self._said.has_turns[owners]).any():
                is_said = self._said.holds(at) | np.repeat(~has_turns, lengths)
                data = blanked(data, offsets, is_said)
            spans = pairwise(offsets[edges].tolist())
            yield _block(owners, [data[a:b].decode("utf-8", "replace") for a, b in spans])

    def _pieces(self, document: int) -> Iterator[bytes]:
        start = self._starts[document]
        for piece in pieces_of(range(start, start + self.lengths[document]), _TOKENS_AT_ONCE):
            at = np.arange(piece.start, piece.stop)
            data, offsets = self._vocabulary.bytes_and_offsets(self._tokens.take(at))
            has_turns = self._said.has_turns[document]
            yield blanked(data, offsets, self._said.holds(at)) if has_turns else data


def blocks_of_texts(texts: Sequence[str]) -> Iterator[WordBlock]:
    sizes = np.fromiter(map(len, texts), np.int64, len(texts))
    for group in groups_of(sizes, _CHARACTERS_AT_ONCE):
        owners, first = np.arange(group.start, group.stop), texts[group.start]
        if len(first) > _CHARACTERS_AT_ONCE:
            pieces = pieces_of(range(len(first)), _CHARACTERS_AT_ONCE)
            yield from _blocks_of_long_text(owners, (first[p.start : p.stop] for p in pieces))
        else:
            yield _block(owners, texts[group])


def groups_of(sizes: Indices, most: int) -> Iterator[slice]:
    """Cuts items into groups of about this size together. A larger item stands alone."""
    ends, first = np.cumsum(sizes + 1), 0
    while first < len(sizes):
        stop = max(first + 1, int(ends.searchsorted(ends[first] - sizes[first] + most)))
        yield slice(first, stop)
        first = stop


def _block(owners: Indices, texts: Sequence[str]) -> WordBlock:
    texts = list(map(folded, texts))
    hashes, starts, _ = _words_in(" ".join(texts))
    ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
    return WordBlock(owners, np.append(0, starts.searchsorted(ends)), mixed(hashes))


def _blocks_of_long_text(owner: Indices, pieces: Iterable[str]) -> Iterator[WordBlock]:
    held, is_first = np.zeros(0, np.uint64), True
    for hashes in _whole_words(pieces):
        held = np.append(held, mixed(hashes))
        if len(held) >= LONGEST_RUN:
            yield WordBlock(owner, np.array([0, len(held)]), held)
            held, is_first = held[1 - LONGEST_RUN :], False
    if is_first:
        yield WordBlock(owner, np.array([0, len(held)]), held)


def _folded_pieces(pieces: Iterable[str]) -> Iterator[str]:
    """A piece's last letter waits for the next piece, which may start with its accent."""
    waiting = ""
    for piece in pieces:
        cut = next((at for at in reversed(range(len(piece))) if starts_afresh(piece[at])), None)
        if cut is None:
            waiting += piece
        else:
            yield folded(waiting + piece[:cut])
            waiting = piece[cut:]
    yield folded(waiting)


def _whole_words(pieces: Iterable[str]) -> Iterator[Hashes]:
    """Yields the hashes of the words of a text whose pieces may end inside one."""
    begun, begun_length = 0, 0  # the word that the last piece ended in
    for piece in filter(None, _folded_pieces(pieces)):
        hashes, starts, stops = _words_in(piece)
        if begun_length and role_of(piece[0]) is Role.PART:
            hashes[0] = joined(begun, begun_length, int(hashes[0]))
            starts[0] -= begun_length
        elif begun_length:
            yield np.array([begun], np.uint64)
        begun_length = 0
        if role_of(piece[-1]) is Role.PART:
            begun, begun_length, hashes = int(hashes[-1]), int(stops[-1] - starts[-1]), hashes[:-1]
        yield hashes
    if begun_length:
        yield np.array([begun], np.uint64)


def _words_in(text: str) -> tuple[Hashes, Indices, Indices]:
    """Returns the hash of each word's characters, where it starts, and where it stops."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.intp)
    roles = _ROLES.take(codes)
    if not roles.all():
        new = np.unique(codes[roles == 0])
        _VALUES[new] = mixed(new.astype(np.uint64))  # first: another thread trusts a known role
        _ROLES[new] = [role_of(chr(code)) for code in new.tolist()]
        roles = _ROLES.take(codes)
    is_in_word, is_part = roles != Role.GAP.value, roles == Role.PART.value
    is_joint = np.zeros(len(codes) + 1, np.bool_)  # between two characters of one word
    np.logical_and(is_part[:-1], is_part[1:], out=is_joint[1:-1])
    starts = np.flatnonzero(is_in_word & ~is_joint[:-1])
    stops = np.flatnonzero(is_in_word & ~is_joint[1:]) + 1
    return Spans(_VALUES.take(codes)).between(starts, stops), starts, stops
