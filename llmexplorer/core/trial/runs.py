"""What a trial leaves: its settings and its curves, as plain values that can be stored."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from statistics import fmean
from typing import Any, NamedTuple

from llmexplorer.core.base.settings import whole_number
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.recipe.overriding import idle_sampling
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec

MOST_STEPS = 1_000_000
MOST_SEEDS = 10
LEAK_LABEL = "half of validation leaked"
CAVEAT = "A tiny model: it shows how these settings act here, not what a large model would do."
_SECONDS_A_TOKEN = 25e-6  # on one core of a laptop
_SECONDS_A_STEP = 3e-3
_SECONDS_A_SEED = 5  # what a suggested trial may take


@dataclass(frozen=True)
class TrialSettings:
    steps: int = 300
    seeds: int = 1  # each draws other first weights; all get the same batches
    leak: bool = False

    def __post_init__(self) -> None:
        whole_number(1, MOST_STEPS)("steps", self.steps)
        whole_number(1, MOST_SEEDS)("seeds", self.seeds)

    def rough_seconds(self, spec: SamplingSpec) -> float:
        a_step = _SECONDS_A_STEP + spec.batch_size * spec.max_length * _SECONDS_A_TOKEN
        return self.seeds * self.steps * a_step


def suggested_steps(spec: SamplingSpec, batch_count: int) -> int:
    """Returns enough steps for five epochs, which a leak needs to show, if they take only seconds.

    >>> small = SamplingSpec(max_length=8, batch_size=4)
    >>> suggested_steps(small, 40), suggested_steps(small, 150), suggested_steps(small, 10**6)
    (300, 800, 1300)
    """
    affordable = _SECONDS_A_SEED / TrialSettings(steps=1).rough_seconds(spec)
    return max(TrialSettings.steps, int(round(min(5 * batch_count, affordable), -2)))


class Point(NamedTuple):
    step: int
    epoch: float  # how many passes over the batches those steps make
    train_loss: float | None  # since the point before; None if every target there was masked
    validation_loss: float


@dataclass(frozen=True)
class Run:
    settings: Mapping[str, Any]  # all that could tell it from another run
    curves: tuple[tuple[Point, ...], ...] = ()  # one for each seed; the last may be unfinished
    parameters: int = 0
    vocabulary: int = 0
    notes: tuple[str, ...] = ()  # what the trial decided by itself

    @property
    def has_all_steps(self) -> bool:
        """Whether the first seed has come to its end."""
        return bool(self.curves and self.curves[0][-1].step == self.settings["steps"])

    @property
    def longest_curves(self) -> list[tuple[Point, ...]]:
        """Returns the curves that can be averaged: a seed counts once it has caught up."""
        return [curve for curve in self.curves if curve and len(curve) == len(self.curves[0])]

    @property
    def mean_curve(self) -> list[Point]:
        return [_mean(points) for points in zip(*self.longest_curves, strict=True)]


def _mean(points: Sequence[Point]) -> Point:
    training = [each.train_loss for each in points if each.train_loss is not None]
    return points[0]._replace(
        train_loss=fmean(training) if training else None,
        validation_loss=fmean(each.validation_loss for each in points),
    )


def settings_of_run(
    corpus: Corpus, recipe: Recipe, spec: SamplingSpec, trial: TrialSettings
) -> dict[str, Any]:
    """Returns strings, numbers and switches. What has no effect is None."""
    recipe = recipe.in_effect()
    if not recipe.names_loss:
        recipe = recipe.without_model()
    of_recipe = {each.name: _worded(getattr(recipe, each.name)) for each in fields(recipe)}
    return {
        "text": corpus.name,
        "tokenizer": corpus.tokenizer.name,
        "edits": ", ".join(edit.label for edit in corpus.reading.edits),
        "tokens": len(corpus),
        **asdict(spec),
        **dict.fromkeys(idle_sampling(spec)),
        **of_recipe,
        "steps": trial.steps,
        "leak": trial.leak,
    }


def _worded(value: Any) -> Any:
    if isinstance(value, tuple):
        return " ".join(str(_worded(each)) for each in value)
    return value


def names_of(runs: Sequence[Run]) -> list[str]:
    """Names each run by the settings in which the runs differ.

    >>> names_of([Run({"stride": 32, "seed": 1}), Run({"stride": 1, "seed": 1, "leak": True})])
    ['stride 32', 'stride 1, half of validation leaked']
    """
    keys = dict.fromkeys(key for run in runs for key in run.settings if key != "leak")
    differing = [key for key in keys if len({run.settings.get(key) for run in runs}) > 1]
    if "tokens" in differing and {"text", "tokenizer", "edits"} & set(differing):
        differing.remove("tokens")  # it follows from them
    return [_name(run.settings, differing or ["max_length", "stride"]) for run in runs]


def _name(settings: Mapping[str, Any], keys: Sequence[str]) -> str:
    words = [_label(key, settings.get(key)) for key in keys]
    if settings.get("leak"):
        words.append(LEAK_LABEL)
    return ", ".join(filter(None, words)) or "no " + " or ".join(keys)


def _label(key: str, value: object) -> str:
    if value is None or value == "":
        return ""
    if isinstance(value, bool):
        return key if value else f"no {key}"
    return str(value) if key in ("text", "tokenizer", "edits") else f"{key} {value}"
