"""A workspace file: what is open, with which settings, and where the user is in it."""

import json
import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from llmexplorer.core.base.disk.copies import copies_of, file_or_copy
from llmexplorer.core.base.disk.files import open_regular
from llmexplorer.core.base.disk.safe_writing import write_whole
from llmexplorer.core.base.errors import ExplorerError, SettingError, explained
from llmexplorer.core.base.settings import Schema, settings_of
from llmexplorer.core.corpus.corpus import TYPED_NAME, Corpus, LoadRequest, refuse_sources
from llmexplorer.core.recipe.settings import STORED_RECIPE, Recipe, Step
from llmexplorer.core.sampling.spec import STORED_SAMPLING, SamplingSpec
from llmexplorer.core.sources.options import STORED_READING
from llmexplorer.core.tokenizers.registry import is_a_name

ENDING = ".llmx"
FORMAT_VERSION = 3
_FORMAT = "llmexplorer-workspace"
_Locate = Callable[[str], str]  # from a path in the file to one on this computer
_PATH_SETTINGS = [name for name, setting in settings_of(Recipe).items() if setting.is_path]


@dataclass(frozen=True)
class Position:
    """Token indices, and the word in the Word panel."""

    top: int = 0
    window_start: int = 0
    selection_start: int = 0
    selection_stop: int = 0
    word: str = ""


_STORED_POSITION = Schema(Position)
MOST_EMBEDDING_WIDTH, HIGHEST_EMBEDDING_SEED = 16_384, 2**32 - 1
LOOKS = ("text", "pieces", "ids")


@dataclass(frozen=True)
class View:
    """What the app shows of a corpus. None of it changes a result."""

    page: str = "Sampling"
    tab: str = "Windows"
    filled: str = ""  # the name of the card that fills the app, if one does
    look: str = "ids"  # of the text: one of LOOKS
    zoom: float = 1.0
    compared: tuple[str, ...] = ()  # the tokenizers in Compare, beside the one in use
    vocabulary_size: int = 0  # to which Train BPE has trained; 0 if it has not
    training_step: int = 0
    note: str = ""  # what to look at, in a lesson
    model: str = ""  # a name on the Hub, or an absolute path
    heads: int = 0  # of a checkpoint that does not tell; 0 for the usual number
    embedding_width: int = 256  # of the seeded tables
    embedding_seed: int = 123
    embedding_example: bool = False  # the book's 6 x 3 table, in place of the current window
    lesson: "Lesson | None" = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "compared", tuple(self.compared))
        if not all(isinstance(name, str) and "\0" not in name for name in self.compared):
            raise ValueError("a compared tokenizer is neither a name nor a path")
        if "\0" in self.model or self.heads < 0:
            raise ValueError("its model is neither a name nor a path, or has no heads")
        if not 0 < self.embedding_width <= MOST_EMBEDDING_WIDTH:
            raise ValueError(f"embedding_width cannot be {self.embedding_width!r}")
        if not 0 <= self.embedding_seed <= HIGHEST_EMBEDDING_SEED:
            raise ValueError(f"embedding_seed cannot be {self.embedding_seed!r}")
        if not 0 < self.zoom < math.inf:
            raise ValueError(f"zoom cannot be {self.zoom!r}")
        if self.look not in LOOKS:
            raise ValueError(f"look cannot be {self.look!r}")


_STORED_VIEW = Schema(View)


@dataclass(frozen=True)
class Workspace:
    request: LoadRequest  # without paths where the text is held here
    spec: SamplingSpec
    position: Position = field(default_factory=Position)
    text: str = ""
    text_name: str = TYPED_NAME
    view: View | None = None  # None leaves the app's view as it is
    recipe: Recipe = field(default_factory=Recipe)

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        spec: SamplingSpec,
        position: Position,
        view: View | None = None,
        recipe: Recipe | None = None,
    ) -> "Workspace":
        paths = corpus.request.paths if corpus.request else ()
        request = LoadRequest(
            paths,
            corpus.tokenizer.source,
            corpus.reading,
            named_validation=not corpus.leaves_named_validation_out,
        )
        made = cls(
            request, spec, position, corpus.source_text, corpus.name, view, recipe or Recipe()
        )
        if view and view.lesson and not view.lesson.belongs_with(made):
            return replace(made, view=replace(view, note="", lesson=None))
        return made

    def has_text_of(self, other: "Workspace") -> bool:
        mine, theirs = (list(map(os.path.abspath, each.request.paths)) for each in (self, other))
        return mine == theirs and self.text == other.text


