"""Code for users to copy, which loads an export or makes it again."""

import os
import shlex
import subprocess
from pathlib import Path
from typing import Any

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import flags_for
from llmexplorer.core.base.resources import SAMPLE_NAME, resource
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.exports.layout.format import Export
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.recipe.joining import with_bos_decided
from llmexplorer.core.recipe.overriding import idle_sampling, without_idle_settings
from llmexplorer.core.recipe.settings import PATH_SETTINGS, STORED_RECIPE, Recipe
from llmexplorer.core.sampling.spec import STORED_SAMPLING, SamplingSpec
from llmexplorer.core.sources.options import ONLY_FOR_TEXT_FILES, STORED_READING

_ALWAYS_SHOWN = ("max_length", "stride", "batch_size", "shuffle", "seed", "drop_last")


def _paths(corpus: Corpus) -> list[str]:
    """Returns no path for typed text."""
    if corpus.request:
        return [str(path.absolute()) for path in corpus.request.paths]
    return [str(resource(SAMPLE_NAME))] if corpus.name == SAMPLE_NAME else []


def _reading(corpus: Corpus) -> dict[str, Any]:
    options = STORED_READING.changed(corpus.reading)
    if corpus.is_from_token_files or corpus.facts.made_with:
        options = {name: options[name] for name in options if name not in ONLY_FOR_TEXT_FILES}
    return {"tokenizer": corpus.tokenizer.source, **options}


def _steps(recipe: Recipe) -> dict[str, Any]:
    steps = STORED_RECIPE.changed(recipe.in_effect())
    for name in steps.keys() & PATH_SETTINGS:
        steps[name] = [str(Path(path).absolute()) for path in steps[name]]
    if recipe.model and Path(recipe.model).exists():
        steps["model"] = str(Path(recipe.model).absolute())
    for name in steps.keys() & {"weight", "mix"}:
        steps[name] = list(getattr(recipe, name))
    return steps


def _planning(corpus: Corpus, plan: Plan) -> dict[str, Any]:
    """Returns the settings to spell out. One that an opened export brings may need undoing."""
    outcome = plan.outcome
    recipe, spec = without_idle_settings(outcome.recipe if outcome else Recipe(), plan.spec)
    made_with = corpus.facts.made_with
    usual = STORED_SAMPLING.read(made_with) if made_with else SamplingSpec()
    usual = with_bos_decided(corpus, usual)
    own = [name for name in STORED_SAMPLING.defaults if getattr(spec, name) != getattr(usual, name)]
    names, idle = [*_ALWAYS_SHOWN, *own], idle_sampling(spec)
    if not spec.validation and plan.validation:
        idle.append("validation")  # to name a share of 0 would give that side up
    if corpus.leaves_named_validation_out and not recipe.validation_from:
        names.append("validation")  # even 0, or the files named for it would come back
    return _steps(recipe) | {name: getattr(spec, name) for name in names if name not in idle}


def _exporting(export: Export) -> dict[str, Any]:
    chosen, settings = _planning(export.corpus, export.plan), export.settings
    if settings.format.holds_documents:
        chosen.pop("bos", None)
    chosen["format"] = settings.format.name
    if settings.batches != slice(None):
        chosen["batches"] = settings.batches
    if settings.shard_size:
        chosen["shard_size"] = settings.shard_size
    return chosen


def loading_code(export: Export, files: list[Path]) -> str:
    """Returns the format's own code and, if it has rows, the way into `Trainer`."""
    code = export.settings.format.loading_code(export, files)
    if not export.settings.format.has_windows:
        return code
    path = repr(str(export.settings.out.absolute()))
    sides = {"train_dataset": path}
    if export.plan.validation:
        sides["eval_dataset"] = f'{path}, "validation"'
    lines = [
        "# The targets are shifted already: model(inputs, labels=targets) would shift twice.",
        "# For a model of transformers, call this instead:",
        "def train(model, args=None):",
        "    from llmexplorer import transformers_dataset",
        "    from transformers import Trainer",
        "",
        "    return Trainer(",
        "        model,",
        "        args,",
        *(f"        {name}=transformers_dataset({side})," for name, side in sides.items()),
        "    ).train()",
    ]
    return f"{code}\n" + "".join(f"{line}\n" for line in lines)


def as_python(export: Export) -> str:
    corpus = export.corpus
    paths, reading, exporting = _paths(corpus), _reading(corpus), _exporting(export)
    if paths:
        options = "".join(f", {name}={value!r}" for name, value in reading.items())
        opening = "from llmexplorer import export_corpus, open_corpus\n\n"
        opening += f"corpus = open_corpus({paths!r}{options})"
    else:
        opening = f"from llmexplorer import export_corpus\n\ncorpus = {corpus.source_text!r}"
        exporting |= reading
    arguments = ["corpus", repr(str(export.settings.out.absolute()))]
    arguments += [f"{name}={value!r}" for name, value in exporting.items()]
    return f"{opening}\nexport_corpus(\n" + "".join(f"    {each},\n" for each in arguments) + ")\n"


def as_command(export: Export) -> str:
    paths = _paths(export.corpus)
    if not paths:
        raise ExplorerError(
            "A command needs a file. Save the typed text and open it, or copy as Python."
        )
    words = ["llmexplorer", "export", *paths, "-o", str(export.settings.out.absolute())]
    return _command(words, _exporting(export) | _reading(export.corpus))


def repeating_commands(corpus: Corpus, plan: Plan) -> list[str]:
    """Returns the commands that export this plan and that report on it. Typed text has none."""
    paths, settings = _paths(corpus), _reading(corpus) | _planning(corpus, plan)
    outputs = {"export": "training-data.pt", "report": "report-again.html"} if paths else {}
    return [
        _command(["llmexplorer", command, *paths, "-o", out], settings)
        for command, out in outputs.items()
    ]


def _command(start: list[str], settings: dict[str, Any]) -> str:
    words = list(start)
    for name, value in settings.items():
        for flag in flags_for(name, value):
            words += flag if len(flag) > 2 else ["=".join(flag)]  # a value may start with "-"
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
