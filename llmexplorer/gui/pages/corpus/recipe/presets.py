"""The rules of a quality preset, as the app groups and changes them."""

from llmexplorer.core.columns.rule_syntax import Rule, parse_rule
from llmexplorer.core.recipe.settings import Recipe, Step
from llmexplorer.core.recipe.steps.quality import Quality, preset_of, rule_of, value_of
from llmexplorer.gui.pages.corpus.recipe import changes


def row_key(step: Step) -> Step:
    """Returns the step under which the card lists this one: a preset for each of its rules."""
    return Step(step.setting, preset_of(step.value)) if step.setting == Quality.setting else step


def with_rule(recipe: Recipe, step: Step, rule: Rule) -> Recipe:
    changed = Step(step.setting, value_of(preset_of(step.value), str(rule)))
    return changes.with_step(recipe, changed, step)


def with_dragged(recipe: Recipe, dropping: Rule, signal: str | None) -> Recipe:
    """Moves the thresholds of presets at that end of the signal. Without any, adds a step."""
    keeping = Rule(f"signal.{signal}", ">=" if dropping.operator == "<" else "<", dropping.value)
    moved = [
        step
        for step in recipe.in_effect().steps()
        if step.kind.takes == "preset" and _end_of(step) == (keeping.name, keeping.operator[0])
    ]
    for step in moved:
        recipe = with_rule(recipe, step, keeping)
    return recipe if moved else changes.with_threshold(recipe, dropping)


def threshold_of(step: Step) -> Rule | None:
    """Returns the rule, unless a command or a workspace gave one that is no plain threshold."""
    rule = parse_rule(rule_of(step.value))
    return rule if isinstance(rule, Rule) and rule.number is not None else None


def _end_of(step: Step) -> tuple[str, str]:
    rule = threshold_of(step)
    return (rule.name, rule.operator[0]) if rule else (step.value, "")
