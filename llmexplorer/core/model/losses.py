"""What a model makes of a batch: each target's loss, and what it expected instead.

A target's loss is -log of the probability that the model gave it. Arrays are (rows, max_length).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.model.devices import memory_explained
from llmexplorer.core.model.facts import OTHER, Expectation, ModelFacts
from llmexplorer.core.model.language_model import LanguageModel
from llmexplorer.core.sampling.batches import IGNORED

Ids = NDArray[np.integer[Any]]

# So that memory does not grow with the batch. GPT-2's logits for 4 x 1,024 would take 0.8 GB.
_TOKENS_AT_ONCE = 1024
_LOGITS_AT_ONCE = 26_000_000


@torch.inference_mode()
def token_losses(
    model: LanguageModel, inputs: Ids, targets: Ids, position_ids: Ids | None = None
) -> NDArray[np.float32]:
    """Returns each target's loss in nats, and NaN where the target is masked."""
    _require_fit(model.facts, inputs, targets)
    losses = np.full(targets.shape, np.nan, np.float32)
    counts = targets != IGNORED
    scored_rows = np.flatnonzero(counts.any(axis=1))
    rows_at_once = max(1, _TOKENS_AT_ONCE // max(1, inputs.shape[1]))
    with memory_explained(model.facts.name):
        for start in range(0, len(scored_rows), rows_at_once):
            group = scored_rows[start : start + rows_at_once]
            rows, columns = np.nonzero(counts[group])
            vectors = _vectors_at(model, inputs, position_ids, group[rows], columns)
            wanted = model.entries(_tensor(model, targets[group[rows], columns]))
            size = _vectors_at_once(model)
            parts = zip(torch.split(vectors, size), torch.split(wanted, size), strict=True)
            found = [_cross_entropy(model.logits(some), entries) for some, entries in parts]
            losses[group[rows], columns] = torch.cat(found).cpu().numpy()
    return losses


@torch.inference_mode()
def expectations(
    model: LanguageModel,
    inputs: Ids,
    position_ids: Ids | None,
    places: Sequence[tuple[int, int]],
    targets: Ids | None = None,
    count: int = 5,
) -> list[Expectation]:
    """Returns the `count` likeliest next tokens at each (row, column), and how its target did."""
    if targets is None:
        targets = np.full(inputs.shape, IGNORED)
    _require_fit(model.facts, inputs, targets)
    found = {}
    with memory_explained(model.facts.name):
        for row in {row for row, _ in places}:
            columns = np.array([column for its_row, column in places if its_row == row])
            vectors = _vectors_at(model, inputs, position_ids, np.full_like(columns, row), columns)
            size = _vectors_at_once(model)
            for start in range(0, len(columns), size):
                logits = model.logits(vectors[start : start + size])
                for column, scores in zip(columns[start:].tolist(), logits, strict=False):
                    target = int(targets[row, column])
                    found[row, column] = _expectation(model, scores, target, count)
    return [found[row, column] for row, column in places]


def _expectation(model: LanguageModel, logits: Tensor, target: int, count: int) -> Expectation:
    log_probabilities = logits.log_softmax(dim=0)
    best, entries = log_probabilities.topk(min(count, len(logits)))
    ids, probabilities = entries.tolist(), tuple(best.exp().tolist())
    if (kept := model.kept_ids) is not None:
        ids = [int(kept[entry]) if entry < len(kept) else OTHER for entry in ids]
    if target == IGNORED:
        return Expectation(tuple(ids), probabilities)
    own = log_probabilities[model.entries(_tensor(model, np.array(target)))]
    rank = 1 + int((log_probabilities > own).sum())
    return Expectation(tuple(ids), probabilities, float(own.exp()), rank, abs(float(own)))


def _cross_entropy(logits: Tensor, wanted: Tensor) -> Tensor:
    """log(sum(exp(logits))) - the target's logit, in place: fresh memory is slow to get."""
    logits -= logits.amax(dim=1, keepdim=True)  # changes no probability, and exp cannot overflow
    of_target = logits.gather(1, wanted[:, None])[:, 0]
    return logits.exp_().sum(dim=1).log() - of_target


def _vectors_at(
    model: LanguageModel, inputs: Ids, position_ids: Ids | None, rows: Ids, columns: Ids
) -> Tensor:
    """Returns the model's last vector at each place. What follows them all cannot matter."""
    needed, row_among_needed = np.unique(rows, return_inverse=True)
    length = int(columns.max()) + 1
    positions = None
    if position_ids is not None and (position_ids[needed, :length] != np.arange(length)).any():
        positions = _tensor(model, position_ids[needed, :length])
    vectors = model.hidden(model.entries(_tensor(model, inputs[needed, :length])), positions)
    return vectors[_tensor(model, row_among_needed), _tensor(model, columns)]


def _vectors_at_once(model: LanguageModel) -> int:
    return max(1, _LOGITS_AT_ONCE // model.facts.vocab_size)


def _tensor(model: LanguageModel, ids: Ids) -> Tensor:
    return torch.from_numpy(ids.astype(np.int64)).to(model.facts.device)


def _require_fit(facts: ModelFacts, inputs: Ids, targets: Ids) -> None:
    if inputs.shape[1] > facts.context:
        raise ExplorerError(
            f"max_length is {inputs.shape[1]:,}, but the context of {facts.name} is "
            f"{facts.context:,} tokens. Lower max_length."
        )
    for ids in (inputs, targets[targets != IGNORED]):
        unknown = ids[(ids < 0) | (ids >= facts.vocab_size)]
        if len(unknown):
            raise ExplorerError(
                f"{facts.name} knows {facts.vocab_size:,} tokens, and ID {int(unknown[0]):,} is "
                f"not among them. Choose the tokenizer that it was trained with."
            )
