"""The one way to open anything that a user names: texts, token files, an export or a workspace."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os.path import isfile
from pathlib import Path
from typing import Any, NamedTuple

from llmexplorer.core import workspace
from llmexplorer.core.base.errors import SettingError, explained
from llmexplorer.core.base.settings import settings_of, with_values
from llmexplorer.core.base.work import Progress, Runner, Work, here, relabel
from llmexplorer.core.building.builder import corpus_of_text
from llmexplorer.core.cluster.address import checked_address
from llmexplorer.core.corpus.corpus import TYPED_NAME, Corpus, LoadRequest
from llmexplorer.core.edits.registry import EDIT_SETTINGS
from llmexplorer.core.exports.reading.surely_text import is_surely_text
from llmexplorer.core.recipe.joining import with_bos_decided
from llmexplorer.core.recipe.overriding import (
    RECIPE_SETTINGS,
    overridden,
)
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sources.options import (
    ONLY_FOR_TEXT_FILES,
    STORED_READING,
    ReadingOptions,
    displaced_by,
)
from llmexplorer.core.tokenizers.registry import Choice, load_tokenizer
from llmexplorer.core.workspace import WorkspaceCorpus

SETTINGS = {**settings_of(ReadingOptions), **settings_of(Recipe), **settings_of(SamplingSpec)}
NAMED_VALIDATION = "named_validation"  # no flag: what remembers that a share replaced those files
FROM_COPIES = "from_copies"  # no flag: a workspace's copies win over files that have changed
OVERRIDABLE = ("tokenizer", "jobs", "cluster", *SETTINGS)


@dataclass(frozen=True)
class OpenRequest:
    """Paths or a text, and the settings that win over those that an export or workspace brings.

    >>> request = OpenRequest((Path("chats.jsonl"),), {"field": "body", "strict": True})
    >>> request.with_changes({"template": "chatml"}).overrides
    {'strict': True, 'template': 'chatml'}
    """

    paths: tuple[Path, ...] = ()
    overrides: Mapping[str, Any] = field(default_factory=dict)  # by the names in OVERRIDABLE
    text: str | None = None
    text_name: str = TYPED_NAME
    usual_tokenizer: Choice = "gpt2"  # where nothing names one

    @classmethod
    def again(cls, corpus: Corpus) -> "OpenRequest":
        """Returns what opens this corpus anew, read as it is now."""
        overrides = {"tokenizer": corpus.tokenizer, **STORED_READING.changed(corpus.reading)}
        if corpus.validation_paths:
            overrides["validation_from"] = tuple(map(str, corpus.validation_paths))
        if corpus.leaves_named_validation_out:
            overrides[NAMED_VALIDATION] = False
        if corpus.request:
            running = {"jobs": corpus.request.jobs, "cluster": corpus.cluster}
            return cls(corpus.request.paths, overrides | running)
        return cls((), overrides, corpus.source_text, corpus.name)

    def with_changes(self, changes: Mapping[str, Any]) -> "OpenRequest":
        """Returns this with new overrides, and without the old ones that those contradict."""
        displaced = displaced_by(changes)
        kept = {name: value for name, value in self.overrides.items() if name not in displaced}
        return replace(self, overrides={**kept, **changes})

    @property
    def tokenizer(self) -> Choice:
        choice: Choice = self.overrides.get("tokenizer") or self.usual_tokenizer
        return choice

    @property
    def reading(self) -> ReadingOptions:
        return with_values(ReadingOptions(), self.overrides)

    @property
    def named_validation(self) -> bool:
        """Whether files that are named for validation may be that side. A share, even 0, wins."""
        is_wanted: bool = self.overrides.get(
            NAMED_VALIDATION, self.overrides.get("validation") is None
        )
        return is_wanted

    @property
    def validation_paths(self) -> tuple[Path, ...]:
        return tuple(map(Path, with_values(Recipe(), self.overrides).validation_from))


@dataclass(frozen=True)
class Opened:
    corpus: Corpus
    spec: SamplingSpec
    position: workspace.Position | None = None  # only a workspace has these two
    view: workspace.View | None = None
    recipe: Recipe = field(default_factory=Recipe)
    is_cut_anew: bool = False  # the sides that an export brought gave way to a setting


class Policy(NamedTuple):
    """The choices of whoever opens. The defaults suit a command or a program."""

    run: Runner = here  # what runs the heavy work
    with_snapshots: bool = False  # each report of progress may carry the corpus so far
    may_assume: bool = True  # the tokenizer and type that a token file does not name
    refuses_idle_options: bool = True  # such as a template for a token file


_USUAL = Policy()


def open_anything(request: OpenRequest, policy: Policy = _USUAL) -> Work[Opened]:
    """Opens what `request` names, and settles its recipe and sampling."""
    with_values(SamplingSpec(), request.overrides)  # bad settings fail before the long wait
    for test_set in map(Path, with_values(Recipe(), request.overrides).decontaminate):
        with explained("open the test set", test_set):
            test_set.stat()
    yield Progress("Opening")
    if workspace.is_workspace(request.paths):
        return (yield from _open_workspace(request, policy))
    if policy.refuses_idle_options:
        _refuse_idle_reading(request)
    may_contradict = request.overrides.keys() & {*RECIPE_SETTINGS, "method", "truncate", "trim"}
    if may_contradict and not _token_files(request):
        overridden(Recipe(), SamplingSpec(), request.overrides)  # an export may bring a share
    corpus = yield from _load(request, policy)
    recipe, spec = overridden(
        Recipe(), corpus.brought_sampling or SamplingSpec(), request.overrides
    )
    return _settled(Opened(corpus, spec, recipe=recipe), request.overrides)


def _open_workspace(request: OpenRequest, policy: Policy) -> Work[Opened]:
    from_copies = request.overrides.get(FROM_COPIES, False)
    saved, of_copies = workspace.read_with_warnings(request.paths[0], from_copies)
    recipe, spec = overridden(saved.recipe, saved.spec, request.overrides)

    def with_recipe(progress: Progress) -> Progress:
        so_far = progress.partial and WorkspaceCorpus.of(progress.partial, recipe)
        return replace(progress, partial=so_far)

    changes = {**request.overrides, "validation_from": recipe.validation_from}
    if spec.validation or not request.named_validation:
        changes[NAMED_VALIDATION] = False
    corpus = yield from relabel(_load(named_by(saved).with_changes(changes), policy), with_recipe)
    if of_copies:
        known = corpus.facts.report
        notes, count = [*of_copies, *known.notes], len(of_copies) + known.note_count
        report = replace(known, notes=notes, note_count=count)
        corpus = replace(corpus, facts=replace(corpus.facts, report=report))
    corpus = WorkspaceCorpus.of(replace(corpus, brought_sampling=saved.spec), recipe)
    opened = Opened(corpus, spec, saved.position, saved.view, recipe)
    return _settled(opened, request.overrides)


def with_viewed_model(opened: Opened) -> Opened:
    """Lets the model on a workspace's Model page serve, where nothing names another."""
    recipe, view = opened.recipe, opened.view
    if recipe.model or not (view and view.model):
        return opened
    heads = recipe.heads or view.heads or None
    return replace(opened, recipe=replace(recipe, model=view.model, heads=heads))


