"""Windows that slide inside each document, and are padded where it ends.

A document of n tokens has n - 1 targets. With max_length 4 and stride 4, and "." for padding:

    document           0  1  2  3  4  5  6
    window 0  input   [0  1  2  3]
              target  [1  2  3  4]
    window 1  input               [4  5  .  .]
              target              [5  6  .  .]

No window sees two documents, and short documents waste most of theirs. `truncate` keeps only each
document's first window, as the book's chapter 7 does.
"""

from dataclasses import dataclass

import numpy as np

from llmexplorer.core.base.arrays import Indices, blocks
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sampling.windows import Ranges, Span, Spans, Windows


def spans_in(token_count: int, max_length: int, stride: int) -> list[Span]:
    """Returns one document's spans. This loop is the whole idea.

    >>> spans_in(7, max_length=4, stride=4)
    [Span(start=0, length=4), Span(start=4, length=2)]
    """
    target_count, spans = token_count - 1, []
    for start in range(0, target_count, stride):
        spans.append(Span(start, min(max_length, target_count - start)))
        if start + max_length >= target_count:
            break
    return spans


@dataclass(frozen=True, eq=False)
class DocumentWindows(Windows):
    """The same spans for all documents, from one number for each."""

    edges: Indices  # where each document starts, and where the last one ends
    first_windows: Indices  # of each document, and last the count
    input_count: int  # of different tokens

    @classmethod
    def over(cls, spec: SamplingSpec, edges: Indices) -> "DocumentWindows":
        length, stride, inputs = spec.max_length, spec.stride, 0
        first_windows = np.zeros(len(edges), np.int64)
        for block in blocks(range(len(edges) - 1), 4):
            target_counts = np.diff(edges[block.start : block.stop + 1]) - 1
            starting_inside = _divide_up(target_counts, stride)
            reaching_the_end = _divide_up((target_counts - length).clip(0), stride) + 1
            counts = np.minimum(starting_inside, 1 if spec.truncate else reaching_the_end)
            first_windows[block.start + 1 : block.stop + 1] = counts
            earlier = (counts - 1).clip(0)
            in_the_last = (target_counts - earlier * stride).clip(0, length)
            inputs += int(earlier.sum()) * min(stride, length) + int(in_the_last.sum())
        np.cumsum(first_windows, out=first_windows)
        return cls(spec, int(edges[0]), int(edges[-1]), edges, first_windows, inputs)

    @property
    def count(self) -> int:
        return int(self.first_windows[-1])

    def spans(self, window_index: int) -> list[Span]:
        found = self.spans_of(np.array([window_index]))
        return [Span(int(found.starts[0]), int(found.lengths[0]))]

    def holding(self, token_index: int) -> range:
        if not self.first_token <= token_index < self.end_token:
            return range(0) if token_index < self.first_token else range(self.count, self.count)
        document = int(self.edges.searchsorted(token_index, "right")) - 1
        own = range(*self.first_windows[document : document + 2].tolist())
        if token_index == self.edges[document + 1] - 1:  # its last token is only ever a target
            return range(own.stop, own.stop)
        offset = token_index - int(self.edges[document])
        first = max(0, (offset - self.spec.max_length) // self.spec.stride + 1)
        return own[first : offset // self.spec.stride + 1]

    def spans_of(self, window_indices: Indices) -> Spans:
        documents = self.first_windows.searchsorted(window_indices, "right") - 1
        steps = window_indices - self.first_windows[documents]
        starts = self.edges[documents] + steps * self.spec.stride
        lengths = np.minimum(self.spec.max_length, self.edges[documents + 1] - 1 - starts)
        return Spans(np.arange(len(starts)), starts, lengths)

    def holding_each(self, token_indices: Indices) -> Ranges:
        if not self.count:
            return Ranges(np.zeros_like(token_indices), np.zeros_like(token_indices))
        documents = self.edges[:-1].searchsorted(token_indices, "right").clip(1) - 1
        before, after = self.first_windows[documents], self.first_windows[documents + 1]
        offsets = token_indices - self.edges[documents]
        firsts = before + (offsets - self.spec.max_length) // self.spec.stride + 1
        stops = before + offsets // self.spec.stride + 1
        is_past = token_indices >= self.edges[documents + 1] - 1
        return Ranges(*(np.where(is_past, after, at.clip(before, after)) for at in (firsts, stops)))

    def count_inputs(self, runs: Ranges) -> int:
        if not len(runs.starts):
            return 0
        # Each window adds its inputs before the next one's start. A run's last may add more.
        lasts = self.spans_of(runs.stops - 1)
        next_starts = np.append(self.spans_of(runs.starts[1:]).starts, self.end_token)
        more = np.minimum(lasts.lengths, next_starts - lasts.starts) - self._added(runs.stops - 1)
        return self._sum_over(runs, self._added, self.input_count) + int(more.sum())

    def _added(self, window_indices: Indices) -> Indices:
        own = self.spans_of(window_indices)
        following = self.spans_of(np.minimum(window_indices + 1, self.count - 1)).starts
        steps = np.where(following > own.starts, following - own.starts, own.lengths)
        added: Indices = np.minimum(own.lengths, steps)
        return added

    def covered_by(self, runs: Ranges, with_targets: bool = False) -> Ranges:
        if self.spec.stride > self.spec.max_length + with_targets:
            return super().covered_by(runs, with_targets)
        parts = runs.cut_at(self.first_windows)
        return Ranges.union([self._covered_without_gaps(part, with_targets) for part in parts])


def _divide_up(counts: Indices, divisor: int) -> Indices:
    return (counts + divisor - 1) // divisor
