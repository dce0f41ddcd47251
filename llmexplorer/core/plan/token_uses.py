"""What a plan does with some tokens, for views. No answer takes longer in a larger corpus."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Flags, Indices
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.plan.rows import is_in_loss
from llmexplorer.core.sampling.batches import Batches
from llmexplorer.core.sampling.windows import Span, Windows

_MOST_TRACED = 512  # windows; among more, those that drop_last discards are too few to show


class Part(NamedTuple):
    """One span in its window."""

    column: int
    span: Span
    document: int

    @property
    def columns(self) -> range:
        return range(self.column, self.column + self.span.length)


def parts_of(corpus: Corpus, plan: Plan, side: Windows, window_index: int) -> list[Part]:
    _, starts, lengths = side.spans_of(np.array([window_index]))
    documents = corpus.tables.document_ends.searchsorted(plan.stream.token_indices(starts), "right")
    spans = map(Span, starts.tolist(), lengths.tolist())
    return list(map(Part, (np.cumsum(lengths) - lengths).tolist(), spans, documents.tolist()))


def columns_in_loss(corpus: Corpus, plan: Plan, parts: list[Part]) -> list[range]:
    """Returns the stretches of a window's columns whose targets count."""
    if plan.spec.loss == "all":
        return [range(parts[-1].columns.stop)]
    shifts = [part.span.targets.start - part.column for part in parts]
    targets = np.repeat(shifts, [part.span.length for part in parts])
    return stretches(is_in_loss(corpus, plan, targets + np.arange(len(targets))))


def stretches(flags: Flags, first: int = 0) -> list[range]:
    """Returns each run of true flags, which are counted from `first`."""
    edges = (np.flatnonzero(np.diff(flags, prepend=False, append=False)) + first).tolist()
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
