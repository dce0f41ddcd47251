"""Repeat training documents by their weights, and shuffle them.

The same recipe must give the same bytes in every release, so chance here comes from SplitMix64,
which is written out below, and from no library's generator.
"""

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.work import Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.columns.rules import holds
from llmexplorer.core.columns.values import Numbers

MOST_REPEATS = 20_000_000  # each takes about 40 bytes
_FOR_WEIGHTS, _FOR_ORDER = 0, 1 << 63  # added to the seed, so that the two draw apart


def split_mix(seed: int, draws: Indices) -> NDArray[np.uint64]:
    """Returns these outputs, counted from 0, of SplitMix64 started at `seed`."""
    state = (draws + 1).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed % 2**64)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    outputs: NDArray[np.uint64] = state ^ (state >> np.uint64(31))
    return outputs


def weights_of(cache: ResultCache, weight: tuple[tuple[str, float], ...]) -> Work[Numbers]:
    """Returns each document's weight: that of the first rule that holds, or else 1."""
    weights = np.ones(cache.corpus.document_count)
    for rule, value in reversed(weight):
        weights[(yield from holds(cache, rule))] = value
    return weights


def passes(documents: Indices, weights: Numbers, seed: int) -> Indices:
    """Returns places in `documents`: all that are used once, then all that are used again, ...

    >>> passes(np.arange(3), weights=np.array([2.0, 0.0, 1.0]), seed=0).tolist()
    [0, 2, 0]
    """
    fractions, wholes = np.modf(weights[documents])
    chances = (split_mix(seed + _FOR_WEIGHTS, documents) >> np.uint64(11)) / 2**53
    uses = wholes.astype(np.int64) + (chances < fractions)
    if uses.sum() - len(uses) > MOST_REPEATS:
        raise SettingError(
            f"The weights ask for {uses.sum() - len(uses):,} repeats of documents, and the limit "
            f"is {MOST_REPEATS:,}. Lower them, or train for more epochs."
        )
    found = [np.flatnonzero(uses)]
    while len(found[-1]):
        found.append(found[-1][uses[found[-1]] > len(found)])
    return np.concatenate(found)


def shuffled_places(count: int, seed: int) -> Indices:
    return np.argsort(split_mix(seed + _FOR_ORDER, np.arange(count)))  # no two draws are equal
