"""Open something for a model to see, and score its batches. For commands and programs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from llmexplorer.core import workspace
from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.settings import with_values
from llmexplorer.core.base.work import Work
from llmexplorer.core.exports.formats.rows.stored_rows import StoredSide
from llmexplorer.core.exports.layout.manifest import TRAIN
from llmexplorer.core.exports.reading.stored_export import open_side
from llmexplorer.core.locating import stored_export
from llmexplorer.core.model import hub
from llmexplorer.core.opening import Opened, OpenRequest, open_anything
from llmexplorer.core.plan.batch_rows import batch_rows, plan_as_exported
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.scoring.running import Batch, loaded, require_fit, score_batches
from llmexplorer.core.scoring.totals import Totals

if TYPE_CHECKING:
    from llmexplorer.core.model.language_model import LanguageModel


def open_for_model(request: OpenRequest) -> Work[Opened]:
    """Fetches the model that is asked for, and reads texts with its tokenizer, if none is given."""
    asked = with_values(Recipe(), request.overrides)
    assert asked.model
    for path in request.paths:
        if not path.exists():  # that fails now, and not after a download
            yield from open_anything(request)
    yield from hub.download(asked.model)
    if not (request.overrides.get("tokenizer") or workspace.is_workspace(request.paths)):
        model = yield from model_of(asked)
        request = replace(request, usual_tokenizer=model.facts.tokenizer or "gpt2")
    return (yield from open_anything(request))


def model_of(recipe: Recipe) -> Work["LanguageModel"]:
    if recipe.model is None:
        fix = Fix("Name one, such as gpt2,", asks=("model",))
        raise SettingError(Problem(Kind.BAD_INPUT, "A score needs a model.", fix))
    return loaded(recipe.model, recipe.heads, recipe.device)


def score(opened: Opened, split: str, batches: slice) -> Work[Totals]:
    """Scores the batches that an export would hold. An export answers with those that it holds."""
    corpus, max_length = opened.corpus, opened.spec.max_length
    model = yield from model_of(opened.recipe)
    require_fit(model, corpus.tokenizer, max_length)  # before the recipe, which may take long
    batch_at, count = yield from _batches(opened, split)
    chosen = range(count)[batches]
    if not chosen:
        known = f"they go from 0 to {count - 1:,}" if count else "this side has none"
        raise ExplorerError(f"That range holds no batch: {known}.")
    totals = yield from score_batches(model, corpus.tokenizer, max_length, batch_at, chosen)
    if not totals.targets:
        raise ExplorerError(
            "Every target in these batches is masked, so they have no loss. Score more batches, "
            "or raise max_length."
        )
    return totals


def _batches(opened: Opened, split: str) -> Work[tuple[Callable[[int], Batch], int]]:
    if path := stored_export(opened):
        side = open_side(path, split)
        return partial(_stored_batch, side), len(range(0, len(side), side.meta["batch_size"]))
    plan = yield from plan_as_exported(opened.corpus, opened.recipe, opened.spec)
    windows = plan.training if split == TRAIN else plan.validation
    made = yield from batch_rows(opened.corpus, plan, windows)
    return lambda index: made[index][:3], len(made)


def _stored_batch(side: StoredSide, index: int) -> Batch:
    size = side.meta["batch_size"]
    rows = np.arange(index * size, min((index + 1) * size, len(side)))
    return *side.pairs(rows), side.position_ids(rows)
