"""A plan's windows as a trainer gets them: inputs, targets and positions, padded and masked.

Stretches of tokens, such as answers, are given as edges: their starts and stops in one array.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Flags, Indices, blocks
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.sampling.batches import IGNORED, cell_positions, position_ids
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sampling.streams.stream import Stream
from llmexplorer.core.sampling.windows import Ranges, Spans, Windows


class Rows(NamedTuple):
    inputs: Indices
    targets: Indices
    position_ids: Indices
    positions: Indices  # of the inputs in the stream, and -1 for padding


def rows_of(corpus: Corpus, plan: Plan, spans: Spans) -> Rows:
    """Returns some windows' rows. It looks each cell up, so it suits a batch, not an export."""
    length, stream = plan.spec.max_length, plan.stream
    positions = cell_positions(spans, length)
    is_used = positions >= 0
    inputs = np.full_like(positions, corpus.tokenizer.end_of_text or 0)
    targets = np.full_like(positions, IGNORED)
    inputs[is_used], following = stream.take(positions[is_used]), positions[is_used] + 1
    targets[is_used] = np.where(
        is_in_loss(corpus, plan, following), stream.take(following), IGNORED
    )
    return Rows(inputs, targets, position_ids(spans, length), positions)


def has_masks(corpus: Corpus, spec: SamplingSpec) -> bool:
    """Tells whether some tokens are left out of the loss: all but answers, or masked turns."""
    return spec.loss != "all" or bool(len(corpus.tables.masked))


def is_in_loss(corpus: Corpus, plan: Plan, positions: Indices) -> Flags:
    """Tells whether the tokens at these positions count where they are targets."""
    if not has_masks(corpus, plan.spec):
        return np.ones(len(positions), np.bool_)
    return counts_in_loss(corpus, plan.spec, plan.stream.token_indices(positions))


def counts_in_loss(corpus: Corpus, spec: SamplingSpec, token_indices: Indices) -> Flags:
    """Tells the same of tokens of the corpus. A masked turn counts under no loss."""
    counts = ~is_inside(corpus.tables.masked.view(np.int64), token_indices)
    return counts if spec.loss == "all" else counts & is_answer(corpus, token_indices)


def is_answer(corpus: Corpus, token_indices: Indices) -> Flags:
    return is_inside(corpus.tables.answers.view(np.int64), token_indices)


def is_inside(edges: Indices, places: Indices) -> Flags:
    """Tells for each place whether it lies in one of the stretches, here from 2 up to 4.

    >>> is_inside(np.array([2, 4]), np.array([1, 2, 3, 4])).tolist()
    [False, True, True, False]
    """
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
