"""A plan's windows as a trainer gets them: inputs, targets and positions, padded and masked."""

from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Flags, Indices
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.sampling.batches import IGNORED, cell_positions, position_ids
from llmexplorer.core.sampling.windows import Spans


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


def is_in_loss(corpus: Corpus, plan: Plan, positions: Indices) -> Flags:
    """Tells whether the tokens at these positions count where they are targets."""
    if plan.spec.loss == "all":
        return np.ones(len(positions), np.bool_)
    return is_answer(corpus, plan.stream.token_indices(positions))


def is_answer(corpus: Corpus, token_indices: Indices) -> Flags:
    edges = corpus.tables.answers.view(np.int64)  # each answer's start and stop, in order
    inside: Flags = edges.searchsorted(token_indices, "right") % 2 == 1
    return inside
