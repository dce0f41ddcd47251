"""Answers and masked turns as edges: each one's start and stop in one ascending array."""

from collections.abc import Iterable

import numpy as np

from llmexplorer.core.base.arrays import Flags, Indices
from llmexplorer.core.sampling.streams.runs import counting
from llmexplorer.core.sampling.streams.stream import Stream
from llmexplorer.core.sampling.windows import Spans


def edges_within(edges: Indices, starts: Indices, lengths: Indices) -> Indices:
    """Returns the edges that the answers have once these stretches are laid end to end.

    >>> answer = np.array([3, 8])  # tokens 3 to 7, of which only 2 to 5 are kept
    >>> edges_within(answer, starts=np.array([2]), lengths=np.array([4])).tolist()
    [1, 4]
    """
    firsts, counts = _touched(edges, starts, starts + lengths)
    owners = np.repeat(np.arange(len(starts)), counts)[:, None]
    inside = edges.reshape(-1, 2)[counting(firsts, counts)] - starts[owners]
    moved: Indices = inside.clip(0, lengths[owners]) + (np.cumsum(lengths) - lengths)[owners]
    return moved.reshape(-1)


def edges_touched(edges: Indices, span_blocks: Iterable[Spans]) -> Indices:
    """Returns the edges of only those answers that have an input or a target in these spans."""
    is_touched = np.zeros(len(edges) // 2, np.bool_)
    for spans in span_blocks:
        firsts, counts = _touched(edges, spans.starts, spans.starts + spans.lengths + 1)
        is_touched[counting(firsts, counts)] = True
    return edges[is_touched.repeat(2)]


def _touched(edges: Indices, starts: Indices, stops: Indices) -> tuple[Indices, Indices]:
    """Returns the first answer that each stretch overlaps, and how many it does."""
    firsts = edges[1::2].searchsorted(starts, "right")
    return firsts, (edges[::2].searchsorted(stops) - firsts).clip(min=0)


def flags_within(edges: Indices, starts: Indices, lengths: Indices) -> Flags:
    """Tells for each token of these stretches, end to end, whether it is in an answer."""
    runs = np.diff(edges_within(edges, starts, lengths), prepend=0, append=lengths.sum())
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs)


def edges_of_flags(flags: Flags) -> Indices:
    return np.flatnonzero(np.diff(flags, prepend=False, append=False))


def edges_in_stream(edges: Indices, stream: Stream, positions: range) -> Indices:
    """Returns edges of the corpus as they lie in these positions, counted from the first.

    An added token counts as the one that stands for it.
    """
    if not len(edges) or not positions:
        return edges[:0]
    breaks = stream.breaks(positions)
    return edges_within(edges, stream.token_indices(breaks[:-1]), np.diff(breaks))
