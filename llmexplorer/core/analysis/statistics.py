"""What is in a corpus, in numbers. Each figure keeps a place in the text that shows it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.analysis.duplicates import find_duplicates
from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import document_lengths

_BLOCK_TOKENS = 1 << 20
_CURVE_POINTS = 500


@dataclass(frozen=True, eq=False)
class Statistics:
    counts: Indices  # of each ID
    # Each length that documents have, how many are no longer, their tokens, and one that has it.
    lengths: Indices
    documents_up_to: Indices
    tokens_up_to: Indices
    example_documents: Indices
    # Along the corpus: where the lowest stretch of each part starts, and its bytes per token.
    stretch_starts: Indices
    bytes_per_token: NDArray[np.float64]
    duplicate_documents: int
    duplicate_tokens: int

    @cached_property
    def ranking(self) -> Indices:
        """The IDs that occur: the most frequent first, and among equals the lowest."""
        return np.argsort(-self.counts, kind="stable")[: np.count_nonzero(self.counts)]

    def shares_that_fit(self, length: int) -> tuple[float, float]:
        """Returns the share of documents with up to `length` tokens, and of the tokens in them."""
        known = int(self.lengths.searchsorted(length, "right"))
        if not known:
            return 0.0, 0.0
        documents, tokens = self.documents_up_to, self.tokens_up_to
        return float(documents[known - 1] / documents[-1]), float(tokens[known - 1] / tokens[-1])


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
    duplicates = yield from find_duplicates(corpus)
    lengths, examples, documents = np.unique(
        document_lengths(corpus), return_index=True, return_counts=True
    )
    return Statistics(
        counts=counts,
        lengths=lengths,
        documents_up_to=np.cumsum(documents),
        tokens_up_to=np.cumsum(documents * lengths),
        example_documents=examples,
        stretch_starts=starts,
        bytes_per_token=ratios,
        duplicate_documents=duplicates.extra_copies,
        duplicate_tokens=duplicates.extra_tokens,
    )


def stretch_length(corpus: Corpus) -> int:
    """Returns over how many tokens a point of the curve of bytes per token is measured."""
    return 1 << max(5, min(11, (len(corpus) // _CURVE_POINTS).bit_length()))


def _bytes_per_token(corpus: Corpus) -> Work[tuple[Indices, NDArray[np.float64]]]:
    """Returns the curve's points. Each is the lowest of its stretches, so that dips stay."""
    size = stretch_length(corpus)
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
