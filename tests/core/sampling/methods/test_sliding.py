from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.base.work import finish
from llmexplorer.core.plan.checks import find_problems
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.sampling import slide
from llmexplorer.core.sampling.batches import Batches, gather
from llmexplorer.core.sampling.methods.sliding import SlidingWindows
from llmexplorer.core.sampling.shuffle import order_batches, shuffled
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sampling.streams.stretches import Stretches
from tests.support import loader_batches, plain_windows

specs = st.builds(
    SamplingSpec,
    max_length=st.integers(1, 12),
    stride=st.integers(1, 15),
    batch_size=st.integers(1, 6),
    shuffle=st.booleans(),
    seed=st.integers(-(2**63), 2**64 - 1),
    drop_last=st.booleans(),
)


def plan_over(spec, token_count):
    cut = int(token_count * (1 - spec.validation)) if spec.validation else None
    return Plan.of(spec, Stretches.whole(np.broadcast_to(0, token_count)), cut)


def pairs_of(windows):
    spans = [span for k in range(windows.count) for span in windows.spans(k)]
    return [(list(span.inputs), list(span.targets)) for span in spans]


@pytest.mark.parametrize(
    ("tokens", "stride", "batch_size", "starts", "full_batches", "fix"),
    [
        (4, 1, 1, [], 0, {"max_length": 3}),
        (5, 1, 1, [0], 1, None),
        (10, 5, 1, [0, 5], 2, {"stride": 4}),
        (10, 3, 1, [0, 3], 2, None),
        (10, 4, 4, [0, 4], 0, {"drop_last": False}),
    ],
)
def test_worked_examples(tokens, stride, batch_size, starts, full_batches, fix):
    plan = plan_over(SamplingSpec(4, stride, batch_size), tokens)
    assert [plan.training.start(k) for k in range(plan.training.count)] == starts
    assert plan.training.batch_count == full_batches
    assert [problem.fix.changes for problem in find_problems(plan)] == ([fix] if fix else [])


def test_problems_name_the_numbers():
    assert "needs 5" in find_problems(plan_over(SamplingSpec(4, 1), 4))[0].message
    (problem,) = find_problems(plan_over(SamplingSpec(1025, 1), 9999))
    assert problem.fix.changes == {"max_length": 1024}
    assert not problem.blocks_export


@given(specs, st.integers(0, 80))
def test_windows_match_a_plain_loop(spec, count):
    windows = SlidingWindows(spec, 0, count)
    expected = plain_windows(list(range(count)), spec.max_length, spec.stride)
    found = pairs_of(windows)
    assert found == expected == list(slide(list(range(count)), spec.max_length, spec.stride))
    for token in range(count):
        holders = [k for k, (inputs, _) in enumerate(expected) if token in inputs]
        assert list(windows.holding(token)) == holders


@given(specs, st.integers(13, 90), st.booleans())
def test_batches_and_coverage_match_a_dataloader(spec, count, invertible):
    windows, tokens = SlidingWindows(spec, 0, count), np.arange(count)
    batches = finish(order_batches(windows, invertible))
    settings = spec.max_length, spec.stride, spec.batch_size, spec.shuffle, spec.drop_last
    expected = loader_batches(tokens.tolist(), *settings, seed=spec.seed)
    assert windows.batch_count == len(expected)
    places = {}
    for index, (inputs, targets) in enumerate(expected):
        starts = batches.spans(windows.rows_of(range(index, index + 1))).starts
        assert gather(tokens, starts, spec.max_length).tolist() == inputs
        assert gather(tokens, starts + 1, spec.max_length).tolist() == targets
        places |= {each[0] // spec.stride: (index, row) for row, each in enumerate(inputs)}
    assert all(batches.place_of(k) == places.get(k) for k in range(windows.count))
    seen = [token for inputs, _ in expected for row in inputs for token in row]
    assert [batches.times_seen(token) for token in range(count)] == list(map(seen.count, tokens))
    assert batches.never_input == count - len(set(seen))


@pytest.mark.parametrize("count", [1, 2, 257, 20_000, 4_500_000])
def test_large_shuffles_match_a_dataloader(count):
    torch.manual_seed(7)
    loader = torch.utils.data.DataLoader(range(count), count, True, collate_fn=np.array)
    assert np.array_equal(finish(shuffled(count, 7)), next(iter(loader)))


def test_shuffling_leaves_random_state_alone():
    before = torch.get_rng_state(), np.random.get_state()[1]
    finish(shuffled(1000, 1))
    assert torch.equal(before[0], torch.get_rng_state())
    assert np.array_equal(before[1], np.random.get_state()[1])


def test_arithmetic_past_32_bits():
    windows = SlidingWindows(SamplingSpec(np.int32(256), np.int32(1), 4, shuffle=False), 0, 2**33)
    batches = Batches(windows)
    assert windows.count == 2**33 - 256
    assert batches.spans(range(2**32, 2**32 + 2)).starts.tolist() == [2**32, 2**32 + 1]
    assert batches.place_of(2**32 + 1) == (2**30, 1)
    assert (batches.times_seen(2**32), batches.never_input) == (256, 1)


def test_too_many_windows_to_shuffle_are_refused_with_the_way_out():
    plan = plan_over(SamplingSpec(4, 1), 10**9)
    assert "--no-shuffle" in find_problems(plan)[0].for_commands()
    with pytest.raises(ExplorerError, match="100,000,000"):
        finish(order_batches(plan.training))


@pytest.mark.parametrize(
    "bad",
    [
        {"max_length": 0},
        {"stride": -1},
        {"batch_size": 1.5},
        {"stride": True},
        {"seed": 2**64},
        {"shuffle": "no"},
        {"validation": 1},
        {"validation": float("nan")},
    ],
)
def test_bad_settings_are_named(bad):
    with pytest.raises(SettingError, match=next(iter(bad))):
        SamplingSpec(**bad)


@given(specs, st.integers(0, 90), st.floats(0.01, 0.99))
def test_no_window_crosses_the_validation_cut(spec, count, share):
    plan, cut = plan_over(replace(spec, validation=share), count), int(count * (1 - share))
    for side, tokens in zip(plan.sides, [range(cut), range(cut, count)], strict=True):
        found = pairs_of(side)
        assert found == plain_windows(list(tokens), spec.max_length, spec.stride)
    assert plan.validation.row_count == plan.validation.count
    if not (plan.training.count and plan.validation.count):
        problem = find_problems(plan)[0]
        mended = plan_over(replace(plan.spec, **problem.fix.changes), count)
        assert f"has {min(cut, count - cut)} token" in problem.message
        assert not mended.validation or (mended.training.batch_count and mended.validation.count)
