"""How much of each document lies in runs of words that it repeats.

A run can repeat only if both its shorter runs do, so each size looks at fewer places than the last.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Flags, Indices
from llmexplorer.core.columns.signals.definitions import DUPLICATE_SIZES, TOP_SIZES


def share(parts: NDArray[Any], wholes: NDArray[Any]) -> NDArray[np.float64]:
    """A share of nothing is 0."""
    shares: NDArray[np.float64] = np.where(wholes, parts, 0) / np.maximum(wholes, 1)
    return shares


def ngram_shares(
    documents: Indices, words: Indices, lengths: Indices, count: int
) -> dict[str, NDArray[Any]]:
    """Takes each word's document, number and length, for `count` documents.

    There are fewer than 2**21 words and documents, so that three numbers fit in a key.
    """
    before = np.append(0, lengths.cumsum())  # the characters before each word
    characters = np.bincount(documents, lengths, count)
    places, runs, _, _ = _repeated(np.arange(len(words)), documents * len(words) + words)
    shares = {}
    for size in range(TOP_SIZES.start, DUPLICATE_SIZES.stop):
        # Runs are numbered by document, so one that crosses into the next never repeats.
        pairs = np.flatnonzero(np.diff(places) == 1)
        keys = runs[pairs] * len(words) + runs[pairs + 1]
        places, runs, times, is_first = _repeated(places[pairs], keys)
        if size in TOP_SIZES:
            firsts = places[is_first]
            sizes = before[firsts + size] - before[firsts]
            best = np.zeros(count, np.int64)  # the commonest, and of those the longest
            np.maximum.at(best, documents[firsts], times[is_first] << 40 | sizes)
            covered = (best >> 40) * (best & ((1 << 40) - 1))
            shares[f"top_{size}gram"] = np.minimum(share(covered, characters), 1)
        else:
            starts = places[~is_first]
            stops = np.minimum(starts + size, np.append(starts[1:], len(words)))  # no word twice
            amounts = np.bincount(documents[starts], before[stops] - before[starts], count)
            shares[f"duplicate_{size}grams"] = share(amounts, characters)
    return shares


def _repeated(places: Indices, keys: Indices) -> tuple[Indices, Indices, Indices, Flags]:
    """Returns the places whose key repeats; its number; how often it occurs; and if it is new."""
    if not len(keys):
        return places, keys, keys, np.zeros(0, np.bool_)
    # Each key carries its index in its low bits: sorting values is far quicker than `argsort`.
    bits = len(keys).bit_length()
    packed = np.sort(keys << bits | np.arange(len(keys)))
    is_new = np.append(True, np.diff(packed >> bits) != 0)
    repeating = np.flatnonzero(~(is_new & np.append(is_new[1:], True)))
    is_first = is_new[repeating]
    runs = is_first.cumsum() - 1
    indices = packed[repeating] & ((1 << bits) - 1)
    order = np.sort(indices << bits | np.arange(len(indices))) & ((1 << bits) - 1)
    runs = runs[order]
    return places[indices[order]], runs, np.bincount(runs)[runs], is_first[order]
