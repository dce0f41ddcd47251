"""What is in a corpus, in numbers. Each figure keeps a place in the text that shows it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Indices, Records, records
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import document_lengths, text_lengths

_BLOCK_TOKENS = 1 << 20
_CURVE_POINTS = 500
MOST_DUPLICATE_GROUPS = 100_000  # that are listed; all are counted


@dataclass(frozen=True, eq=False)
class Duplicates:
    extra_copies: int
    extra_tokens: int
    groups: Records  # the most wasteful first: its `first` and `second` documents, and `copies`


@dataclass(frozen=True, eq=False)
class Statistics:
    counts: Indices  # of each ID
    # Each length that documents have, how many are no longer, and one that has it.
    lengths: Indices
    documents_up_to: Indices
    example_documents: Indices
    # Along the corpus: where a stretch starts, and its bytes per token.
    stretch_starts: Indices
    bytes_per_token: NDArray[np.float64]
    duplicates: Duplicates

    @cached_property
    def ranking(self) -> Indices:
        """The IDs that occur: the most frequent first, and among equals the lowest."""
        return np.argsort(-self.counts, kind="stable")[: np.count_nonzero(self.counts)]

    def share_no_longer_than(self, length: int) -> float:
        known = int(self.lengths.searchsorted(length, "right"))
        return float(self.documents_up_to[known - 1] / self.documents_up_to[-1]) if known else 0.0


def count_tokens(corpus: Corpus) -> Work[Indices]:
    """Returns how often each ID occurs."""
    counts = np.zeros(corpus.tokenizer.n_vocab, np.int64)
    for start in range(0, len(corpus), _BLOCK_TOKENS):
        counts += np.bincount(corpus.tokens[start : start + _BLOCK_TOKENS], minlength=len(counts))
        yield Progress("Counting tokens", start, len(corpus))
    return counts


def compute_statistics(corpus: Corpus) -> Work[Statistics]:
    counts = yield from count_tokens(corpus)
    starts, ratios = yield from _bytes_per_token(corpus)
    duplicates = yield from _find_duplicates(corpus)
    lengths, examples, documents = np.unique(
        document_lengths(corpus), return_index=True, return_counts=True
    )
    return Statistics(counts, lengths, np.cumsum(documents), examples, starts, ratios, duplicates)


def _bytes_per_token(corpus: Corpus) -> Work[tuple[Indices, NDArray[np.float64]]]:
    """Returns the curve's points. Each is the lowest of its stretches, so that dips stay."""
    size = 1 << max(5, min(11, (len(corpus) // _CURVE_POINTS).bit_length()))
    vocabulary = corpus.tokenizer.vocabulary
    lengths = np.where(vocabulary.is_special, 0, vocabulary.lengths)
    parts = [np.empty(0)]
    for start in range(0, len(corpus), _BLOCK_TOKENS):
        block = lengths.take(corpus.tokens[start : start + _BLOCK_TOKENS])
        firsts = np.arange(0, max(1, len(block) - size // 2), size)  # a short tail joins in
        parts.append(np.add.reduceat(block, firsts) / np.diff(firsts, append=len(block)))
        yield Progress("Measuring", start, len(corpus))
    ratios = np.concatenate(parts)
    if not len(ratios):
        return np.empty(0, np.int64), ratios
    groups = np.array_split(np.arange(len(ratios)), min(len(ratios), _CURVE_POINTS))
    lowest = np.array([group[ratios[group].argmin()] for group in groups], np.int64)
    return lowest * size, ratios[lowest]


def _find_duplicates(corpus: Corpus) -> Work[Duplicates]:
    """Groups the documents with the same tokens, by a 128-bit hash. Empty ones are left out."""
    lengths, starts = text_lengths(corpus), np.append(0, corpus.tables.document_ends)
    _, same_length, counts = np.unique(lengths, return_inverse=True, return_counts=True)
    suspects = np.flatnonzero((counts[same_length] > 1) & (lengths > 0))
    tokens, digests = np.asarray(corpus.tokens), bytearray()
    for first in range(0, len(suspects), 4096):
        some = suspects[first : first + 4096]
        for start, length in zip(starts[some].tolist(), lengths[some].tolist(), strict=True):
            digests += hashlib.sha256(tokens[start : start + length].data).digest()[:16]
        yield Progress("Looking for duplicates", first, len(suspects))

    keys = np.frombuffer(digests, np.uint64).reshape(-1, 2)
    order = np.lexsort(keys.T)  # stable, so each group stays in the order of the corpus
    is_new = np.ones(len(order), np.bool_)
    is_new[1:] = (keys[order[1:]] != keys[order[:-1]]).any(axis=1)
    firsts = np.flatnonzero(is_new)
    copies = np.diff(firsts, append=len(order))
    firsts, copies = firsts[copies > 1], copies[copies > 1]
    originals, seconds = suspects[order[firsts]], suspects[order[firsts + 1]]
    wasted = (copies - 1) * lengths[originals]
    groups = records(first=originals, second=seconds, copies=copies)
    listed = groups[np.lexsort([originals, -wasted])[:MOST_DUPLICATE_GROUPS]]
    return Duplicates(int((copies - 1).sum()), int(wasted.sum()), listed)
