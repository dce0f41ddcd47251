"""Lay flags or keywords over the recipe and the sampling that a workspace brings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.settings import settings_of, with_values
from llmexplorer.core.recipe.settings import Recipe, refuse_contradictions
from llmexplorer.core.sampling.spec import SamplingSpec

RECIPE_SETTINGS = tuple(settings_of(Recipe))
SAMPLING_SETTINGS = tuple(settings_of(SamplingSpec))


def overridden(
    recipe: Recipe, spec: SamplingSpec, given: Mapping[str, Any]
) -> tuple[Recipe, SamplingSpec]:
    """Returns both with the `given` values, which win also over the settings that they contradict.

    >>> recipe, spec = overridden(Recipe(validation_from="v"), SamplingSpec(), {"validation": 0.1})
    >>> recipe.validation_from, spec.validation
    ((), 0.1)
    """
    recipe, spec = without_idle_settings(recipe, spec)
    if given.get("validation") or given.get("split_by", "tokens") != "tokens":
        recipe = replace(recipe, validation_from=())
    if given.get("split_by", "tokens") != "tokens":
        spec = replace(spec, split_at_document=False)
    if given.get("validation_from"):
        spec = replace(spec, validation=0.0, split_at_document=False)
    if given.get("split_at_document") or not given.get("validation", spec.validation):
        recipe = replace(recipe, split_by="tokens")
    if given.get("mix") or given.get("budget"):
        recipe = replace(recipe, weight=())
    if given.get("weight"):
        recipe = replace(recipe, mix=(), budget=None)
    if given.get("model", recipe.model) != recipe.model:  # the heads were those of another
        recipe = replace(recipe, heads=None)
    recipe = with_settings(recipe, given)
    spec = _with_sampling(spec, given)
    if given.keys() & RECIPE_SETTINGS:
        refuse_contradictions(recipe.in_effect(), spec)
    return recipe, spec


def with_settings(recipe: Recipe, given: Mapping[str, Any]) -> Recipe:
    """Returns the recipe with those of `given` that are its own. A given step is switched on."""
    still_off = tuple(step for step in recipe.switched_off if step.setting not in given)
    return with_values(replace(recipe, switched_off=still_off), given)


def without_idle_settings(recipe: Recipe, spec: SamplingSpec) -> tuple[Recipe, SamplingSpec]:
    """Resets the settings that have no effect: the app allows them, and a command does not."""
    if recipe.validation_from:
        spec = replace(spec, validation=0.0, split_at_document=False)
    if not spec.validation:
        recipe = replace(recipe, split_by="tokens")
    if recipe.split_by != "tokens":
        spec = replace(spec, split_at_document=False)
    return recipe, _without_idle_sampling(spec)


def idle_sampling(spec: SamplingSpec) -> list[str]:
    """Returns the settings for which this method has no use."""
    if not spec.by_document:
        return ["truncate", "trim"]
    idle = [] if spec.uses_stride else ["stride"]
    return idle if spec.method == "document" else [*idle, "trim"]


def with_sampling_changes(
    spec: SamplingSpec, changes: Mapping[str, Any], stride_follows: bool
) -> SamplingSpec:
    """Returns the changed settings. A stride that follows, and is not given, becomes max_length.

    >>> with_sampling_changes(SamplingSpec(8, 8), {"max_length": 16}, stride_follows=True).stride
    16
    """
    spec = replace(spec, **changes)
    if stride_follows and "stride" not in changes:
        return replace(spec, stride=spec.max_length)
    return spec


def brings_stride(spec: SamplingSpec, method: str) -> bool:
    """Tells whether a change to this method sets the stride: `document` starts without overlap."""
    return method == "document" and spec.method != method


def with_method(spec: SamplingSpec, method: str) -> SamplingSpec:
    return with_sampling_changes(spec, {"method": method}, brings_stride(spec, method))


def _with_sampling(brought: SamplingSpec, given: Mapping[str, Any]) -> SamplingSpec:
    changes = {name: given[name] for name in SAMPLING_SETTINGS if name in given}
    method = changes.get("method", brought.method)
    has_own_stride = brought.uses_stride and brought.stride != brought.max_length
    stride_follows = brings_stride(brought, method) or (method == "document" and not has_own_stride)
    spec = with_sampling_changes(brought, changes, stride_follows)
    if given.get("truncate") and not spec.by_document:
        message = "truncate keeps each document's first span, and sliding windows ignore documents."
        fix = Fix("Cut by document", {"method": "document"})
        raise SettingError(Problem(Kind.BAD_INPUT, message, fix))
    if given.get("trim") and spec.method != "document":
        message = (
            f"trim cuts each batch to its longest row, which needs the method document, not "
            f"{spec.method}."
        )
        fix = Fix("Cut by document", {"method": "document"})
        raise SettingError(Problem(Kind.BAD_INPUT, message, fix))
    return _without_idle_sampling(spec)


def _without_idle_sampling(spec: SamplingSpec) -> SamplingSpec:
    if spec.method != "document":
        spec = replace(spec, trim=False)
    if not spec.by_document:
        return replace(spec, truncate=False)
    return spec if spec.uses_stride else replace(spec, stride=spec.max_length)
