"""Answers as edges: each one's start and stop in one ascending array, masked a span at a time."""

import numpy as np

from llmexplorer.core.base.arrays import Flags, Indices
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.sampling.runs import counting
from llmexplorer.core.sampling.stream import Stream


def edges_within(edges: Indices, starts: Indices, lengths: Indices) -> Indices:
    """Returns the edges that the answers have once these stretches are laid end to end."""
    firsts = edges[1::2].searchsorted(starts, "right")
    counts = (edges[::2].searchsorted(starts + lengths) - firsts).clip(min=0)
    homes = np.repeat(np.arange(len(starts)), counts)[:, None]
    inside = edges.reshape(-1, 2)[counting(firsts, counts)] - starts[homes]
    moved: Indices = inside.clip(0, lengths[homes]) + (np.cumsum(lengths) - lengths)[homes]
    return moved.reshape(-1)


def flags_within(edges: Indices, starts: Indices, lengths: Indices) -> Flags:
    """Tells for each token of these stretches, end to end, whether it is in an answer."""
    runs = np.diff(edges_within(edges, starts, lengths), prepend=0, append=lengths.sum())
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs)


def edges_of_flags(flags: Flags) -> Indices:
    return np.flatnonzero(np.diff(flags, prepend=False, append=False))


def edges_in_stream(corpus: Corpus, stream: Stream) -> Indices:
    """Returns the answers in positions. An added token counts as the one that stands for it."""
    edges = np.asarray(corpus.tables.answers.view(np.int64))
    if stream.is_whole:
        return edges
    breaks = stream.breaks(range(len(stream)))
    return edges_within(edges, stream.token_indices(breaks[:-1]), np.diff(breaks))
