"""Changes to a recipe that keep its steps in their places."""

from dataclasses import replace
from typing import Any

from llmexplorer.core.columns.rule_syntax import Rule, parse_rule
from llmexplorer.core.recipe.settings import Recipe, Step


def switched(recipe: Recipe, step: Step, on: bool) -> Recipe:
    others = tuple(each for each in recipe.switched_off if each != step)
    return replace(recipe, switched_off=others if on else (*others, step))


def with_step(recipe: Recipe, step: Step, instead_of: Step | None = None) -> Recipe:
    """Returns the recipe with the step listed and switched on."""
    if instead_of and instead_of.setting == step.setting != "dedupe":
        values = getattr(recipe, step.setting)
        values = [step.value if value == instead_of.value else value for value in values]
        changes: dict[str, Any] = {step.setting: tuple(dict.fromkeys(values))}
        recipe = replace(recipe, **changes)
    elif instead_of:
        recipe = recipe.without_step(instead_of)
    return switched(recipe.with_step(step), step, True)


def with_threshold(recipe: Recipe, rule: Rule) -> Recipe:
    """Drops by the rule, in place of an earlier one that cut the same end off the same number."""
    alike = (text for text in recipe.drop_if if parse_rule(text)[:2] == rule[:2])
    earlier = next((Step("drop_if", text) for text in alike), None)
    return with_step(recipe, Step("drop_if", str(rule)), earlier)


def with_weight(recipe: Recipe, rule: str, weight: float, instead_of: str = "") -> Recipe:
    weights = {rule if text == instead_of else text: each for text, each in recipe.weight}
    return replace(recipe, weight=tuple((weights | {rule: weight}).items()))


def without_weight(recipe: Recipe, rule: str) -> Recipe:
    return replace(recipe, weight=tuple(each for each in recipe.weight if each[0] != rule))
