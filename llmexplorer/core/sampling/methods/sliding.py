"""The book's sliding windows, as arithmetic: window k starts `k * stride` tokens in.

Nothing is stored, so changing a setting costs the same on a short story as on a billion tokens.
These windows take no notice of where documents end.
"""

from functools import cached_property

import numpy as np

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.sampling.windows import Ranges, Span, Spans, Windows


class SlidingWindows(Windows):
    """Over ten tokens, as in the picture at the start of this package:

    >>> from llmexplorer.core.sampling.spec import SamplingSpec
    >>> windows = SlidingWindows(SamplingSpec(max_length=4, stride=3), first_token=0, end_token=10)
    >>> windows.count, windows.spans(1), list(windows.holding(3))
    (2, [Span(start=3, length=4)], [0, 1])
    """

    @cached_property
    def count(self) -> int:
        # The same range as in the loop: every start that leaves room for a target.
        return len(range(0, self.token_count - self.spec.max_length, self.spec.stride))

    def spans(self, window_index: int) -> list[Span]:
        return [Span(self.first_token + window_index * self.spec.stride, self.spec.max_length)]

    def holding(self, token_index: int) -> range:
        # The windows that start at this token, or less than max_length before it.
        offset = token_index - self.first_token
        first = (offset - self.spec.max_length) // self.spec.stride + 1
        last = offset // self.spec.stride
        return range(max(first, 0), min(last + 1, self.count))

    # The same answers for millions of windows at once.

    def spans_of(self, window_indices: Indices) -> Spans:
        starts = self.first_token + window_indices * self.spec.stride
        return Spans(np.arange(len(starts)), starts, np.full(len(starts), self.spec.max_length))

    def holding_each(self, token_indices: Indices) -> Ranges:
        offsets = token_indices - self.first_token
        firsts = (offsets - self.spec.max_length) // self.spec.stride + 1
        lasts = offsets // self.spec.stride
        return Ranges(np.maximum(firsts, 0), np.minimum(lasts + 1, self.count))

    def count_inputs(self, runs: Ranges) -> int:
        if not len(runs.starts):
            return 0
        # Each window adds the tokens before the next one starts, and at most its length.
        length, stride = self.spec.max_length, self.spec.stride
        lasts = runs.stops - 1
        within_runs = int((lasts - runs.starts).sum()) * min(stride, length)
        between_runs = int(np.minimum((runs.starts[1:] - lasts[:-1]) * stride, length).sum())
        return within_runs + between_runs + length
