"""Whatever is asked of windows follows from the three questions."""

import doctest

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from llmexplorer.core import sampling
from llmexplorer.core.base.work import finish
from llmexplorer.core.sampling.batches import IGNORED, Batches, fill_rows
from llmexplorer.core.sampling.methods.sliding import SlidingWindows
from llmexplorer.core.sampling.shuffle import order_batches
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sampling.windows import Span, Windows


class Uneven(Windows):
    """A method that answers the three questions and no more."""

    LAYOUT = ([Span(5, 3), Span(0, 1)], [Span(2, 2)], [Span(9, 4)])
    count = len(LAYOUT)

    def spans(self, window_index):
        return self.LAYOUT[window_index]

    def holding(self, token_index):
        for k, spans in enumerate(self.LAYOUT):
            if any(token_index in span.inputs for span in spans):
                return range(k, k + 1)
        return range(0)


def test_the_opening_example_is_right():
    assert doctest.testmod(sampling) == (0, 1)


def test_three_answers_give_rows_and_counts():
    windows, tokens = Uneven(SamplingSpec(4, 4, 2, shuffle=False), 0, 14), np.arange(100, 114)
    spans = Batches(windows).spans(range(2))
    assert fill_rows(tokens, spans, 4, 7).tolist() == [[105, 106, 107, 100], [102, 103, 7, 7]]
    assert fill_rows(tokens[1:], spans, 4, IGNORED)[1].tolist() == [103, 104, -100, -100]
    assert spans.first_starts.tolist() == [5, 2]
    assert Batches(windows).never_input == 14 - 6
    assert [Batches(windows).times_seen(token) for token in (0, 1, 9)] == [1, 0, 0]
    assert [windows.token_at(0, 3), windows.token_at(1, 2)] == [0, None]
    assert [windows.column_of(0, 0), windows.column_of(0, 2)] == [3, None]


@given(st.integers(1, 9), st.integers(1, 12), st.integers(1, 5), st.booleans(), st.integers(0, 70))
def test_the_quick_answers_of_sliding_are_the_slow_ones(length, stride, size, shuffle, count):
    windows = SlidingWindows(SamplingSpec(length, stride, size, shuffle), 3, 3 + count)
    runs = finish(order_batches(windows)).kept_runs()
    assert windows.count_inputs(runs) == Windows.count_inputs(windows, runs)
    every, tokens = np.arange(windows.count), np.arange(3, 3 + count)
    assert np.array_equal(windows.spans_of(every), Windows.spans_of(windows, every))
    assert np.array_equal(windows.holding_each(tokens), Windows.holding_each(windows, tokens))
