"""The steps of a recipe, as a user gives them, and the values that each may take."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.stored_settings import Schema
from llmexplorer.core.columns.rule_syntax import parse_rule
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sources.options import as_strings

DEDUPES = ("exact", "near")
SPLITS = ("tokens", "characters", "hash")
HEAVIEST_WEIGHT = 1000


class Step(NamedTuple):
    """A step that drops documents."""

    setting: str  # keep_if, drop_if, decontaminate or dedupe; or skip, which a format adds
    value: str

    def __str__(self) -> str:
        if self.setting == "decontaminate":
            return f"overlap with {os.path.basename(self.value)}"
        if self.setting == "dedupe":
            return "exact copies" if self.value == "exact" else "exact and near copies"
        return f"{self.setting.replace('_', ' ')} {self.value}"


@dataclass(frozen=True)
class Recipe:
    keep_if: tuple[str, ...] = ()
    drop_if: tuple[str, ...] = ()
    decontaminate: tuple[str, ...] = ()  # paths
    dedupe: str | None = None
    split_by: str = "tokens"
    validation_from: tuple[str, ...] = ()  # paths
    weight: tuple[tuple[str, float], ...] = ()  # rules, each with its weight
    shuffle_documents: bool = False
    switched_off: tuple[Step, ...] = ()  # steps that stay listed in the app, and do nothing

    def __post_init__(self) -> None:
        for name in ("keep_if", "drop_if", "decontaminate", "validation_from"):
            object.__setattr__(self, name, as_strings(name, getattr(self, name)))
        if "" in self.validation_from:  # as a path, it would be the working folder
            raise SettingError("Name the file or folder of the validation side.")
        object.__setattr__(self, "weight", _as_weights(self.weight))
        if self.dedupe == "none":  # to undo what a workspace brings
            object.__setattr__(self, "dedupe", None)
        if self.dedupe not in (None, *DEDUPES):
            raise SettingError(f"dedupe must be exact or near, not {self.dedupe!r}.")
        if self.split_by not in SPLITS:
            raise SettingError(f"split_by must be {' or '.join(SPLITS)}, not {self.split_by!r}.")
        if not isinstance(self.shuffle_documents, bool):
            raise SettingError("shuffle_documents must be true or false.")
        for rule in (*self.keep_if, *self.drop_if, *(rule for rule, _ in self.weight)):
            parse_rule(rule)  # raises if it is malformed
        off = set(map(tuple, self.switched_off))
        object.__setattr__(self, "switched_off", tuple(s for s in self.steps() if s in off))

    def steps(self) -> Iterator[Step]:
        """Yields the steps that drop documents, in the order in which they run."""
        for setting in ("keep_if", "drop_if", "decontaminate"):
            for value in getattr(self, setting):
                yield Step(setting, value)
        if self.dedupe:
            yield Step("dedupe", self.dedupe)

    def with_step(self, step: Step) -> "Recipe":
        if step.setting == "dedupe":
            return replace(self, dedupe=step.value)
        values = dict.fromkeys([*getattr(self, step.setting), step.value])
        changes: dict[str, Any] = {step.setting: tuple(values)}
        return replace(self, **changes)

    def without_step(self, step: Step) -> "Recipe":
        if step.setting == "dedupe":
            return replace(self, dedupe=None)
        values = [value for value in getattr(self, step.setting) if value != step.value]
        changes: dict[str, Any] = {step.setting: tuple(values)}
        return replace(self, **changes)

    def in_effect(self) -> "Recipe":
        """Returns the recipe without the steps that are switched off."""
        recipe = self
        for step in self.switched_off:
            recipe = recipe.without_step(step)
        return recipe

    @property
    def is_empty(self) -> bool:
        return self.in_effect() == Recipe()


def refuse_contradictions(recipe: Recipe, spec: SamplingSpec) -> None:
    """Raises for a setting that another contradicts, or leaves without effect.

    The app does not ask: there one setting changes at a time, so such states lie on the way.
    """
    recipe = recipe.in_effect()
    is_by_tokens = recipe.split_by == "tokens"
    if recipe.validation_from:
        others = {
            "a validation share": spec.validation,
            "split_by": not is_by_tokens,
            "split_at_document": spec.split_at_document,
        }
        for name, is_given in others.items():
            if is_given:
                raise SettingError(
                    f"validation_from names the whole validation side, so {name} has nothing to "
                    f"cut. Give only one of the two."
                )
    if is_by_tokens:
        return
    if not spec.validation:
        message = f"A split by {recipe.split_by} needs a validation share to hold out."
        fix = Fix("Hold out 10 %", {"validation": 0.1})
        raise SettingError(Problem(Kind.BAD_INPUT, message, fix))
    if spec.split_at_document:
        raise SettingError(
            f"split_at_document moves a cut by tokens, and has no effect on a split by "
            f"{recipe.split_by}. Give only one of the two."
        )
    refuse_steps_beside_characters(recipe)


def refuse_steps_beside_characters(recipe: Recipe) -> None:
    others = [step.setting for step in recipe.steps()]
    others += [name for name in ("weight", "shuffle_documents") if getattr(recipe, name)]
    if recipe.split_by == "characters" and others:
        message = (
            f"A split by characters cuts one text as it stands, so it cannot go with {others[0]}."
        )
        fix = Fix("Split by tokens", {"split_by": "tokens"})
        raise SettingError(Problem(Kind.BAD_INPUT, message, fix))


def _as_weights(value: Any) -> tuple[tuple[str, float], ...]:
    try:
        pairs = value.items() if isinstance(value, dict) else value or ()
        given = [(str(rule), weight) for rule, weight in pairs]
    except (TypeError, ValueError):
        raise SettingError(
            f"weight takes rules, each with a number, such as 'source = books' with 2, "
            f"not {value!r}."
        ) from None
    weights = tuple((rule, _as_number(rule, weight)) for rule, weight in given)
    for rule, weight in weights:
        if not (math.isfinite(weight) and 0 <= weight <= HEAVIEST_WEIGHT):
            raise SettingError(
                f"The weight of {rule!r} must be from 0 to {HEAVIEST_WEIGHT:,}, not {weight:g}."
            )
    return weights


def _as_number(rule: str, weight: Any) -> float:
    try:
        return float(weight)
    except (TypeError, ValueError):
        raise SettingError(
            f"The weight of {rule!r} must be a number, such as 2 or 0.5, not {weight!r}."
        ) from None


STORED_RECIPE = Schema(
    Recipe,
    {
        "keep_if": (),
        "drop_if": (),
        "decontaminate": (),
        "dedupe": None,
        "split_by": "tokens",
        "validation_from": (),
        "weight": (),
        "shuffle_documents": False,
        "switched_off": (),
    },
)