def with_overrides(corpus: Corpus, overrides: Mapping[str, Any]) -> Work[Opened]:
    """Applies settings to an open corpus. Other validation files, or other edits, reopen it."""
    brought = corpus.recipe if isinstance(corpus, WorkspaceCorpus) else Recipe()
    recipe, spec = overridden(brought, corpus.brought_sampling or SamplingSpec(), overrides)
    if cluster := (yield from _checked_cluster(overrides, corpus.request is not None)):
        corpus = replace(
            corpus, request=corpus.request and replace(corpus.request, cluster=cluster)
        )
    replaces_side = corpus.has_named_validation and overrides.get("validation") is not None
    edits = {name: overrides[name] for name in EDIT_SETTINGS if name in overrides}
    has_other_edits = with_values(corpus.reading, edits) != corpus.reading
    has_other_files = tuple(map(Path, recipe.validation_from)) != corpus.validation_paths
    if replaces_side or has_other_files or has_other_edits:
        changes = {
            **edits,
            "validation_from": recipe.validation_from,
            "validation": overrides.get("validation"),
        }
        request = OpenRequest.again(corpus).with_changes(changes)
        if corpus.listing and not corpus.is_from_token_files:  # the working folder may have changed
            request = replace(request, paths=corpus.listing.paths)
        corpus = yield from _load(request, _USUAL)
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
    """Drops an export's stored validation split if a given setting asks for another split.

    Comparing the settings would not show that: an export made from validation files comes back
    with the share 0, and one that was split by hash comes back as split by tokens.
    """
    corpus = opened.corpus
    asking = {"split_by"} if opened.spec.validation else {"validation", "validation_from"}
    if corpus.facts.stored_cut is None or not asking & given.keys():
        return opened
    corpus = replace(corpus, facts=replace(corpus.facts, stored_cut=None))
    return replace(opened, corpus=corpus, is_cut_anew=True)


