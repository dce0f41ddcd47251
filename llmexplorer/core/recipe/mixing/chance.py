"""Seeded draws. A recipe must always give the same bytes, so no library's generator is used."""

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Indices


def split_mix(seed: int, draws: Indices) -> NDArray[np.uint64]:
    """Returns these outputs, counted from 0, of SplitMix64 started at `seed`."""
    state = (draws + 1).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed % 2**64)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    outputs: NDArray[np.uint64] = state ^ (state >> np.uint64(31))
    return outputs
