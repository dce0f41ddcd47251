"""Changes to a recipe that keep its steps in their places."""

from dataclasses import replace

from llmexplorer.core.columns.rule_syntax import Rule, parse_rule
from llmexplorer.core.recipe.settings import Recipe, Step


def switched(recipe: Recipe, step: Step, on: bool) -> Recipe:
    others = tuple(each for each in recipe.switched_off if each != step)
    return replace(recipe, switched_off=others if on else (*others, step))


def with_step(recipe: Recipe, step: Step, instead_of: Step | None = None) -> Recipe:
    """Returns the recipe with the step switched on, in the place of another of its kind."""
    if instead_of:
        values = recipe.values_of(step.kind)
        values = [step.value if value == instead_of.value else value for value in values]
        recipe = recipe.with_values(step.kind, values)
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


def with_share(recipe: Recipe, rule: str, share: float, instead_of: str = "") -> Recipe:
    shares = {rule if text == instead_of else text: each for text, each in recipe.mix}
    return replace(recipe, mix=tuple((shares | {rule: share}).items()))


def without_share(recipe: Recipe, rule: str) -> Recipe:
    return replace(recipe, mix=tuple(each for each in recipe.mix if each[0] != rule))
