"""The training loop of the book's chapter 5, for a GPT so small that it learns in seconds."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.model.gpt import GPT, GPTConfig
from llmexplorer.core.sampling.batches import IGNORED

WIDTH, LAYERS, HEADS = 32, 1, 4
LEARNING_RATE, WEIGHT_DECAY = 3e-3, 0.1
_TOKENS_AT_ONCE = 2048  # a larger batch goes in parts, whose gradients add up


class Batch(NamedTuple):
    inputs: Indices
    targets: Indices
    position_ids: Indices

    @property
    def target_count(self) -> int:
        return int((self.targets != IGNORED).sum())


def untrained_gpt(vocab_size: int, context: int) -> GPT:
    """Starts as GPT-2 did. PyTorch's larger first weights would drown what the tables say."""
    gpt = GPT(GPTConfig(vocab_size, context, WIDTH, LAYERS, HEADS))
    for layer in gpt.modules():
        if isinstance(layer, nn.Linear):
            nn.init.normal_(layer.weight, std=0.02)
            nn.init.zeros_(layer.bias)
    return gpt


class Learner:
    """A tiny GPT with an entry for each of `kept_ids`, and a last one for all other tokens."""

    def __init__(
        self, kept_ids: Indices, vocab_size: int, context: int, seed: int, device: torch.device
    ) -> None:
        self._entry_of_id = np.full(vocab_size, len(kept_ids))
        self._entry_of_id[kept_ids] = np.arange(len(kept_ids))
        self._device = device
        with torch.random.fork_rng(devices=[]):  # the caller's random numbers stay as they were
            torch.default_generator.manual_seed(seed)
            self.gpt = untrained_gpt(len(kept_ids) + 1, context).to(device)
        self._optimizer = torch.optim.AdamW(
            self.gpt.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True
        )

    def step(self, batch: Batch) -> float:
        """Learns from a batch, and returns the sum of its targets' losses before that."""
        total, count = 0.0, batch.target_count
        self._optimizer.zero_grad()
        for loss in self._summed_losses(batch):
            torch.autograd.backward(loss / count)
            total += loss.item()
        self._optimizer.step()  # changes nothing if every target is masked
        return total

    @torch.no_grad()
    def mean_loss(self, batch: Batch) -> float:
        return sum(loss.item() for loss in self._summed_losses(batch)) / batch.target_count

    def _summed_losses(self, batch: Batch) -> Iterator[Tensor]:
        row_count, length = batch.inputs.shape
        rows_at_once = max(1, _TOKENS_AT_ONCE // length)
        for first in range(0, row_count, rows_at_once):
            inputs, targets, position_ids = (each[first : first + rows_at_once] for each in batch)
            counts = targets != IGNORED
            if not counts.any():
                continue
            is_packed = ((position_ids != np.arange(length)) & counts).any()
            positions = self._tensor(position_ids) if is_packed else None
            vectors = self.gpt.hidden(self._tensor(self._entry_of_id[inputs]), positions)
            logits = vectors[self._tensor(counts)] @ self.gpt.head.T
            wanted = self._tensor(self._entry_of_id[targets[counts]])
            yield functional.cross_entropy(logits, wanted, reduction="sum")

    def _tensor(self, array: object) -> Tensor:
        return torch.as_tensor(array, device=self._device)
