"""The order of a `DataLoader(shuffle=True)` that is iterated right after `manual_seed(seed)`.

It is computed with NumPy, because importing torch takes longer than most exports and
`torch.randperm` cannot be cancelled. Both libraries use the same Mersenne Twister, and the tests
hold this module to a real `DataLoader`. No global random state is touched.

The order of an export's later epochs is here too, and depends on no library's generator.
"""

import hashlib

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.sampling.batches import Batches
from llmexplorer.core.sampling.windows import Windows

# 400 MB of order. Past 2^32 / 20, torch also changes its algorithm.
MOST_SHUFFLED_WINDOWS = 100_000_000
_MOST_SWAPS_AT_ONCE = 1 << 16
_ROUNDS = 8


def too_many_to_shuffle(window_count: int) -> Problem:
    message = (
        f"{window_count:,} windows are too many to shuffle; the limit is "
        f"{MOST_SHUFFLED_WINDOWS:,}. Turn shuffle off, or raise the stride."
    )
    fix = Fix("Keep the order", {"shuffle": False})
    return Problem(Kind.TOO_MANY_TO_SHUFFLE, message, fix, {"windows": window_count}, True)


def order_batches(windows: Windows, invertible: bool = False) -> Work[Batches]:
    """Puts the windows in order. `invertible` doubles the memory and makes `place_of` instant."""
    if not windows.spec.shuffle:
        return Batches(windows)
    if windows.count > MOST_SHUFFLED_WINDOWS:
        raise ExplorerError(too_many_to_shuffle(windows.count))
    order = yield from shuffled(windows.count, windows.spec.seed)
    if not invertible:
        return Batches(windows, order)
    inverse = np.empty_like(order)
    for first in range(0, len(order), 1 << 20):
        part = order[first : first + (1 << 20)]
        inverse[part] = np.arange(first, first + len(part), dtype=np.int32)
        yield Progress("Shuffling", len(order), len(order))
    return Batches(windows, order, inverse)


def shuffled(count: int, seed: int) -> Work[NDArray[np.int32]]:
    """Returns 0 to count - 1, shuffled as Fisher and Yates do it.

    Each position in turn swaps with a random one from there on. That is the loop below, which
    `_swap_in_turn` runs for thousands of positions at once:

        for position in range(count - 1):
            partner = position + draw() % (count - position)
            order[position], order[partner] = order[partner], order[position]
    """
    # The loader draws two 64-bit numbers, and the low half of the second seeds the permutation.
    twister = np.random.RandomState(_draw(np.random.RandomState(seed & 0xFFFFFFFF), 4)[3])
    order = np.arange(count, dtype=np.int32)
    first = 0
    while first < count - 1:
        left = count - first
        size = min(left - 1, max(256, min(left // 64, _MOST_SWAPS_AT_ONCE)))
        positions = np.arange(first, first + size, dtype=np.int64)
        _swap_in_turn(order, positions, positions + _draw(twister, size) % (count - positions))
        first += size
        yield Progress("Shuffling", first, count)
    return order


def _draw(twister: "np.random.RandomState", count: int) -> Indices:
    return twister.randint(0, 2**32, size=count, dtype=np.uint32).astype(np.int64)


def _swap_in_turn(order: NDArray[np.int32], positions: Indices, partners: Indices) -> None:
    """Swaps that share no position with another happen at once; the few others, one by one."""
    entangled = partners <= positions[-1]
    entangled[partners[entangled] - positions[0]] = True
    by_partner = np.sort(partners * _MOST_SWAPS_AT_ONCE + np.arange(len(partners)))
    sorted_partners, swaps = np.divmod(by_partner, _MOST_SWAPS_AT_ONCE)
    repeats = np.flatnonzero(sorted_partners[1:] == sorted_partners[:-1])
    entangled[swaps[repeats]] = entangled[swaps[repeats + 1]] = True

    here, there = positions[~entangled], partners[~entangled]
    order[here], order[there] = order[there], order[here]
    cells = order.data
    for a, b in zip(positions[entangled].tolist(), partners[entangled].tolist(), strict=True):
        cells[a], cells[b] = cells[b], cells[a]


def epoch_order(row_count: int, seed: int, epoch: int, places: range | None = None) -> Indices:
    """Returns the stored row that stands at each place of an epoch, or only at `places`.

    Epoch 0 is the stored order. A later one is a Feistel network over the rows' numbers, so any
    batch is found without the others. Users resume training by this order: it must never change.
    """
    if epoch < 0:
        raise SettingError(f"Epochs count from 0, so there is no epoch {epoch}.")
    places = range(row_count) if places is None else places
    rows = np.arange(places.start, places.stop, dtype=np.int64)
    if not epoch:
        return rows
    keys = np.frombuffer(hashlib.shake_128(f"{seed} {epoch}".encode()).digest(8 * _ROUNDS), "<u8")
    half_bits = max(2, ((row_count - 1).bit_length() + 1) // 2)
    pending = np.arange(len(rows))
    while len(pending):  # a number past the last row goes through again, until it is a row
        rows[pending] = _feistel(rows[pending].astype(np.uint64), keys, half_bits)
        pending = pending[rows[pending] >= row_count]
    return rows


def epoch_batch(row_count: int, batch_size: int, seed: int, epoch: int, batch: int) -> Indices:
    """Returns the stored rows that make one batch of an epoch."""
    batch_count = len(range(0, row_count, batch_size))
    if not 0 <= batch < batch_count:
        known = f"they go from 0 to {batch_count - 1:,}" if batch_count else "this side has none"
        raise ExplorerError(f"There is no batch {batch:,}: {known}.")
    return epoch_order(row_count, seed, epoch, range(row_count)[batch * batch_size :][:batch_size])


def _feistel(
    numbers: NDArray[np.uint64], keys: NDArray[np.uint64], half_bits: int
) -> NDArray[np.uint64]:
    """Permutes the numbers of twice `half_bits` bits. Each round mixes as SplitMix64 does."""
    left, right = numbers >> half_bits, numbers & ((1 << half_bits) - 1)
    for key in keys:
        mixed = right + key
        mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9
        mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB
        left, right = right, left ^ (mixed >> (64 - half_bits))
    return np.asarray((left << half_bits) | right, np.uint64)
