"""Sort millions of byte strings that lie in one buffer, without a Python object for each."""

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.tables import Bytes

_STEP = 7  # bytes that are compared at once: with 9 bits for each, they fit an int64
# Capitals sort with small letters, and 0 is kept for "the string has ended".
_WEIGHTS = np.frombuffer(bytes(range(256)).lower(), np.uint8).astype(np.int64) + 1


def string_ranks(text: Bytes, starts: Indices, stops: Indices) -> Work[Indices]:
    """Returns for each string how many come before it. A to Z count as a to z."""
    ranks, tied, depth = np.zeros(len(starts), np.int64), np.arange(len(starts)), 0
    while len(tied) and len(text):
        keys, at, ends = np.zeros(len(tied), np.int64), starts[tied] + depth, stops[tied]
        for offset in range(_STEP):
            weights = _WEIGHTS[text.take(at + offset, mode="clip")]
            keys = keys << 9 | np.where(at + offset < ends, weights, 0)
        order = np.lexsort([keys, ranks[tied]])
        tied, keys = tied[order], keys[order]
        old = ranks[tied]
        opens_tie = np.append(True, old[1:] != old[:-1])
        opens_run = opens_tie | np.append(True, keys[1:] != keys[:-1])
        ranks[tied] += _latest(opens_run) - _latest(opens_tie)
        is_alone = opens_run & np.append(opens_run[1:], True)
        tied, depth = tied[~is_alone & (keys & 0x1FF != 0)], depth + _STEP
        yield Progress("Sorting", len(starts) - len(tied), len(starts))
    return ranks


def _latest(flags: NDArray[np.bool_]) -> Indices:
    """Returns for each position the last one up to it whose flag is set."""
    return np.maximum.accumulate(np.where(flags, np.arange(len(flags)), 0))
