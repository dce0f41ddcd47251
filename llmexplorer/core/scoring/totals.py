"""Add up the losses of batch after batch."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.sampling.batches import IGNORED
from llmexplorer.core.tokenizers.vocabulary import Vocabulary

_LARGEST_EXPONENT = 709  # of a float


class Totals:
    """A score so far. Every target that counts weighs the same, whichever batch it is in.

    A figure is None while no target counts for it.

    >>> totals = Totals(Vocabulary([b"a", b"bb"], {}), max_length=2)
    >>> totals.add(np.array([[1.0, 3.0]]), np.array([[0, 1]]), np.array([[0, 1]]))
    >>> totals.add(np.array([[2.0, np.nan]]), np.array([[1, IGNORED]]), np.array([[0, 1]]))
    >>> totals.loss, totals.targets, totals.batch_losses, totals.loss_by_position
    (2.0, 3, [2.0, 2.0], [1.5, 3.0])
    """

    def __init__(self, vocabulary: Vocabulary, max_length: int) -> None:
        self._bytes_of_token = np.where(vocabulary.is_special, 0, vocabulary.lengths)
        self._sums = np.zeros(max_length)  # by position
        self._counts = np.zeros(max_length, np.int64)
        self._nats_of_text = 0.0
        self._bytes = 0
        self.batch_losses: list[float | None] = []

    def add(self, losses: NDArray[Any], targets: Indices, position_ids: Indices) -> None:
        counts = targets != IGNORED
        nats, positions = losses[counts].astype(np.float64), position_ids[counts]
        self._sums += np.bincount(positions, nats, len(self._sums))
        self._counts += np.bincount(positions, minlength=len(self._counts))
        sizes = self._bytes_of_token[targets[counts]]
        self._nats_of_text += float(nats[sizes > 0].sum())
        self._bytes += int(sizes.sum())
        self.batch_losses.append(_mean(float(nats.sum()), len(nats)))

    @property
    def targets(self) -> int:
        return int(self._counts.sum())

    @property
    def loss(self) -> float | None:
        """The mean, in nats."""
        return _mean(float(self._sums.sum()), self.targets)

    @property
    def perplexity(self) -> float | None:
        loss = self.loss
        return None if loss is None else math.exp(min(loss, _LARGEST_EXPONENT))

    @property
    def bits_per_byte(self) -> float | None:
        """Over the targets that are text. A special token has no bytes, so its loss is left out."""
        return _mean(self._nats_of_text / math.log(2), self._bytes)

    @property
    def loss_by_position(self) -> list[float | None]:
        """The mean at each position, which starts again with each packed document."""
        return list(map(_mean, self._sums.tolist(), self._counts.tolist()))


def _mean(total: float, count: int) -> float | None:
    return total / count if count else None
