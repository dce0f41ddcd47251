"""Where a corpus's answers stand in a plan's stream."""

from collections.abc import Iterator

import numpy as np

from llmexplorer.core.base.arrays import blocks
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.plan.rows import is_answer
from llmexplorer.core.sampling.stream import Stream
from llmexplorer.core.sampling.windows import Ranges, Windows


def answers_on(corpus: Corpus, stream: Stream, side: Windows) -> Iterator[Ranges]:
    """Yields the positions of a side's answers, a block at a time and not in order.

    A token that the stream adds is an answer of its own if the token that stands for it is in one.
    """
    edges = corpus.tables.answers.view(np.int64)  # each answer's start and stop, in order
    first, stop = stream.offsets.searchsorted([side.first_token + 1, side.end_token]).tolist()
    for block in blocks(range(first - 1, min(stop, len(stream.starts))), 4):
        offsets = stream.offsets[block.start : block.stop + 1]
        shifts = offsets[:-1] - stream.starts[block.start : block.stop]
        offsets = offsets.clip(side.first_token, side.end_token)
        starts, stops = offsets[:-1], offsets[1:]
        firsts = edges.searchsorted(starts - shifts, "right") // 2
        ends = (edges.searchsorted(stops - shifts) + 1) // 2
        for stretches, answers in Ranges(firsts, ends).members():
            low, high, shift = starts[stretches], stops[stretches], shifts[stretches]
            found = [(edges[2 * answers + end] + shift).clip(low, high) for end in (0, 1)]
            yield Ranges(*(each[found[0] < found[1]] for each in found))
        is_added = starts - shifts >= len(corpus)
        for _, added in Ranges(starts[is_added], stops[is_added]).members():
            added = added[is_answer(corpus, stream.token_indices(added))]
            yield Ranges(added, added + 1)
