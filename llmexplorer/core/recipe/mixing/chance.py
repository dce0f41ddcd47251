"""Seeded draws. A recipe must always give the same bytes, so no library's generator is used.

With `draw(seed, i)` as output i of SplitMix64:

- Document d of weight W is used int(W) times, and once more if
  `(draw(seed, d) >> 11) / 2**53 < W % 1`. The first pass has all that are used at least once, in
  their order; the second has all that are used at least twice, and so on.
- A mix picks among a group's documents in the order of `draw(seed + 2**62, d)`: see `shares`.
- Shuffling comes last. It sorts the places p of the training list by `draw(seed + 2**63, p)`.
"""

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
