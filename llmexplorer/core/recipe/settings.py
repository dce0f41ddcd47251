"""The steps of a recipe, as a user gives them, and the values that each may take."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.settings import (
    Schema,
    Setting,
    check_settings,
    settings_of,
    whole_number,
)
from llmexplorer.core.columns.rule_syntax import comparisons_of, parse_rule
from llmexplorer.core.recipe.mixing.amounts import (
    Shares,
    as_budget,
    as_shares,
    percent,
    rest_of,
    rules_with_values,
)
from llmexplorer.core.recipe.steps.copies import Dedupe
from llmexplorer.core.recipe.steps.decontamination import Decontaminate
from llmexplorer.core.recipe.steps.kind import StepKind, StepSetting
from llmexplorer.core.recipe.steps.masked import SkipMasked
from llmexplorer.core.recipe.steps.quality import Quality
from llmexplorer.core.recipe.steps.rules import DropIf, KeepIf
from llmexplorer.core.sampling.spec import SamplingSpec

SPLITS = ("tokens", "characters", "hash")
HEAVIEST_WEIGHT = 1000
MODEL_SETTINGS = ("model", "heads", "device")
IMPLIED = "implied"  # the setting of a step that follows from the split or the weights: no kind


class Step(NamedTuple):
    """A step that drops documents.

    >>> print(Step("decontaminate", "tests/quiz.jsonl"))
    overlap with quiz.jsonl
    >>> Step("dedupe", "near").covers(Step("dedupe", "exact"))
    True
    """

    setting: str
    value: str

    @property
    def kind(self) -> StepKind:
        return _BY_SETTING[self.setting]

    def covers(self, other: "Step") -> bool:
        return self.setting == other.setting and self.kind.covers(self.value, other.value)

    def __str__(self) -> str:
        return self.value if self.setting == IMPLIED else self.kind.label(self.value)


def _as_weights(name: str, value: Any) -> tuple[tuple[str, float], ...]:
    given = rules_with_values(name, value, "number", 2)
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


def _as_name(name: str, value: Any) -> str:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not text or "\0" in text:
        raise SettingError(f"{name} must be a name, not {value!r}.")
    return text


@dataclass(frozen=True)
class Recipe:
    # The registry of steps: one line for each kind, in the order in which they run.
    keep_if: Annotated[tuple[str, ...], KeepIf().declared()] = ()
    drop_if: Annotated[tuple[str, ...], DropIf().declared()] = ()
    quality: Annotated[tuple[str, ...], Quality().declared()] = ()
    decontaminate: Annotated[tuple[str, ...], Decontaminate().declared()] = ()
    dedupe: Annotated[str | None, Dedupe().declared()] = None

    split_by: Annotated[str, Setting("how --validation cuts (default: tokens)", choices=SPLITS)] = (
        "tokens"
    )
    validation_from: Annotated[
        tuple[str, ...],
        Setting(
            "hold out these files, in place of --validation",
            placeholder="PATH",
            repeats=True,
            takes_any_text=True,
            is_path=True,
        ),
    ] = ()
    keep_leaks: Annotated[
        bool,
        Setting(
            "keep training documents that are exact copies of validation documents",
            off_help="drop them (the default)",
            if_missing=True,
        ),
    ] = False
    weight: Annotated[
        tuple[tuple[str, float], ...],
        Setting(
            "use these training documents W times, such as 2 or 0.5",
            placeholder=("RULE", "W"),
            repeats=True,
            takes_any_text=True,
            check=_as_weights,
        ),
    ] = ()
    mix: Annotated[
        Shares,
        Setting(
            "give these documents a share of the training tokens, such as 0.7; others get the rest",
            placeholder=("RULE", "SHARE"),
            repeats=True,
            takes_any_text=True,
            check=as_shares,
        ),
    ] = ()
    budget: Annotated[
        int | None,
        Setting(
            "the training tokens to reach, such as 5M, by leaving out or repeating documents",
            placeholder="TOKENS",
            check=as_budget,
        ),
    ] = None
    shuffle_documents: Annotated[bool, Setting("order the training documents by the seed")] = False
    model: Annotated[
        str | None,
        Setting(
            "the model that gives the loss: gpt2, owner/model, such a folder, or a checkpoint",
            placeholder="MODEL",
            check=_as_name,
        ),
    ] = None
    heads: Annotated[
        int | None,
        Setting(
            "attention heads of the book's checkpoints (default: the width over 64)",
            placeholder="N",
            parse=int,
            check=whole_number(1, 2**16),
        ),
    ] = None
    device: Annotated[
        str | None,
        Setting(
            "where the model runs, such as cpu or cuda (default: the best that torch has)",
            placeholder="DEVICE",
            check=_as_name,
        ),
    ] = None
    switched_off: tuple[Step, ...] = ()  # steps that stay listed in the app, and do nothing

    def __post_init__(self) -> None:
        check_settings(self)
        if "" in self.validation_from:  # as a path, it would be the working folder
            raise SettingError("Name the file or folder of the validation side.")
        rules = [step.value for step in self.steps() if step.kind.takes == "rule"]
        for rule in (*rules, *(rule for rule, _ in (*self.weight, *self.mix))):
            parse_rule(rule)  # raises if it is malformed
        off = set(map(tuple, self.switched_off))
        object.__setattr__(self, "switched_off", tuple(s for s in self.steps() if s in off))

    def steps(self) -> Iterator[Step]:
        """Yields the steps that drop documents, in the order in which they run."""
        for kind in KINDS:
            given = getattr(self, kind.setting) or ()
            for value in kind.unfolded([given] if isinstance(given, str) else given):
                yield Step(kind.setting, value)

    def with_step(self, step: Step) -> "Recipe":
        return self.with_values(step.kind, [*self.values_of(step.kind), step.value])

    def without_step(self, step: Step) -> "Recipe":
        others = [value for value in self.values_of(step.kind) if value != step.value]
        return self.with_values(step.kind, others)

    def values_of(self, kind: StepKind) -> list[str]:
        return [step.value for step in self.steps() if step.kind is kind]

    def with_values(self, kind: StepKind, values: list[str]) -> "Recipe":
        """Returns the recipe with these steps of one kind. Of several choices, the last counts."""
        changes: dict[str, Any] = {kind.setting: tuple(dict.fromkeys(values))}
        if kind.choices:
            changes[kind.setting] = values[-1] if values else None
        return replace(self, **changes)

    def in_effect(self) -> "Recipe":
        """Returns the recipe without the steps that are switched off."""
        recipe = self
        for step in self.switched_off:
            recipe = recipe.without_step(step)
        return recipe

    @property
    def has_mix(self) -> bool:
        """A budget alone is a mix of one group."""
        return bool(self.mix) or self.budget is not None

    @property
    def moves_documents(self) -> bool:
        """Tells whether the seed has a say in which documents are trained on, or in what order."""
        return bool(self.weight) or self.has_mix or self.shuffle_documents

    @property
    def is_empty(self) -> bool:
        """Tells whether it asks for nothing. Keeping leaks is asking for less."""
        return self.in_effect().without_model() == Recipe(keep_leaks=self.keep_leaks)

    @property
    def names_loss(self) -> bool:
        """Tells whether some rule, even one that is switched off, may need a model."""
        rules = [step.value for step in self.steps() if step.kind.takes == "rule"]
        rules += [rule for rule, _ in (*self.weight, *self.mix)]
        names = {each.name for rule in rules for each in comparisons_of(parse_rule(rule))}
        return bool(names & {"loss", "signal.loss"})

    def without_model(self) -> "Recipe":
        if all(getattr(self, name) is None for name in MODEL_SETTINGS):
            return self
        return replace(self, model=None, heads=None, device=None)


KINDS = [each.kind for each in settings_of(Recipe).values() if isinstance(each, StepSetting)]
PATH_SETTINGS = [name for name, each in settings_of(Recipe).items() if each.is_path]
SKIP_MASKED = Step(SkipMasked.setting, "records with a turn of weight 0")
LEAKS = Step(IMPLIED, "copies of validation documents")
ZERO_WEIGHT = Step(IMPLIED, "a weight of 0")
LOW_WEIGHT = Step(IMPLIED, "a weight below 1")
MIX = Step(IMPLIED, "the mix")
BUDGET = Step(IMPLIED, "the budget")
_BY_SETTING = {kind.setting: kind for kind in (*KINDS, SkipMasked())}


def refuse_contradictions(recipe: Recipe, spec: SamplingSpec) -> None:
    """Raises for a setting that another contradicts, or leaves without effect.

    The app does not ask: there one setting changes at a time, so such states lie on the way.
    """
    recipe = recipe.in_effect()
    refuse_impossible_mix(recipe)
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


def refuse_impossible_mix(recipe: Recipe) -> None:
    if recipe.has_mix and recipe.weight:
        raise SettingError(
            f"{'A mix' if recipe.mix else 'A budget'} cannot go with a weight: both decide how "
            f"often a document is used. Give only one of the two."
        )
    if (rest := rest_of(recipe.mix)) < 0:
        raise SettingError(
            f"The shares of the mix add up to {percent(float(1 - rest))}, which is more than the "
            f"whole. Lower one of them."
        )


def refuse_steps_beside_characters(recipe: Recipe) -> None:
    others = [step.setting for step in recipe.steps()]
    moving = ("weight", "mix", "budget", "shuffle_documents")
    others += [name for name in moving if getattr(recipe, name)]
    if recipe.split_by == "characters" and others:
        message = (
            f"A split by characters cuts one text as it stands, so it cannot go with {others[0]}."
        )
        fix = Fix("Split by tokens", {"split_by": "tokens"})
        raise SettingError(Problem(Kind.BAD_INPUT, message, fix))


STORED_RECIPE = Schema(Recipe)
