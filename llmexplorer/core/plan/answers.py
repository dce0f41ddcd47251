"""Which tokens are answers or count in the loss, and where they stand in a plan's stream.

Stretches of tokens are given as edges: each one's start and stop, in one ascending array.
"""

from collections.abc import Iterator

import numpy as np

from llmexplorer.core.base.arrays import Flags, Indices, blocks
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.sampling.streams.stream import Stream
from llmexplorer.core.sampling.windows import Ranges, Windows


def is_inside(edges: Indices, places: Indices) -> Flags:
    inside: Flags = edges.searchsorted(places, "right") % 2 == 1
    return inside


def edges_in_loss(loss: str, answers: Indices, masked: Indices, token_count: int) -> Indices:
    """Returns the stretches whose tokens count where they are targets."""
    wanted = np.array([0, token_count]) if loss == "all" else answers
    if not len(masked):
        return wanted
    edges = np.union1d(wanted, masked)
    counts = is_inside(wanted, edges) & ~is_inside(masked, edges)
    return edges[np.diff(counts, prepend=False)]


def corpus_edges_in_loss(corpus: Corpus, loss: str) -> Indices:
    answers, masked = corpus.tables.answers.view(np.int64), corpus.tables.masked.view(np.int64)
    return edges_in_loss(loss, answers, masked, len(corpus))


def answers_on(corpus: Corpus, stream: Stream, side: Windows) -> Iterator[Ranges]:
    """Yields the positions of a side's answers, a block at a time."""
    return stretches_on(corpus.tables.answers.view(np.int64), stream, side)


def stretches_on(edges: Indices, stream: Stream, side: Windows) -> Iterator[Ranges]:
    """Yields the positions that some stretches of the corpus have on a side, a block at a time.

    None runs from one document into the next. A token that the stream adds is a stretch of its
    own if the token that stands for it is in one.
    """
    documents = stream.document_edges(range(side.first_token, side.end_token))
    for block in blocks(range(len(documents) - 1), 8):
        breaks = stream.breaks(range(documents[block.start], documents[block.stop]))
        breaks = np.union1d(breaks, documents[block.start : block.stop])
        starts, stops = breaks[:-1], breaks[1:]
        shifts = starts - stream.token_indices(starts)
        firsts = edges.searchsorted(starts - shifts, "right") // 2
        ends = (edges.searchsorted(stops - shifts) + 1) // 2
        for stretches, answers in Ranges(firsts, ends).members():
            low, high, shift = starts[stretches], stops[stretches], shifts[stretches]
            found = [(edges[2 * answers + end] + shift).clip(low, high) for end in (0, 1)]
            yield Ranges(*(each[found[0] < found[1]] for each in found))
