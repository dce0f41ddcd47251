"""The one way to open anything that a user names: texts, token files, an export or a workspace."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os.path import isfile
from pathlib import Path
from typing import Any

from llmexplorer.core import workspace
from llmexplorer.core.base.errors import SettingError, explained
from llmexplorer.core.base.parallel.processes import in_process
from llmexplorer.core.base.parallel.runners import here
from llmexplorer.core.base.settings import settings_of, with_values
from llmexplorer.core.base.work import Progress, Work, relabel
from llmexplorer.core.building.builder import corpus_of_text
from llmexplorer.core.cluster.address import checked_address
from llmexplorer.core.corpus.corpus import TYPED_NAME, Corpus, Request
from llmexplorer.core.exports.reading.surely_text import is_surely_text
from llmexplorer.core.recipe.bos import with_bos_decided
from llmexplorer.core.recipe.overriding import (
    RECIPE_SETTINGS,
    overridden,
    with_settings,
)
from llmexplorer.core.recipe.settings import STORED_RECIPE, Recipe
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sources.options import (
    ONLY_FOR_TEXT_FILES,
    STORED_READING,
    ReadingOptions,
    displaced_by,
)
from llmexplorer.core.tokenizers.registry import Choice, load_tokenizer

SETTINGS = {**settings_of(ReadingOptions), **settings_of(Recipe), **settings_of(SamplingSpec)}
OVERRIDABLE = ("tokenizer", "jobs", "cluster", *SETTINGS)


@dataclass(frozen=True)
class Wanted:
    """Paths or a text, and the settings that win over those that an export or workspace brings."""

    paths: tuple[Path, ...] = ()
    overrides: Mapping[str, Any] = field(default_factory=dict)  # by the names in OVERRIDABLE
    text: str | None = None
    text_name: str = TYPED_NAME
    usual_tokenizer: Choice = "gpt2"  # where nothing names one

    @classmethod
    def again(cls, corpus: Corpus) -> "Wanted":
        """Returns what opens this corpus anew, read as it is now."""
        overrides = {"tokenizer": corpus.tokenizer, **STORED_READING.changed(corpus.reading)}
        if corpus.validation_paths:
            overrides["validation_from"] = tuple(map(str, corpus.validation_paths))
        if corpus.request:
            running = {"jobs": corpus.request.jobs, "cluster": corpus.cluster}
            return cls(corpus.request.paths, overrides | running)
        return cls((), overrides, corpus.source_text, corpus.name)

    def with_changes(self, changes: Mapping[str, Any]) -> "Wanted":
        """Returns this with new overrides, and without the old ones that those contradict."""
        kept = {
            name: value
            for name, value in self.overrides.items()
            if name not in displaced_by(changes)
        }
        return replace(self, overrides={**kept, **changes})

    @property
    def validation_paths(self) -> tuple[Path, ...]:
        return tuple(map(Path, with_settings(Recipe(), self.overrides).validation_from))


@dataclass(frozen=True)
class Opened:
    corpus: Corpus
    spec: SamplingSpec
    position: workspace.Position | None = None  # only a workspace has these two
    view: workspace.View | None = None
    recipe: Recipe = field(default_factory=Recipe)
    is_cut_anew: bool = False  # the sides that an export brought gave way to a setting


def open_anything(wanted: Wanted, interactive: bool = False) -> Work[Opened]:
    """Opens what is wanted. With `interactive`, each report may carry the corpus so far."""
    with_values(SamplingSpec(), wanted.overrides)  # bad settings fail before the long wait
    for test_set in map(Path, with_settings(Recipe(), wanted.overrides).decontaminate):
        with explained("open the test set", test_set):
            test_set.stat()
    yield Progress("Opening")
    if workspace.is_workspace(wanted.paths):
        return (yield from _open_workspace(wanted, interactive))
    if not interactive:  # the app changes one setting at a time, and allows idle ones
        _refuse_idle_reading(wanted)
    may_contradict = wanted.overrides.keys() & {*RECIPE_SETTINGS, "method", "truncate", "trim"}
    if may_contradict and not _token_files(wanted):
        overridden(Recipe(), SamplingSpec(), wanted.overrides)  # an export may bring a share
    corpus = yield from _load(wanted, interactive)
    recipe, spec = overridden(Recipe(), corpus.brought_sampling or SamplingSpec(), wanted.overrides)
    return _settled(Opened(corpus, spec, recipe=recipe), wanted.overrides)


def _open_workspace(wanted: Wanted, interactive: bool) -> Work[Opened]:
    saved = workspace.read(wanted.paths[0])
    recipe, spec = overridden(saved.recipe, saved.spec, wanted.overrides)
    brought = STORED_RECIPE.changed(recipe)

    def with_recipe(progress: Progress) -> Progress:
        so_far = progress.partial and replace(progress.partial, brought_recipe=brought)
        return replace(progress, partial=so_far)

    changes = {**wanted.overrides, "validation_from": recipe.validation_from}
    corpus = yield from relabel(
        _load(named_by(saved).with_changes(changes), interactive), with_recipe
    )
    corpus = replace(corpus, brought_sampling=saved.spec, brought_recipe=brought)
    opened = Opened(corpus, spec, saved.position, saved.view, recipe)
    return _settled(opened, wanted.overrides)


def with_overrides(corpus: Corpus, overrides: Mapping[str, Any]) -> Work[Opened]:
    """Applies recipe and sampling settings to an open corpus. Other validation files reopen it."""
    brought = STORED_RECIPE.read(corpus.brought_recipe or {})
    recipe, spec = overridden(brought, corpus.brought_sampling or SamplingSpec(), overrides)
    if cluster := (yield from _checked_cluster(overrides, corpus.request is not None)):
        corpus = replace(
            corpus, request=corpus.request and replace(corpus.request, cluster=cluster)
        )
    if tuple(map(Path, recipe.validation_from)) != corpus.validation_paths:
        wanted = Wanted.again(corpus).with_changes({"validation_from": recipe.validation_from})
        if corpus.listing and not corpus.is_from_token_files:  # the working folder may have changed
            wanted = replace(wanted, paths=corpus.listing.paths)
        corpus = yield from _load(wanted, interactive=False)
    return _settled(Opened(corpus, spec, recipe=recipe), overrides)


def _checked_cluster(overrides: Mapping[str, Any], has_files: bool) -> Work[str | None]:
    """Returns the address of the cluster that is asked for, once its workers have answered."""
    if overrides.get("cluster") is None:
        return None
    from llmexplorer.core.cache.spreading import check_cluster

    address = checked_address(overrides["cluster"])
    if not has_files:
        raise SettingError("A cluster works on files. Save this text, and open that file.")
    yield from check_cluster(address)
    return address


def _settled(opened: Opened, given: Mapping[str, Any]) -> Opened:
    """Settles what only the open corpus can tell."""
    spec = with_bos_decided(opened.corpus, opened.spec)
    return _with_asked_cut(replace(opened, spec=spec), given)


def _with_asked_cut(opened: Opened, given: Mapping[str, Any]) -> Opened:
    """Forgets an export's own cut where a setting asks for another, yet leaves the share as it is.

    A side from validation files has the share 0, and a split by hash comes back as one by tokens.
    """
    corpus = opened.corpus
    asking = {"split_by"} if opened.spec.validation else {"validation", "validation_from"}
    if corpus.facts.stored_cut is None or not asking & given.keys():
        return opened
    corpus = replace(corpus, facts=replace(corpus.facts, stored_cut=None))
    return replace(opened, corpus=corpus, is_cut_anew=True)


def _token_files(wanted: Wanted) -> list[Path] | None:
    """Returns None for text. `read_as` takes the place of a named file's ending."""
    if not wanted.paths or (wanted.overrides.get("read_as") and all(map(isfile, wanted.paths))):
        return None
    return _token_paths(wanted.paths)


