"""Opening, exporting and loading for programs: plain calls over the core's long work."""

import inspect
import logging
import os
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.problems import Problem
from llmexplorer.core.base.settings import settings_of, with_values
from llmexplorer.core.base.units import parse_size
from llmexplorer.core.base.visible import terminal_safe
from llmexplorer.core.base.work import Work, finish
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.edits.registry import EDIT_SETTINGS
from llmexplorer.core.exports.formats import DEFAULT_FORMAT, format_named
from llmexplorer.core.exports.layout.format import ExportSettings
from llmexplorer.core.exports.writing.export import export_of, problems_of, write_export
from llmexplorer.core.opening import OpenRequest, open_anything, with_overrides
from llmexplorer.core.recipe.overriding import SAMPLING_SETTINGS
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.scoring import cost
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.tokenizers import downloads
from llmexplorer.core.tokenizers.registry import Choice, get_tokenizer

if TYPE_CHECKING:
    from torch import Tensor

PathLike = str | os.PathLike[str]
T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., Any])


def _with_keywords_of(kind: type, *names: str) -> Callable[[Function], Function]:
    """Shows declared settings as keywords of a function, to `help()` and `inspect.signature`.

    With `names`, only those.
    """

    def show(function: Any) -> Any:
        signature = inspect.signature(function)
        *named, rest = signature.parameters.values()
        for name in names or settings_of(kind):
            each = settings_of(kind)[name]
            keyword = inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
            named.append(keyword.replace(annotation=each.type | None))
        function.__signature__ = signature.replace(parameters=[*named, rest])
        return function

    return show


def _given(function: str, keywords: Mapping[str, Any], *kinds: type) -> dict[str, Any]:
    """Returns the keywords that override something. Only for sampling is None a value."""
    if unknown := keywords.keys() - {name for kind in kinds for name in settings_of(kind)}:
        raise TypeError(f"{function}() got an unexpected keyword argument {min(unknown)!r}")
    return {
        name: value
        for name, value in keywords.items()
        if value is not None or name in SAMPLING_SETTINGS
    }


@_with_keywords_of(ReadingOptions)
def open_corpus(
    paths: PathLike | Iterable[PathLike],
    tokenizer: Choice | None = None,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    **reading: Any,
) -> Corpus:
    """`open_corpus("the-verdict.txt").tokens` is a read-only, memory-mapped array of 5,145 IDs.

    paths: files and folders, or one export or workspace.
    tokenizer: a name, a file or a tokenizer. Without one, what the paths name, or else GPT-2.
    jobs: how many files to work on at once.
    cluster: the address of a Dask scheduler, whose workers do the heavy work.
    reading: the reading flags of the commands, as keywords. They win over a workspace's.

    Warnings are logged, and kept in `.warnings`.
    """
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    given = _given("open_corpus", reading, ReadingOptions) | {"jobs": jobs, "cluster": cluster}
    if tokenizer is not None:
        given["tokenizer"] = get_tokenizer(tokenizer)
    corpus = finish(open_anything(OpenRequest(tuple(map(Path, listed)), given))).corpus
    _log(corpus.facts.warnings)
    return corpus


@_with_keywords_of(ReadingOptions, *EDIT_SETTINGS)
@_with_keywords_of(Recipe)
def export_corpus(
    corpus: Corpus | str,
    out: PathLike,
    *,
    format: str = DEFAULT_FORMAT.name,
    batches: slice | None = None,
    shard_size: int | str | None = None,
    force: bool = False,
    tokenizer: Choice | None = None,
    cluster: str | None = None,
    **sampling: Any,
) -> list[Path]:
    """`export_corpus(open_corpus("a.txt"), "a.pt", max_length=4, stride=4)` returns the files.

    corpus: what `open_corpus` returned, or a string of text.
    out: the file or folder to write.
    format: its format, by the name that `--format` takes.
    batches: a slice, to write only those batches.
    shard_size: bytes, or a size such as "500MB", to write a folder of files of up to that size.
    force: whether to replace an earlier result.
    tokenizer: only for a string of text.
    cluster: the address of a Dask scheduler. Without one, that with which the corpus was opened.
    sampling: the sampling and recipe flags of the commands, as keywords: max_length, stride,
        batch_size, keep_if, model, edit and so on. They win over what an export or a workspace
        brings.
    """
    edits = {name: sampling.pop(name, None) for name in EDIT_SETTINGS}
    given = _given("export_corpus", sampling, Recipe, SamplingSpec)
    given |= _given("export_corpus", edits, ReadingOptions)
    size = parse_size(shard_size) if isinstance(shard_size, str) else shard_size
    settings = ExportSettings(Path(out), format_named(format), batches or slice(None), size, force)
    if given.get("model"):
        asked = with_values(Recipe(), given)
        tokenizer = _fetch_model(asked, isinstance(corpus, str) and not tokenizer) or tokenizer
    if isinstance(corpus, str):
        request = OpenRequest(text=corpus, usual_tokenizer=get_tokenizer(tokenizer or "gpt2"))
        corpus = finish(open_anything(request)).corpus
    elif tokenizer is not None:
        raise SettingError("A corpus brings its own tokenizer. Pass it to open_corpus.")
    opened = finish(with_overrides(corpus, given | {"cluster": cluster}))
    _log(each for each in opened.corpus.facts.warnings if each not in corpus.facts.warnings)
    export = _announcing(export_of(opened.corpus, opened.recipe, opened.spec, settings))
    _log(problem for problem in problems_of(export) if not problem.blocks_export)
    return finish(write_export(export)).files


def _fetch_model(asked: Recipe, needs_tokenizer: bool) -> str | None:
    """Downloads the model unless it is here. Returns its own tokenizer, if that is needed."""
    from llmexplorer.core.model import hub
    from llmexplorer.core.under_a_model import model_of

    _announcing(hub.download(str(asked.model)))
    return finish(model_of(asked)).facts.tokenizer if needs_tokenizer else None


def load_embedding_tables(
    model: str | os.PathLike[str], heads: int | None = None
) -> "tuple[Tensor, Tensor | None]":
    """Returns a model's token table, with a row for each ID, and its position table if it has one.

    `model` is a checkpoint, a Hugging Face folder, or the name of a model that is downloaded.
    """
    from llmexplorer.core.model.loading import load_model

    loaded = load_model(model, heads, "cpu")
    return loaded.token_table, loaded.position_table


def _announcing(work: Work[T]) -> T:
    """Finishes the work, and logs a download or a long job as it starts."""

    @cache
    def announce_once(stage: str) -> None:
        if stage.startswith((downloads.STAGE, cost.ANNOUNCED)):
            logging.getLogger("llmexplorer").warning("%s", terminal_safe(stage))

    return finish(work, lambda progress: announce_once(progress.stage))


def _log(warnings: Iterable[Problem]) -> None:
    for warning in warnings:
        logging.getLogger("llmexplorer").warning("%s", terminal_safe(warning.for_python()))
