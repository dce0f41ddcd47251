"""A plan's windows as a trainer gets them: inputs, targets and positions, padded and masked."""

from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Flags, Indices
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.plan.answers import is_inside
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.sampling.batches import IGNORED, cell_positions, position_ids
from llmexplorer.core.sampling.spec import SamplingSpec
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