@dataclass(frozen=True)
class PlannedTrial:
    spec: SamplingSpec
    steps: int
    seeds: int = 1
    leak: bool = False


@dataclass(frozen=True)
class LessonStep:
    workspace: Workspace  # the note of its view says what to look at
    trials: tuple[PlannedTrial, ...] = ()  # whose curves it shows
    along: str = "steps"  # or "epochs"


@dataclass(frozen=True)
class Lesson:
    title: str
    steps: tuple[LessonStep, ...]
    about: str = ""
    place: int = 0  # of the step that is shown
    is_draft: bool = False  # it has changes that no file of its own holds

    def __post_init__(self) -> None:
        if not 0 <= self.place < len(self.steps):
            raise ValueError(f"its lesson has no step {self.place + 1}")

    @property
    def step(self) -> LessonStep:
        return self.steps[self.place]

    def belongs_with(self, workspace: Workspace) -> bool:
        """A note is about its own text. Only who writes a lesson takes it on to other texts."""
        return self.is_draft or self.step.workspace.has_text_of(workspace)

    def as_workspace(self) -> Workspace:
        """Returns the step that is shown, with the whole lesson in its view."""
        shown = self.step.workspace
        return replace(shown, view=replace(shown.view or View(), lesson=self))


_LESSON_KINDS = {"title": str, "about": str, "place": int, "is_draft": bool}


@dataclass(frozen=True, eq=False, repr=False)
class WorkspaceCorpus(Corpus):
    """A corpus that was opened through a workspace, and so brings a recipe."""

    recipe: Recipe = field(default_factory=Recipe)

    @classmethod
    def of(cls, corpus: Corpus, recipe: Recipe) -> "WorkspaceCorpus":
        return cls(
            **{each.name: getattr(corpus, each.name) for each in fields(Corpus)}, recipe=recipe
        )


def is_workspace(paths: tuple[Path, ...]) -> bool:
    if len(paths) > 1 and any(path.suffix.lower() == ENDING for path in paths):
        raise ExplorerError("A workspace names its own sources. Open it by itself.")
    return len(paths) == 1 and paths[0].suffix.lower() == ENDING


def refuse_as_target(path: Path) -> None:
    """Raises unless a workspace that is saved as `path` opens again, and replaces only another."""
    if path.suffix.lower() != ENDING:
        raise SettingError(f"A workspace's name ends in {ENDING}, and {path} does not.")
    if not path.parent.is_dir():
        raise ExplorerError(f"Cannot save {path}: there is no folder {path.parent}.")
    if path.exists():
        try:
            read(path)
        except ExplorerError:
            raise ExplorerError(
                f"{path} exists, and does not open as a workspace. Choose another name."
            ) from None


def save(corpus: Corpus, recipe: Recipe, spec: SamplingSpec, path: Path) -> None:
    refuse_as_target(path)
    refuse_sources(corpus, path, test_sets=recipe.decontaminate)
    saved = Workspace.of(corpus, spec, Position(), recipe=recipe)
    write_whole(path, encode(saved, path, with_copies=False))


def encode(workspace: Workspace, path: Path, with_copies: bool = True) -> bytes:
    """Returns the file's bytes. Paths in it are relative, so that it can travel with them."""
    folder, lesson = path.resolve().parent, workspace.view and workspace.view.lesson
    document = {"format": _FORMAT, "format_version": FORMAT_VERSION, **_encode(workspace, folder)}
    # An edit may be there to hide something, which a copy of the file would give away.
    needing_files = [] if workspace.request.reading.edits else [workspace]
    if lesson:
        document["view"] = {**document["view"], "lesson": _encode_lesson(lesson, workspace, folder)}
        needing_files += [
            step.workspace for step in lesson.steps if not step.workspace.request.reading.edits
        ]
    names = (_relative(Path(file), folder) for each in needing_files for file in _files_of(each))
    if with_copies and (copies := copies_of(folder, names)):
        document["copies"] = copies
    return (json.dumps(document, indent=2) + "\n").encode()


