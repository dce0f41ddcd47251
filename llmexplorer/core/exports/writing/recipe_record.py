"""What `meta` says of a recipe: its steps, and where it left the validation cut."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from llmexplorer.core.base.work import Work
from llmexplorer.core.exports.layout.format import Export
from llmexplorer.core.exports.layout.manifest import hash_file
from llmexplorer.core.exports.layout.meta import CUT, Meta
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.plan.totals import totals_of
from llmexplorer.core.recipe.mixing.amounts import budget_text, percent
from llmexplorer.core.recipe.settings import PATH_SETTINGS, STORED_RECIPE, Recipe
from llmexplorer.core.recipe.steps.quality import preset_of
from llmexplorer.core.sources.finding.listing import list_sources
from llmexplorer.core.sources.options import ReadingOptions


def recipe_record(export: Export) -> Work[Meta]:
    """Returns the keys that a recipe adds to `meta`, and the totals, which every export has."""
    plan, record = export.plan, totals_of(export.plan)
    if plan.outcome and not plan.outcome.recipe.is_empty:
        steps = STORED_RECIPE.changed(_with_model_by_name(plan.outcome.recipe))
        for name in PATH_SETTINGS:
            if name in steps:
                steps[name] = yield from _named_and_hashed(steps[name])
        record["recipe"] = steps
    if plan.validation and not _share_gives_the_cut(plan):
        record[CUT] = plan.training.token_count
    return record


def _with_model_by_name(recipe: Recipe) -> Recipe:
    """An export holds no path, and names a model only if that had a say."""
    if recipe.model is None or not recipe.names_loss:
        return recipe.without_model()
    name = Path(recipe.model).resolve().name if os.path.exists(recipe.model) else recipe.model
    return replace(recipe, model=name, device=None)


def recipe_line(recipe: Recipe) -> str:
    """Returns the steps in effect, in their order, as one line."""
    recipe = recipe.in_effect()
    commands = (
        step.kind.command(preset_of(step.value) if step.kind.takes == "preset" else step.value)
        for step in recipe.steps()
    )
    steps = list(dict.fromkeys(commands))  # a preset once, for all of its rules
    if recipe.split_by != Recipe().split_by:
        steps.append(f"split by {recipe.split_by}")
    steps += [f"validate on {Path(path).name}" for path in recipe.validation_from]
    if recipe.keep_leaks:
        steps.append("keep leaks")
    steps += [f"weight {weight:g} for {rule}" for rule, weight in recipe.weight]
    steps += [f"{percent(share)} for {rule}" for rule, share in recipe.mix]
    if recipe.budget:
        steps.append(f"budget {budget_text(recipe.budget)}")
    if recipe.shuffle_documents:
        steps.append("shuffle documents")
    if model := _with_model_by_name(recipe).model:
        steps.append(f"loss under {model}")
    return " · ".join(steps)


def _named_and_hashed(paths: list[str]) -> Work[list[Meta]]:
    files = []
    for file in list_sources(list(map(Path, paths)), ReadingOptions()).files:
        sha256 = yield from hash_file(file.path)
        files.append({"name": file.name, "bytes": file.size, "sha256": sha256})
    return files


def _share_gives_the_cut(plan: Plan) -> bool:
    """Tells whether a reader that knows only the tokens and the share finds the same cut."""
    spec, total, ends = plan.spec, len(plan.stream), plan.stream.document_ends
    if spec.by_document or spec.bos:  # then tokens are added before or after the cut is made
        return False
    cut = int(total * (1 - spec.validation))
    if spec.split_at_document:
        after = int(np.searchsorted(ends, cut, "right"))
        around = [end for end in ends[max(0, after - 1) : after + 1].tolist() if end < total]
        cut = min(around, key=lambda end: abs(end - cut), default=cut)
    return bool(spec.validation) and cut == plan.training.token_count