def _token_paths(paths: tuple[Path, ...]) -> list[Path] | None:
    if all(map(is_surely_text, paths)):
        return None
    from llmexplorer.core.exports.reading.token_files import token_paths

    return token_paths(paths)


def _refuse_idle_reading(wanted: Wanted) -> None:
    given = [name for name in ONLY_FOR_TEXT_FILES if wanted.overrides.get(name)]
    if given and wanted.text is not None:
        raise SettingError(
            f"{given[0]} has no effect on a text that is given directly. Save the text, and open "
            f"that file."
        )
    if given and _token_files(wanted):
        raise SettingError(
            f"{given[0]} has no effect on an export or on token files. Leave it out, and name the "
            f"files that you want, or the texts that they were made from."
        )


def named_by(saved: workspace.Workspace) -> Wanted:
    request = saved.request
    stored = {"tokenizer": request.tokenizer, **STORED_READING.changed(request.reading)}
    return Wanted(request.paths, stored, None if request.paths else saved.text, saved.text_name)


def _load(wanted: Wanted, interactive: bool) -> Work[Corpus]:
    reading, chosen = (
        with_values(ReadingOptions(), wanted.overrides),
        wanted.overrides.get("tokenizer"),
    )
    cluster = yield from _checked_cluster(wanted.overrides, wanted.text is None)
    if wanted.text is not None:
        if wanted.validation_paths:
            raise SettingError(
                "Validation files can only join other files. Save this text, and open that file."
            )
        tokenizer = yield from load_tokenizer(chosen or wanted.usual_tokenizer)
        work = corpus_of_text(wanted.text, tokenizer, reading.special_as_text, wanted.text_name)
    elif not wanted.paths:
        raise SettingError("Name at least one file or folder.")
    else:
        work = _load_files(wanted, reading, cluster, interactive)
    return (yield from work)


def _load_files(
    wanted: Wanted, reading: ReadingOptions, cluster: str | None, interactive: bool
) -> Work[Corpus]:
    # The readers are many modules, which a start on the sample does without.
    from llmexplorer.core.building.loading import load_texts

    chosen, jobs = wanted.overrides.get("tokenizer"), wanted.overrides.get("jobs")
    held_out = wanted.validation_paths
    for path in held_out:
        if workspace.is_workspace((path,)) or _token_paths((path,)):
            raise SettingError(f"Validation files must hold text or records, and {path} does not.")
    if files := _token_files(wanted):
        from llmexplorer.core.exports.reading.token_corpus import load_token_files

        if held_out:
            raise SettingError(
                "Token files cannot be joined with validation files. Open the texts that they "
                "were made from, or hold out a share."
            )
        request = Request(wanted.paths, chosen, reading, cluster=cluster)
        return load_token_files(
            files, request, in_process if interactive else here, interactive, not interactive
        )
    tokenizer = chosen or wanted.usual_tokenizer
    request = Request(wanted.paths, tokenizer, reading, jobs, held_out, cluster)
    return load_texts(request, in_process if interactive else here, interactive)
