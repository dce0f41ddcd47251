"""The hash of a sequence: the sum of `value * BASE ** position`, modulo 2^64.

Recipes depend on it to give the same bytes in every release, so it must not change.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Indices

Hashes = NDArray[np.uint64]
BASE = 0x9E3779B97F4A7C15  # odd, so that it has an inverse
MODULUS = 1 << 64


@cache
def _powers(bits: int) -> tuple[Hashes, Hashes]:
    """Returns the first 2^bits powers of the base, and of its inverse."""
    factors = np.empty((2, 1 << bits), np.uint64)
    factors[0], factors[1], factors[:, 0] = BASE, pow(BASE, -1, MODULUS), 1
    powers = np.cumprod(factors, axis=1)
    return powers[0], powers[1]


class Spans:
    """Hashes any span of a sequence in constant time, from one running sum."""

    def __init__(self, values: Hashes) -> None:
        powers, self._inverses = _powers(len(values).bit_length())
        self._sums = np.zeros(len(values) + 1, np.uint64)
        np.multiply(values, powers[: len(values)], out=self._sums[1:])
        np.cumsum(self._sums, out=self._sums)

    def between(self, starts: Indices, stops: Indices) -> Hashes:
        hashes: Hashes = self._sums.take(stops) - self._sums.take(starts)
        return hashes * self._inverses.take(starts)


def joined(head: int, head_length: int, tail: int) -> int:
    """Returns the hash of a sequence from those of its two parts."""
    return (head + tail * pow(BASE, head_length, MODULUS)) % MODULUS
