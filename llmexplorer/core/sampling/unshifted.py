"""Rows for models that shift the labels themselves, as those of transformers do.

Such a model scores column t against the label in column t + 1. So each span gets its last target
as one more input, and no label at its start. For the spans [a0 a1] and [b0], and "-" for no label:

    ids         a0 a1 a2 b0 b1
    labels       - a1 a2  - b1
    positions    0  1  2  0  1
"""

from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.sampling.batches import IGNORED
from llmexplorer.core.sampling.streams.runs import counting
from llmexplorer.core.sampling.windows import Spans


class Unshifted(NamedTuple):
    ids: Indices
    labels: Indices
    positions: Indices
    span_numbers: Indices  # from 1, and 0 for padding


def row_widths(spans: Spans) -> Indices:
    """Returns how many columns each row needs."""
    return np.bincount(spans.rows, spans.lengths + 1).astype(np.int64)


def unshifted(spans: Spans, ids: Indices, targets: Indices, width: int, padding: int) -> Unshifted:
    """`ids` are the spans end to end, each with the token after it. `targets` are their rows."""
    is_used = np.arange(width) < row_widths(spans)[:, None]

    def padded(values: Indices, filler: int) -> Indices:
        rows = np.full(is_used.shape, filler, np.int64)
        rows[is_used] = values
        return rows

    max_length, lengths = targets.shape[1], spans.lengths
    labels = targets[np.arange(max_length) < np.bincount(spans.rows, lengths)[:, None]]
    labels = np.insert(labels, np.cumsum(lengths) - lengths, IGNORED)
    # The added input predicts nothing, so it may repeat a position: the model may have no more.
    positions = counting(np.zeros_like(lengths), lengths + 1).clip(max=max_length - 1)
    numbers = np.repeat(np.arange(1, len(lengths) + 1), lengths + 1)
    return Unshifted(
        padded(ids, padding), padded(labels, IGNORED), padded(positions, 0), padded(numbers, 0)
    )
