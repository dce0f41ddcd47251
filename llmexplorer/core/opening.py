"""The one way to open anything that a user names: texts, token files, an export or a workspace."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypeVar

from llmexplorer.core import workspace
from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.building import corpus_of_text
from llmexplorer.core.corpus.corpus import TYPED_NAME, Corpus, Request
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sources.options import STORED_READING, ReadingOptions, displaced_by
from llmexplorer.core.tokenizers.registry import Choice, load_tokenizer

Settings = TypeVar("Settings", ReadingOptions, SamplingSpec)
OVERRIDABLE = (
    "tokenizer",
    "jobs",
    *(each.name for each in fields(ReadingOptions) + fields(SamplingSpec)),
)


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
        if corpus.request:
            return cls(corpus.request.paths, overrides | {"jobs": corpus.request.jobs})
        return cls((), overrides, corpus.source_text, corpus.name)

    def with_changes(self, changes: Mapping[str, Any]) -> "Wanted":
        """Returns this with new overrides, and without the old ones that those contradict."""
        kept = {
            name: value
            for name, value in self.overrides.items()
            if name not in displaced_by(changes)
        }
        return replace(self, overrides={**kept, **changes})

    def override(self, settings: Settings) -> Settings:
        names = {each.name for each in fields(settings)} & self.overrides.keys()
        return replace(settings, **{name: self.overrides[name] for name in names})


@dataclass(frozen=True)
class Opened:
    corpus: Corpus
    spec: SamplingSpec
    position: workspace.Position | None = None  # only a workspace has these two
    view: workspace.View | None = None
    recipe: Recipe = field(default_factory=Recipe)


def open_anything(wanted: Wanted, interactive: bool = False) -> Work[Opened]:
    """Opens what is wanted. With `interactive`, each report may carry the corpus so far."""
    wanted.override(SamplingSpec())  # a bad number fails before the long wait
    yield Progress("Opening")
    if not workspace.is_workspace(wanted.paths):
        corpus = yield from _load(wanted, interactive)
        return Opened(corpus, wanted.override(corpus.brought_sampling or SamplingSpec()))
    saved = workspace.read(wanted.paths[0])
    corpus = yield from _load(named_by(saved).with_changes(wanted.overrides), interactive)
    corpus = replace(corpus, brought_sampling=saved.spec)
    return Opened(corpus, wanted.override(saved.spec), saved.position, saved.view)


def named_by(saved: workspace.Workspace) -> Wanted:
    request = saved.request
    stored = {"tokenizer": request.tokenizer, **STORED_READING.changed(request.reading)}
    return Wanted(request.paths, stored, None if request.paths else saved.text, saved.text_name)


def _load(wanted: Wanted, interactive: bool) -> Work[Corpus]:
    reading, chosen = wanted.override(ReadingOptions()), wanted.overrides.get("tokenizer")
    if wanted.text is not None:
        tokenizer = yield from load_tokenizer(chosen or wanted.usual_tokenizer)
        work = corpus_of_text(wanted.text, tokenizer, reading.special_as_text, wanted.text_name)
    elif not wanted.paths:
        raise SettingError("Name at least one file or folder.")
    else:
        work = _load_files(wanted, reading, interactive)
    return (yield from work)


def _load_files(wanted: Wanted, reading: ReadingOptions, interactive: bool) -> Work[Corpus]:
    # The readers are many modules, which a start on the sample does without.
    from llmexplorer.core.corpus.loading import load_texts
    from llmexplorer.core.exports.token_corpus import load_token_files
    from llmexplorer.core.exports.token_files import token_paths

    chosen, jobs = wanted.overrides.get("tokenizer"), wanted.overrides.get("jobs")
    if files := token_paths(wanted.paths):
        return load_token_files(files, Request(wanted.paths, chosen, reading), interactive)
    request = Request(wanted.paths, chosen or wanted.usual_tokenizer, reading, jobs)
    return load_texts(request, interactive)