def _files_of(workspace: Workspace) -> list[str]:
    view, request = workspace.view, workspace.request
    tokenizers = [str(request.tokenizer), *(view.compared if view else ())]
    return [
        *map(str, request.paths),
        *(path for name in _PATH_SETTINGS for path in getattr(workspace.recipe, name)),
        *(name for name in tokenizers if not is_a_name(name)),
    ]


def _encode_lesson(lesson: Lesson, outer: Workspace, folder: Path) -> dict[str, Any]:
    steps = []
    for step in lesson.steps:
        values = _encode(step.workspace, folder)
        if step.workspace.text == outer.text:
            values.pop("text", None)
        if step.trials:
            values["along"] = step.along
            values["trials"] = [
                {"sampling": STORED_SAMPLING.write(each.spec)}
                | {"steps": each.steps, "seeds": each.seeds, "leak": each.leak}
                for each in step.trials
            ]
        steps.append(values)
    return {name: getattr(lesson, name) for name in _LESSON_KINDS} | {"steps": steps}


def _encode(workspace: Workspace, folder: Path) -> dict[str, Any]:
    request = workspace.request
    tokenizer = str(request.tokenizer)
    document: dict[str, Any] = {}
    if request.paths:
        document["sources"] = [_relative(source, folder) for source in request.paths]
    else:
        document |= {"text": workspace.text, "text_name": workspace.text_name}
    if is_a_name(tokenizer):
        document["tokenizer"] = tokenizer
    else:
        document["tokenizer_file"] = _relative(Path(tokenizer), folder)
    document["reading"] = STORED_READING.write(request.reading)
    if not request.named_validation:
        document["named_validation"] = False
    portable = _with_paths(workspace.recipe, lambda path: _relative(Path(path), folder))
    if portable.model and os.path.exists(portable.model):
        portable = replace(portable, model=_as_file(portable.model, folder))
    if steps := STORED_RECIPE.write_briefly(portable):
        document["recipe"] = steps
    document["sampling"] = STORED_SAMPLING.write(workspace.spec)
    document["position"] = _STORED_POSITION.write(workspace.position)
    if view := workspace.view:
        names = [name if is_a_name(name) else _as_file(name, folder) for name in view.compared]
        model = _as_file(view.model, folder) if os.path.isabs(view.model) else view.model
        view = replace(view, compared=tuple(names), model=model, lesson=None)
        document["view"] = _STORED_VIEW.write(view)
        del document["view"]["lesson"]
    return document


def _with_paths(recipe: Recipe, change: Callable[[str], str]) -> Recipe:
    """Returns the recipe with each of its paths changed."""
    paths: dict[str, Any] = {
        name: tuple(map(change, getattr(recipe, name))) for name in _PATH_SETTINGS
    }
    switched_off = tuple(
        Step(setting, change(value) if setting in _PATH_SETTINGS else value)
        for setting, value in recipe.switched_off
    )
    return replace(recipe, **paths, switched_off=switched_off)


def _as_file(path: str, folder: Path) -> str:
    """Returns a relative path that cannot be taken for a tokenizer's name."""
    relative = _relative(Path(path), folder)
    return relative if relative.startswith("../") or os.path.isabs(relative) else f"./{relative}"


def _relative(path: Path, folder: Path) -> str:
    real = Path(os.path.abspath(path)).parent.resolve() / Path(os.path.abspath(path)).name
    try:
        return Path(os.path.relpath(real, folder)).as_posix()
    except ValueError:  # on another Windows drive
        return real.as_posix()


def read(path: Path) -> Workspace:
    with explained("open", path), open_regular(path) as file:
        data = file.read()
    try:
        document = json.loads(data)
        if document["format"] != _FORMAT:
            raise KeyError("format")
        version = document["format_version"]
        if type(version) is not int:
            raise ValueError(
                f"its format_version must be a whole number, not {json.dumps(version)}"
            )
        if version > FORMAT_VERSION:
            raise ExplorerError(f"{path} is from a newer llmexplorer. Upgrade to open it.")
        return _decode(document, path.resolve().parent)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ExplorerError(f"{path} is damaged, or no workspace: {cause}.") from None