def _token_files(request: OpenRequest) -> list[Path] | None:
    """Returns None for text. `read_as` takes the place of a named file's ending."""
    if not request.paths or (request.overrides.get("read_as") and all(map(isfile, request.paths))):
        return None
    return _token_paths(request.paths)


def _token_paths(paths: tuple[Path, ...]) -> list[Path] | None:
    if all(map(is_surely_text, paths)):
        return None
    from llmexplorer.core.exports.reading.token_files import token_paths

    return token_paths(paths)


def _refuse_idle_reading(request: OpenRequest) -> None:
    given = [name for name in ONLY_FOR_TEXT_FILES if request.overrides.get(name)]
    if given and request.text is not None:
        raise SettingError(
            f"{given[0]} has no effect on a text that is given directly. Save the text, and open "
            f"that file."
        )
    if given and _token_files(request):
        raise SettingError(
            f"{given[0]} has no effect on an export or on token files. Leave it out, and name the "
            f"files that you want, or the texts that they were made from."
        )


def named_by(saved: workspace.Workspace) -> OpenRequest:
    """Returns the request for a workspace's sources, read as it has stored."""
    load = saved.request
    stored = {"tokenizer": load.tokenizer, **STORED_READING.changed(load.reading)}
    if not load.named_validation:
        stored[NAMED_VALIDATION] = False
    return OpenRequest(load.paths, stored, None if load.paths else saved.text, saved.text_name)


def _load(request: OpenRequest, policy: Policy) -> Work[Corpus]:
    reading = request.reading
    cluster = yield from _checked_cluster(request.overrides, request.text is None)
    if request.text is not None:
        if request.validation_paths:
            raise SettingError(
                "Validation files can only join other files. Save this text, and open that file."
            )
        tokenizer = yield from load_tokenizer(request.tokenizer)
        work = corpus_of_text(
            request.text, tokenizer, reading.special_as_text, request.text_name, reading.edits
        )
    elif not request.paths:
        raise SettingError("Name at least one file or folder.")
    else:
        work = _load_files(request, reading, cluster, policy)
    return (yield from work)


def _load_files(
    request: OpenRequest, reading: ReadingOptions, cluster: str | None, policy: Policy
) -> Work[Corpus]:
    # The readers are many modules, which a start on the sample does without.
    from llmexplorer.core.building.loading import load_texts

    chosen, jobs = request.overrides.get("tokenizer"), request.overrides.get("jobs")
    held_out = request.validation_paths
    for path in held_out:
        if workspace.is_workspace((path,)) or _token_paths((path,)):
            raise SettingError(f"Validation files must hold text or records, and {path} does not.")
    if files := _token_files(request):
        from llmexplorer.core.exports.reading.token_corpus import load_token_files

        if reading.edits:
            raise SettingError(
                "An export or a token file is tokenized already, so it cannot be edited. Open the "
                "texts that it was made from, or leave the edits out."
            )
        if held_out:
            raise SettingError(
                "Token files cannot be joined with validation files. Open the texts that they "
                "were made from, or hold out a share."
            )
        load = LoadRequest(
            request.paths, chosen, reading, None, (), cluster, request.named_validation
        )
        return load_token_files(files, load, policy.run, policy.with_snapshots, policy.may_assume)
    load = LoadRequest(
        request.paths, request.tokenizer, reading, jobs, held_out, cluster, request.named_validation
    )
    return load_texts(load, policy.run, policy.with_snapshots)
