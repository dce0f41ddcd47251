import numpy as np
import pytest

from llmexplorer.core.sampling.streams.runs import copy_runs


@pytest.mark.parametrize("dtype", ["<u2", "<i4"])
@pytest.mark.parametrize("seed", range(5))
def test_runs_are_copied_as_a_plain_loop_copies_them(dtype, seed):
    chance = np.random.default_rng(seed)
    source = chance.integers(1, 50_000, 1000).astype(dtype)
    source.flags.writeable = False
    lengths = chance.permutation(np.append(np.arange(131), 1000))
    starts = chance.integers(0, len(source) - lengths + 1)
    places = np.cumsum(lengths + 2) - lengths  # the gaps must stay untouched
    target, expected = np.zeros((2, places[-1] + lengths[-1]), dtype)
    for start, place, length in zip(starts, places, lengths, strict=True):
        expected[place : place + length] = source[start : start + length]
    copy_runs(source, starts, target, places, lengths)
    assert target.tolist() == expected.tolist()