def _decode(document: dict[str, Any], folder: Path) -> Workspace:
    copies = _checked(document, "copies", dict, {})
    for name in copies:
        _checked(copies, name, str)
    locate = partial(file_or_copy, folder, copies)
    saved = _decode_one(document, locate)
    if saved.view and document["view"].get("lesson") is not None:
        lesson = _decode_lesson(_checked(document["view"], "lesson", dict), saved, locate)
        return replace(saved, view=replace(saved.view, lesson=lesson))
    return saved


def _checked(values: dict[str, Any], key: str, kind: type, usual: object = None) -> Any:
    value = values[key] if usual is None else values.get(key, usual)
    if type(value) is not kind:
        raise TypeError(f"{key} cannot be {value!r:.60}")
    return value


def _decode_lesson(values: dict[str, Any], outer: Workspace, locate: _Locate) -> Lesson:
    steps = []
    for step in _checked(values, "steps", list):
        if not isinstance(step, dict):
            raise TypeError("a step of its lesson is not an object")
        if "sources" not in step:
            step = {"text": outer.text, "text_name": outer.text_name, **step}
        trials = tuple(
            PlannedTrial(
                STORED_SAMPLING.read(each["sampling"]),
                _checked(each, "steps", int),
                _checked(each, "seeds", int, 1),
                _checked(each, "leak", bool, False),
            )
            for each in _checked(step, "trials", list, [])
        )
        along = step.get("along", "steps")
        if along not in ("steps", "epochs"):
            raise ValueError(f"along cannot be {along!r}")
        steps.append(LessonStep(_decode_one(step, locate), trials, along))
    rest = {name: _checked(values, name, kind, kind()) for name, kind in _LESSON_KINDS.items()}
    return Lesson(steps=tuple(steps), **rest)


def _decode_one(document: dict[str, Any], locate: _Locate) -> Workspace:
    sources = [] if "text" in document else document["sources"]
    if not isinstance(sources, list) or not (sources or isinstance(document["text"], str)):
        raise TypeError("it has neither a list of sources nor a text")
    if any("\0" in source for source in sources):
        raise ValueError("a source is no path")
    tokenizer = document.get("tokenizer", "gpt2")
    if "tokenizer_file" in document:
        tokenizer = locate(document["tokenizer_file"])
    paths = tuple(Path(locate(source)) for source in sources)
    if any(path.suffix.lower() == ENDING for path in paths):
        raise ValueError("a source is itself a workspace")
    return Workspace(
        LoadRequest(
            paths,
            str(tokenizer),
            STORED_READING.read(document.get("reading", {})),
            named_validation=document.get("named_validation") is not False,
        ),
        STORED_SAMPLING.read(document.get("sampling", {})),
        _STORED_POSITION.read(document.get("position", {})),
        document.get("text", ""),
        str(document.get("text_name", TYPED_NAME)),
        _decode_view(document["view"], locate) if "view" in document else None,
        _decode_recipe(document.get("recipe", {}), locate),
    )


def _decode_recipe(values: Any, locate: _Locate) -> Recipe:
    recipe = STORED_RECIPE.read(values)
    if unknown := values.keys() - STORED_RECIPE.defaults.keys():  # never skip a step
        raise ValueError(f"its recipe has the unknown step {min(unknown)!r}")
    if any("\0" in path for name in _PATH_SETTINGS for path in getattr(recipe, name)):
        raise ValueError("a file of its recipe is no path")
    if recipe.model and recipe.model.startswith(("./", "../")):
        recipe = replace(recipe, model=locate(recipe.model))
    return _with_paths(recipe, locate)


def _decode_view(values: Any, locate: _Locate) -> View:
    view = _STORED_VIEW.read(values | {"lesson": None})
    model, *compared = (
        locate(name.removeprefix("./")) if name.startswith(("./", "../")) else name
        for name in (view.model, *view.compared)
    )
    return replace(view, compared=tuple(compared), model=model)
