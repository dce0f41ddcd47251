"""Count what windows hold without visiting them.

Every method cuts its spans from *tracks*, at even steps: sliding windows from one track, which is
the whole side, and the other two methods from one track for each document. So the same few sums
serve all three, at one step for each track or for each stretch that is asked about.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Indices, blocks
from llmexplorer.core.sampling.methods.document import DocumentWindows
from llmexplorer.core.sampling.methods.pack import PackedWindows
from llmexplorer.core.sampling.windows import Ranges, Windows


class Tracks(NamedTuple):
    numbers: Indices
    origins: Indices  # the position of each track's first token
    limits: Indices  # how many of its tokens have a next one, and so could be inputs
    span_counts: Indices
    step: int
    max_length: int

    def cells_before(self, positions: Indices) -> Indices:
        """Returns how many cells of each track's spans have an input before its position."""
        offsets = (positions - self.origins).clip(0, self.limits)
        whole = ((offsets - self.max_length) // self.step + 1).clip(0, self.span_counts)
        begun = (-(-offsets // self.step)).clip(0, self.span_counts) - whole
        steps = begun * whole + begun * (begun - 1) // 2
        cells: Indices = whole * self.max_length + begun * offsets - steps * self.step
        return cells

    @property
    def cells(self) -> Indices:
        return self.cells_before(self.origins + self.limits)

    @property
    def tokens_held(self) -> Indices:
        """How many different tokens of each track are an input or a target."""
        earlier = self.span_counts - 1
        last_length = np.minimum(self.max_length, self.limits - earlier * self.step)
        held = earlier * min(self.step, self.max_length + 1) + last_length + 1
        return np.where(self.span_counts > 0, held, 0)

    def spans_holding(self, inputs: Ranges) -> Ranges:
        """Returns the spans of each track, counted from 0, with an input in its stretch."""
        starts, stops = ((edge - self.origins).clip(0, self.limits) for edge in inputs)
        firsts = ((starts - self.max_length) // self.step + 1).clip(0, self.span_counts)
        ends = ((stops - 1) // self.step + 1).clip(firsts, self.span_counts)
        return Ranges(firsts, np.where(starts < stops, ends, firsts))


def all_tracks(side: Windows) -> Iterator[Tracks]:
    """Yields a side's tracks, a block at a time."""
    count = len(side.edges) - 1 if isinstance(side, DocumentWindows | PackedWindows) else 1
    return (_tracks(side, np.arange(block.start, block.stop)) for block in blocks(range(count), 4))


def tracks_at(side: Windows, positions: Indices) -> Tracks:
    """Returns the track of each of these positions, which lie on this side."""
    if isinstance(side, DocumentWindows | PackedWindows):
        return _tracks(side, side.edges.searchsorted(positions, "right") - 1)
    return _tracks(side, np.zeros_like(positions))


def _tracks(side: Windows, numbers: Indices) -> Tracks:
    spec = side.spec
    if not isinstance(side, DocumentWindows | PackedWindows):
        origins, limits, counts = (
            np.full_like(numbers, each)
            for each in (side.first_token, max(0, side.token_count - 1), side.count)
        )
        return Tracks(numbers, origins, limits, counts, spec.stride, spec.max_length)
    origins = side.edges[numbers]
    limits = side.edges[numbers + 1] - origins - 1
    if isinstance(side, DocumentWindows):
        counts = side.first_windows[numbers + 1] - side.first_windows[numbers]
        return Tracks(numbers, origins, limits, counts, spec.stride, spec.max_length)
    counts = (-(-limits // spec.max_length)).clip(0, 1 if spec.truncate else None)
    return Tracks(numbers, origins, limits, counts, spec.max_length, spec.max_length)


def windows_holding(side: Windows, tracks: Tracks, inputs: Ranges) -> Ranges:
    """Returns the runs of windows with an input in these stretches, one on each of the tracks."""
    firsts, stops = tracks.spans_holding(inputs)
    if isinstance(side, DocumentWindows):
        before = side.first_windows[tracks.numbers]
        firsts, stops = before + firsts, before + stops
    elif isinstance(side, PackedWindows):
        before, after = side.first_full[tracks.numbers], side.first_full[tracks.numbers + 1]
        with_rest = tracks.numbers[(firsts < stops) & (before + stops > after)]
        rests = side.first_full[-1] + side.window_of_rest[with_rest].astype(np.int64)
        firsts = np.append(before + firsts, rests)
        stops = np.append(np.minimum(before + stops, after), rests + 1)
    return Ranges(firsts[firsts < stops], stops[firsts < stops]).merged()
