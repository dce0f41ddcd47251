"""What every way of cutting windows has in common.

A window is a list of spans of the tokens, side by side, with padding after them if they do not
fill it. A method answers three questions: how many windows there are, which spans a window has,
and which windows hold a token. Views, counts and writers need to know nothing else about it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Indices, blocks
from llmexplorer.core.sampling.spec import SamplingSpec


class Span(NamedTuple):
    start: int
    length: int

    @property
    def inputs(self) -> range:
        return range(self.start, self.start + self.length)

    @property
    def targets(self) -> range:
        return range(self.start + 1, self.start + self.length + 1)


class Spans(NamedTuple):
    """The spans of several windows, window by window and from left to right in each."""

    rows: Indices  # the place of each span's window among those that were asked for
    starts: Indices
    lengths: Indices

    @property
    def first_starts(self) -> Indices:
        """Where each window's first span starts."""
        if not len(self.rows) or self.rows[-1] == len(self.rows) - 1:  # one span each
            return self.starts
        return self.starts[np.flatnonzero(np.diff(self.rows, prepend=-1))]


class Ranges(NamedTuple):
    """Many ranges of tokens or of windows. As in `range`, a stop is not included."""

    starts: Indices
    stops: Indices

    @classmethod
    def union(cls, parts: Sequence["Ranges"]) -> "Ranges":
        none = np.empty(0, np.int64)
        starts, stops = (np.concatenate([none, *(part[end] for part in parts)]) for end in (0, 1))
        return cls(starts, stops).merged()

    @property
    def size(self) -> int:
        return int((self.stops - self.starts).sum())

    def gaps(self, count: int) -> "Ranges":
        """Returns the rest of `range(count)`, for ranges that are in order. Some may be empty."""
        return Ranges(np.append(0, self.stops), np.append(self.starts, count))

    def members(self) -> Iterator[tuple[Indices, Indices]]:
        """Yields, a block at a time, which range each number is from, and the numbers."""
        totals = np.append(0, np.cumsum(self.stops - self.starts))
        for block in blocks(range(int(totals[-1])), 4):
            places = np.arange(block.start, block.stop)
            owners = totals.searchsorted(places, "right") - 1
            yield owners, self.starts[owners] + places - totals[owners]

    def cut_at(self, edges: Indices) -> Iterator["Ranges"]:
        """Yields, a block at a time, the parts of these that lie between two neighbouring edges."""
        firsts = edges.searchsorted(self.starts, "right") - 1
        ends = edges.searchsorted(self.stops).clip(firsts, len(edges) - 1)
        for owners, parts in Ranges(firsts, ends).members():
            starts = np.maximum(self.starts[owners], edges[parts])
            stops = np.minimum(self.stops[owners], edges[parts + 1])
            yield Ranges(starts[starts < stops], stops[starts < stops])

    def merged(self) -> "Ranges":
        """Returns what these cover, in order, joined wherever they touch or overlap.

        >>> Ranges(starts=np.array([7, 0, 2]), stops=np.array([9, 3, 5])).merged()
        Ranges(starts=array([0, 7]), stops=array([5, 9]))
        """
        order = np.argsort(self.starts, kind="stable")
        starts, reach = self.starts[order], np.maximum.accumulate(self.stops[order])
        breaks = np.flatnonzero(starts[1:] > reach[:-1])
        return Ranges(
            np.append(starts[:1], starts[breaks + 1]), np.append(reach[breaks], reach[-1:])
        )


@dataclass(frozen=True, eq=False)
class Windows(ABC):
    """The windows over the tokens from `first_token` up to `end_token`."""

    spec: SamplingSpec
    first_token: int
    end_token: int

    @property
    @abstractmethod
    def count(self) -> int:
        """How many windows there are."""

    @abstractmethod
    def spans(self, window_index: int) -> list[Span]:
        """Returns a window's spans, from left to right."""

    @abstractmethod
    def holding(self, token_index: int) -> range:
        """Returns the windows that have this token as an input.

        Where none has, the range is empty and stops after the nearest window before the token.
        """

    # Everything below follows from those three. A method overrides it only to be quicker.

    def spans_of(self, window_indices: Indices) -> Spans:
        found = [
            (row, *span)
            for row, window_index in enumerate(window_indices.tolist())
            for span in self.spans(window_index)
        ]
        return Spans(*np.array(found, np.int64).reshape(-1, 3).T)

    def holding_each(self, token_indices: Indices) -> Ranges:
        found = [(each.start, each.stop) for each in map(self.holding, token_indices.tolist())]
        return Ranges(*np.array(found, np.int64).reshape(-1, 2).T)

    def count_inputs(self, runs: Ranges) -> int:
        """Returns how many different tokens are inputs in these runs of windows."""
        return self.covered_by(runs).size

    def covered_by(self, runs: Ranges, with_targets: bool = False) -> Ranges:
        """Returns the stretches of tokens that these runs of windows hold."""
        covered = []
        for _, window_indices in runs.members():
            spans = self.spans_of(window_indices)
            covered.append(Ranges(spans.starts, spans.starts + spans.lengths + with_targets))
            covered[-1] = covered[-1].merged()
        return Ranges.union(covered)

    def _covered_without_gaps(self, runs: Ranges, with_targets: bool) -> Ranges:
        """Returns the same for runs in which each window's one span reaches the next one's."""
        firsts, lasts = self.spans_of(runs.starts), self.spans_of(runs.stops - 1)
        return Ranges(firsts.starts, lasts.starts + lasts.lengths + with_targets).merged()

    def _sum_over(self, runs: Ranges, values: Callable[[Indices], Indices], total: int) -> int:
        """Sums a value of each window in the runs. Where the others are fewer, it visits those."""
        is_most = 2 * runs.size > self.count
        visited = runs.gaps(self.count) if is_most else runs
        found = sum(int(values(window_indices).sum()) for _, window_indices in visited.members())
        return total - found if is_most else found

    def start(self, window_index: int) -> int:
        """Returns the index of a window's first token."""
        return self.spans(window_index)[0].start

    def nearest(self, token_index: int) -> int:
        """Returns the last window that holds this token, else the nearest before it, else 0."""
        return max(0, self.holding(token_index).stop - 1)

    def token_at(self, window_index: int, column: int) -> int | None:
        """Returns the index of the input in one column of a window, or None for padding."""
        for span in self.spans(window_index):
            if column < span.length:
                return span.start + column
            column -= span.length
        return None

    def column_of(self, window_index: int, token_index: int) -> int | None:
        """Returns the column in which a window has this token as an input, if it has."""
        column = 0
        for span in self.spans(window_index):
            if token_index in span.inputs:
                return column + token_index - span.start
            column += span.length
        return None

    @property
    def positions(self) -> range:
        return range(self.first_token, self.end_token)

    @property
    def token_count(self) -> int:
        return self.end_token - self.first_token

    @property
    def row_count(self) -> int:
        """How many windows end up in a batch: drop_last discards a short last one."""
        left_over = self.count % self.spec.batch_size
        return self.count - left_over if self.spec.drop_last else self.count

    @property
    def batch_count(self) -> int:
        return len(range(0, self.row_count, self.spec.batch_size))

    def rows_of(self, batches: range) -> range:
        """Returns the rows of these batches, counted through all the batches end to end."""
        size = self.spec.batch_size
        return range(batches.start * size, min(batches.stop * size, self.row_count))
