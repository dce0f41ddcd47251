"""Load a model, and run batches through it."""

import os
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.model import hub
from llmexplorer.core.sampling.batches import IGNORED
from llmexplorer.core.scoring.cost import stage_of
from llmexplorer.core.scoring.fit import misfit
from llmexplorer.core.scoring.scorer import stamp_of
from llmexplorer.core.scoring.totals import Totals
from llmexplorer.core.tokenizers.base import Tokenizer

if TYPE_CHECKING:
    from llmexplorer.core.model.language_model import LanguageModel

Batch = tuple[Indices, Indices, Indices]  # inputs, targets and position IDs
_SAMPLED_BATCHES = 16  # from which the cost is estimated


def loaded(source: str, heads: int | None, device: str | None) -> Work["LanguageModel"]:
    """Returns a model that is on this computer. The last one stays loaded."""
    if not hub.is_cached(source):
        message = f"The model {source} is not on this computer, and is downloaded only on request."
        raise ExplorerError(Problem(Kind.BAD_INPUT, message, Fix("Download", {"model": source})))
    yield Progress("Loading the model")
    return _load(source, heads, device, stamp_of(source))


@lru_cache(maxsize=1)
def _load(source: str, heads: int | None, device: str | None, _stamp: object) -> "LanguageModel":
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # or torch's idle threads spin
    from llmexplorer.core.model.loading import load_model

    return load_model(source, heads, device)


def require_fit(model: "LanguageModel", tokenizer: Tokenizer, max_length: int) -> None:
    if problem := misfit(model.facts, tokenizer, max_length):
        raise ExplorerError(problem)


def losses_of(model: "LanguageModel", batch: Batch) -> NDArray[Any]:
    """Returns each target's loss. A NaN then always means a mask, and never a broken model."""
    from llmexplorer.core.model.losses import token_losses

    losses = token_losses(model, *batch)
    if not np.isfinite(losses[batch[1] != IGNORED]).all():
        raise ExplorerError(
            f"{model.facts.name} gives losses that are no numbers. Its training may have "
            f"diverged: choose an earlier checkpoint."
        )
    return losses


def score_batches(
    model: "LanguageModel",
    tokenizer: Tokenizer,
    max_length: int,
    batch_at: Callable[[int], Batch],
    chosen: range,
) -> Work[Totals]:
    require_fit(model, tokenizer, max_length)
    totals = Totals(tokenizer.vocabulary, max_length)
    stage = stage_of(model.facts, _estimated_tokens(batch_at, chosen), max_length)
    for done, index in enumerate(chosen):
        yield Progress(stage, done, len(chosen))
        _, targets, position_ids = batch = batch_at(index)
        totals.add(losses_of(model, batch), targets, position_ids)
    return totals


def _estimated_tokens(batch_at: Callable[[int], Batch], chosen: range) -> int:
    """What follows a batch's last target never reaches the model."""
    sample, tokens = chosen[:: max(1, len(chosen) // _SAMPLED_BATCHES)], 0
    for index in sample:
        counts = batch_at(index)[1] != IGNORED
        tokens += len(counts) * int(np.flatnonzero(counts.any(axis=0)).max(initial=-1) + 1)
    return tokens * len(chosen) // max(1, len(sample))
