"""What a plan does with some tokens, for views. No answer takes longer in a larger corpus."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Flags, Indices
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.plan.rows import has_masks, is_in_loss
from llmexplorer.core.sampling.batches import Batches
from llmexplorer.core.sampling.streams.stream import Stream
from llmexplorer.core.sampling.windows import Ranges, Span, Windows

_MOST_TRACED = 512  # windows; among more, those that drop_last discards are too few to show


class WindowSpan(NamedTuple):
    """One span in its window."""

    column: int
    span: Span
    document: int

    @property
    def columns(self) -> range:
        return range(self.column, self.column + self.span.length)


@dataclass(frozen=True, eq=False)
class WindowSpans:
    """All spans of a window, from left to right. They may be thousands, so they are arrays."""

    columns: Ranges
    starts: Indices  # in the stream
    documents: Indices

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, place: int) -> WindowSpan:
        column, stop = self.columns.starts.item(place), self.columns.stops.item(place)
        span = Span(self.starts.item(place), stop - column)
        return WindowSpan(column, span, self.documents.item(place))

    @property
    def used(self) -> int:
        """How many columns hold text. Those after them are padding."""
        return int(self.columns.stops[-1])

    def places_at(self, columns: Indices) -> Indices:
        """Returns which part each of these columns is in."""
        return self.columns.stops.searchsorted(columns, "right")

    def columns_of(self, positions: range) -> list[range]:
        """Returns the columns that have these positions as inputs, part by part."""
        shifts = self.columns.starts - self.starts
        starts = np.maximum(self.columns.starts, positions.start + shifts)
        stops = np.minimum(self.columns.stops, positions.stop + shifts)
        return list(map(range, starts[starts < stops].tolist(), stops[starts < stops].tolist()))


def parts_of_each(corpus: Corpus, plan: Plan, side: Windows, windows: range) -> list[WindowSpans]:
    rows, starts, lengths = side.spans_of(np.arange(windows.start, windows.stop))
    documents = corpus.tables.document_ends.searchsorted(plan.stream.token_indices(starts), "right")
    found = []
    for own in starmap(slice, pairwise(rows.searchsorted(np.arange(len(windows) + 1)).tolist())):
        stops = lengths[own].cumsum()
        found.append(WindowSpans(Ranges(stops - lengths[own], stops), starts[own], documents[own]))
    return found


def parts_of(corpus: Corpus, plan: Plan, side: Windows, window_index: int) -> WindowSpans:
    return parts_of_each(corpus, plan, side, range(window_index, window_index + 1))[0]


def columns_in_loss(corpus: Corpus, plan: Plan, parts: WindowSpans) -> Ranges:
    """Returns the stretches of a window's columns whose targets count."""
    if not has_masks(corpus, plan.spec):
        return Ranges(np.array([0]), np.array([parts.used]))
    starts, stops = parts.columns
    targets = np.repeat(parts.starts + 1 - starts, stops - starts) + np.arange(parts.used)
    edges = _edges_of(is_in_loss(corpus, plan, targets))
    return Ranges(edges[::2], edges[1::2])


def _edges_of(flags: Flags) -> Indices:
    padded = np.zeros(len(flags) + 2, np.bool_)
    padded[1:-1] = flags
    return np.flatnonzero(padded[1:] != padded[:-1])


def stretches(flags: Flags, first: int = 0) -> list[range]:
    """Returns each run of true flags, which are counted from `first`."""
    edges = (_edges_of(flags) + first).tolist()
    return list(map(range, edges[::2], edges[1::2]))


def is_cut_off(plan: Plan, positions: Indices) -> Flags:
    """Tells whether `truncate` leaves these tokens neither an input nor a target."""
    if not (plan.spec.by_document and plan.spec.truncate):
        return np.zeros(len(positions), np.bool_)
    return _offsets_in_documents(plan, positions) > plan.spec.max_length


def _offsets_in_documents(plan: Plan, positions: Indices) -> Indices:
    ends, cut = plan.stream.document_ends, plan.training.end_token
    ended = ends.searchsorted(positions, "right")
    starts = np.where(positions >= cut, cut, 0)  # the cut may fall inside a lone document
    starts[ended > 0] = np.maximum(starts[ended > 0], ends[ended[ended > 0] - 1])
    return positions - starts


def held_alike(plan: Plan, positions: range) -> Iterator[range]:
    """Divides some positions of one document wherever the windows that hold them change."""

    def holders(position: int) -> tuple[int, int, int]:
        side = plan.side_of(position)
        windows = side.holding(position)
        return side.first_token, windows.start, windows.stop

    while positions:
        first, count = holders(positions[0]), len(positions)
        if holders(positions[-1]) != first:
            count = bisect_left(positions, True, 1, key=lambda each: holders(each) != first)
        yield positions[:count]
        positions = positions[count:]


def is_in_a_window(plan: Plan, batches: Batches, token_indices: Indices) -> Flags:
    """Tells whether one side's windows, cut by document, have these as inputs or targets."""
    stream, side, spec = plan.stream, batches.windows, plan.spec
    positions = stream.last_positions(token_indices)
    is_held: Flags = (side.first_token <= positions) & (positions < side.end_token)
    if side.count <= _MOST_TRACED:
        covered = side.covered_by(batches.kept_runs(), with_targets=True)
        begun, ended = (edges.searchsorted(positions, "right") for edges in covered)
        is_held &= begun > ended
        return is_held
    if spec.method == "document":
        is_held &= _offsets_in_documents(plan, positions) % spec.stride <= spec.max_length
    return is_held & ~is_cut_off(plan, positions)


def token_bands(stream: Stream, positions: Ranges) -> Ranges:
    """Returns the stretches of the corpus that stand at any of these positions."""
    if stream.is_whole:
        return positions
    runs = map(range, positions.starts.tolist(), positions.stops.tolist())
    found = [(tokens.start, tokens.stop) for run in runs for tokens in stream.token_ranges(run)]
    return Ranges(*np.array(found, np.int64).reshape(-1, 2).T).merged()


def is_added(stream: Stream, position: int) -> bool:
    return bool(stream.is_added(np.array([position]))[0])


def id_at(stream: Stream, position: int) -> int:
    return int(stream.read(range(position, position + 1))[0])


def twins_of(stream: Stream, position: int) -> list[int]:
    """Returns every position of the token at this one."""
    if stream.is_whole or is_added(stream, position):
        return [position]
    return stream.positions_of(stream.token_index(position))


def times_seen(stream: Stream, batches: Batches, position: int) -> int:
    """Returns in how many rows the token at this position is an input, wherever it stands."""
    return sum(map(batches.times_seen, twins_of(stream, position)))
