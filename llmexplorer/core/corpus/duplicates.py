"""Which documents have the same tokens. A hash proposes, and a comparison decides."""

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Ids, Indices, blocks
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import document_starts, text_lengths

_BASE = 0x9E3779B97F4A7C15  # odd, so that it has an inverse modulo 2^64
_MODULUS = 1 << 64
_STAGE = "Looking for duplicates"
_Hashes = NDArray[np.uint64]


def first_copies(corpus: Corpus) -> Work[Indices]:
    """Returns, for each document, the first one with the same tokens, end-of-text aside.

    A document that repeats no earlier one gets its own index.
    """
    tokens = np.asarray(corpus.tokens)
    starts, lengths = document_starts(corpus), text_lengths(corpus)
    hashes = yield from _hashes(tokens, starts, starts + lengths)
    _, earliest, group = np.unique(hashes, return_index=True, return_inverse=True)
    firsts = earliest[group].astype(np.int64)

    is_unlike = lengths != lengths[firsts]
    suspects = np.flatnonzero((firsts != np.arange(len(firsts))) & ~is_unlike)
    is_unlike[suspects] = yield from _differ(
        tokens, starts[suspects], starts[firsts[suspects]], lengths[suspects]
    )
    # What merely shares a hash with its group's first is rare enough for a plain loop.
    seen: dict[bytes, int] = {}
    for document in np.flatnonzero(is_unlike).tolist():
        content = tokens[starts[document] :][: lengths[document]].tobytes()
        firsts[document] = seen.setdefault(content, document)
    return firsts


def _hashes(tokens: Ids, starts: Indices, stops: Indices) -> Work[_Hashes]:
    """Returns the sum of `(id + 1) * base ** position` over each span, modulo 2^64.

    One running sum over the corpus serves all spans: a span's part of it is divided by the
    power at its start.
    """
    inverse = pow(_BASE, -1, _MODULUS)
    hashes, divisors = np.zeros(len(starts), np.uint64), np.ones(len(starts), np.uint64)
    pieces = list(blocks(range(len(tokens)), values_each=4))  # these stay in the processor's cache
    size = len(pieces[0]) if pieces else 0
    powers, inverse_powers = _powers(_BASE, size), _powers(inverse, size)
    sums = np.zeros(size + 1, np.uint64)
    for block in pieces:
        terms = tokens[block.start : block.stop].astype(np.uint64) + np.uint64(1)
        terms *= powers[: len(block)]
        np.cumsum(terms, out=sums[1 : len(block) + 1])
        touched = slice(stops.searchsorted(block.start, "right"), starts.searchsorted(block.stop))
        begins, ends = starts[touched] - block.start, stops[touched] - block.start
        parts = sums[ends.clip(max=len(block))] - sums[begins.clip(min=0)]
        hashes[touched] += parts * np.uint64(pow(_BASE, block.start, _MODULUS))
        here = inverse_powers[begins.clip(min=0)] * np.uint64(pow(inverse, block.start, _MODULUS))
        divisors[touched] = np.where(begins >= 0, here, divisors[touched])
        yield Progress(_STAGE, block.start, len(tokens))
    return hashes * divisors


def _powers(base: int, count: int) -> _Hashes:
    factors = np.full(count, base, np.uint64)
    factors[:1] = 1
    return np.cumprod(factors)


def _differ(
    tokens: Ids, starts: Indices, other_starts: Indices, lengths: Indices
) -> Work[NDArray[np.bool_]]:
    """Tells for each pair of spans whether any token differs. They are read as if end to end."""
    ends, total = np.cumsum(lengths), int(lengths.sum())
    begins = ends - lengths
    differs = np.zeros(len(starts), np.bool_)
    for block in blocks(range(total), values_each=4):
        touched = np.arange(
            ends.searchsorted(block.start, "right"), begins.searchsorted(block.stop)
        )
        counts = ends[touched].clip(max=block.stop) - begins[touched].clip(min=block.start)
        positions = np.arange(block.start, block.stop)
        ours, theirs = (
            tokens.take(positions + np.repeat(each[touched] - begins[touched], counts))
            for each in (starts, other_starts)
        )
        differs[ends.searchsorted(positions[ours != theirs], "right")] = True
        yield Progress("Comparing copies", block.start, total)
    return differs
