"""MinHash signatures, whose bands propose the documents that may be near copies.

A shingle, a run of five words, counts as the upper 32 bits of its hash, made odd. Value i of a
signature takes the least product of a shingle and factor i, multiplies it by `_SCRAMBLE`, both
modulo 2^32, and keeps the upper 8 bits. Factor i is the upper 32 bits of `mixed(i)`, made odd.

Two documents of similarity s share one of the 16 bands of 4 with the chance 1 - (1 - s^4)^16:
99.98 % at 0.8.
"""

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Flags, Indices, Records
from llmexplorer.core.base.bulk.span_hashes import Hashes
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.spreading import by_excerpts
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.similarity.plain_words import SHINGLE_WORDS
from llmexplorer.core.similarity.word_hashes import DocumentWords, WordBlock, mixed

VALUES, BANDS = 64, 16
STAGE = "Looking for near copies"
_SCRAMBLE = np.uint32(0x9E3779B1)
_CANDIDATE = np.dtype([("document", np.int64), ("signature", np.uint8, VALUES)])


def candidates_of(corpus: Corpus) -> Work[Records]:
    """Returns each `document` that shares a band with another, and its `signature`."""
    documents, signatures = yield from signatures_of(corpus)
    is_candidate = np.zeros(len(documents), np.bool_)
    for band in bands_of(signatures).T:
        order, is_first = sorted_band(band)
        is_candidate[order[~(is_first & np.roll(is_first, -1))]] = True
        yield Progress(STAGE)
    candidates = np.empty(int(is_candidate.sum()), _CANDIDATE)
    candidates["document"], candidates["signature"] = (
        documents[is_candidate],
        signatures[is_candidate],
    )
    return candidates


def signatures_of(corpus: Corpus) -> Work[tuple[Indices, NDArray[np.uint8]]]:
    """Returns the documents that have a shingle, and their signatures."""
    found = yield from by_excerpts(corpus, STAGE, _signatures_in)
    if len(found) == 1:
        return found[0]
    documents = np.concatenate([first + own for first, (own, _) in found.items()])
    return documents, np.concatenate([signatures for _, signatures in found.values()])


def _signatures_in(corpus: Corpus) -> Work[tuple[Indices, NDArray[np.uint8]]]:
    count = corpus.document_count
    documents, signatures = np.empty(count, np.int64), np.empty((count, VALUES), np.uint8)
    factors = _odd_halves(mixed(np.arange(VALUES, dtype=np.uint64)))
    filled, last_lows = 0, np.zeros(VALUES, np.uint32)
    for block in DocumentWords(corpus).blocks(np.arange(count)):
        shingles, counts = shingles_of(block)
        owners = block.owners[counts > 0]
        if len(owners):
            lows = _lows(_odd_halves(shingles), counts[counts > 0], factors)
            if filled and documents[filled - 1] == owners[0]:  # a long document goes on
                filled, lows = filled - 1, np.minimum(lows, last_lows)
            rows = slice(filled, filled + len(owners))
            documents[rows], signatures[rows] = owners, (lows * _SCRAMBLE) >> 24
            filled, last_lows = rows.stop, lows[-1]
        yield Progress(STAGE, int(block.owners[-1]), count)
    return documents[:filled], signatures[:filled]


def shingles_of(block: WordBlock) -> tuple[Hashes, Indices]:
    """Returns the hashes of all shingles, and how many each text has."""
    starts, counts = block.runs(SHINGLE_WORDS)
    return block.spans.between(starts, starts + SHINGLE_WORDS), counts


def bands_of(signatures: NDArray[np.uint8]) -> NDArray[np.uint32]:
    return signatures.view("<u4")


def sorted_band(band: NDArray[np.uint32]) -> tuple[Indices, Flags]:
    """Returns the rows in the order of their values, and which is the first with its value."""
    keys = band.astype(np.uint64) << np.uint64(32) | np.arange(len(band), dtype=np.uint64)
    keys.sort()  # several times faster than argsort
    is_first = np.diff((keys >> np.uint64(32)).astype(np.int64), prepend=-1) != 0
    return keys.astype(np.uint32).astype(np.int64), is_first


def _odd_halves(hashes: Hashes) -> NDArray[np.uint32]:
    return (hashes >> np.uint64(32)).astype(np.uint32) | np.uint32(1)


def _lows(
    shingles: NDArray[np.uint32], counts: Indices, factors: NDArray[np.uint32]
) -> NDArray[np.uint32]:
    """Returns for each text and factor the least product."""
    firsts, products = np.cumsum(counts) - counts, np.empty_like(shingles)
    lows = np.empty((len(factors), len(counts)), np.uint32)
    for factor, row in zip(factors, lows, strict=True):
        np.multiply(shingles, factor, out=products)
        np.minimum.reduceat(products, firsts, out=row)
    return lows.T
