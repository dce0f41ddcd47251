"""Copy many runs of tokens end to end. A shuffled corpus has one for each document."""

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Ids, Indices

_CHUNK = 64  # tokens that are copied as one value


def counting(starts: Indices, lengths: Indices) -> Indices:
    """Returns `range(start, start + length)` for each pair, end to end.

    >>> counting(starts=np.array([10, 50]), lengths=np.array([3, 2])).tolist()
    [10, 11, 12, 50, 51]
    """
    shifts = starts - (np.cumsum(lengths) - lengths)
    numbers: Indices = np.arange(lengths.sum()) + np.repeat(shifts, lengths)
    return numbers


def copy_runs(source: Ids, starts: Indices, target: Ids, places: Indices, lengths: Indices) -> None:
    """Does `target[place : place + length] = source[start : start + length]` for each run."""
    is_short = lengths < _CHUNK
    short = lengths[is_short]
    target[counting(places[is_short], short)] = source[counting(starts[is_short], short)]
    starts, places, lengths = starts[~is_short], places[~is_short], lengths[~is_short]
    if len(starts):
        counts = -(-lengths // _CHUNK)
        steps = _CHUNK * counting(np.zeros_like(counts), counts)
        steps[np.cumsum(counts) - 1] = lengths - _CHUNK  # the last chunk ends with its run
        chunks = _chunks_of(source)[starts.repeat(counts) + steps]
        _chunks_of(target)[places.repeat(counts) + steps] = chunks


def _chunks_of(tokens: Ids) -> NDArray[np.void]:
    """Returns a view whose entry i is the chunk that starts at token i."""
    count, size = len(tokens) - _CHUNK + 1, tokens.itemsize
    return np.ndarray(count, f"V{_CHUNK * size}", tokens.data, strides=(size,))
