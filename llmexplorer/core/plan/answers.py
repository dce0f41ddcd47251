"""Where a corpus's answers stand in a plan's stream."""

from collections.abc import Iterator

import numpy as np

from llmexplorer.core.base.arrays import blocks
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.sampling.stream import Stream
from llmexplorer.core.sampling.windows import Ranges, Windows


def answers_on(corpus: Corpus, stream: Stream, side: Windows) -> Iterator[Ranges]:
    """Yields the positions of a side's answers, a block at a time.

    A token that the stream adds is an answer of its own if the token that stands for it is in one.
    """
    edges = corpus.tables.answers.view(np.int64)  # each answer's start and stop, in order
    documents = stream.document_edges(range(side.first_token, side.end_token))
    for block in blocks(range(len(documents) - 1), 8):
        breaks = stream.breaks(range(documents[block.start], documents[block.stop]))
        starts, stops = breaks[:-1], breaks[1:]
        shifts = starts - stream.token_indices(starts)
        firsts = edges.searchsorted(starts - shifts, "right") // 2
        ends = (edges.searchsorted(stops - shifts) + 1) // 2
        for stretches, answers in Ranges(firsts, ends).members():
            low, high, shift = starts[stretches], stops[stretches], shifts[stretches]
            found = [(edges[2 * answers + end] + shift).clip(low, high) for end in (0, 1)]
            yield Ranges(*(each[found[0] < found[1]] for each in found))
