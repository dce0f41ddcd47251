"""A workspace file: what is open, with which settings, and where the user is in it.

`contents` has the types. `stored` and `stored_lesson` turn them into JSON and back.
"""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from llmexplorer.core.base.disk.copies import Copies, copies_of
from llmexplorer.core.base.disk.files import open_regular
from llmexplorer.core.base.disk.safe_writing import write_whole
from llmexplorer.core.base.errors import ExplorerError, SettingError, explained
from llmexplorer.core.base.problems import Problem
from llmexplorer.core.corpus.corpus import Corpus, refuse_sources
from llmexplorer.core.recipe.settings import PATH_SETTINGS, Recipe
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.tokenizers.registry import is_a_name
from llmexplorer.core.workspace.contents import (
    ENDING,
    HIGHEST_EMBEDDING_SEED,
    MOST_EMBEDDING_WIDTH,
    Lesson,
    LessonStep,
    PlannedTrial,
    Position,
    View,
    Workspace,
    WorkspaceCorpus,
)
from llmexplorer.core.workspace.stored import Locate, checked, decode_one, encode_one, relative_to

__all__ = [
    "ENDING",
    "HIGHEST_EMBEDDING_SEED",
    "MOST_EMBEDDING_WIDTH",
    "Lesson",
    "LessonStep",
    "PlannedTrial",
    "Position",
    "View",
    "Workspace",
    "WorkspaceCorpus",
]

FORMAT_VERSION = 3
_FORMAT = "llmexplorer-workspace"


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
    document = {
        "format": _FORMAT,
        "format_version": FORMAT_VERSION,
        **encode_one(workspace, folder),
    }
    # An edit may be there to hide something, which a copy of the file would give away.
    needing_files = [] if workspace.request.reading.edits else [workspace]
    if lesson:
        from llmexplorer.core.workspace.stored_lesson import encode_lesson

        document["view"] = {**document["view"], "lesson": encode_lesson(lesson, workspace, folder)}
        needing_files += [
            step.workspace for step in lesson.steps if not step.workspace.request.reading.edits
        ]
    names = (relative_to(Path(file), folder) for each in needing_files for file in _files_of(each))
    if with_copies and (copies := copies_of(folder, names)):
        document["copies"] = copies
    return (json.dumps(document, indent=2) + "\n").encode()


def _files_of(workspace: Workspace) -> list[str]:
    view, request = workspace.view, workspace.request
    tokenizers = [str(request.tokenizer), *(view.compared if view else ())]
    return [
        *map(str, request.paths),
        *(path for name in PATH_SETTINGS for path in getattr(workspace.recipe, name)),
        *(name for name in tokenizers if not is_a_name(name)),
    ]


def copied_files(data: bytes) -> list[str]:
    """Returns the names of the files of which these bytes of `encode` hold a copy."""
    return [Path(name).name for name in json.loads(data).get("copies", ())]


def read(path: Path) -> Workspace:
    return read_with_warnings(path)[0]


def read_with_warnings(path: Path, from_copies: bool = False) -> tuple[Workspace, list[Problem]]:
    """The warnings tell of its copies. With `from_copies` those win over files that differ."""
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
        contents = checked(document, "copies", dict, {})
        for name in contents:
            checked(contents, name, str)
        copies = Copies(path, contents, from_copies)
        return _decode(document, copies.locate), copies.warnings()
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ExplorerError(f"{path} is damaged, or no workspace: {cause}.") from None


def _decode(document: dict[str, Any], locate: Locate) -> Workspace:
    saved = decode_one(document, locate)
    if saved.view and document["view"].get("lesson") is not None:
        from llmexplorer.core.workspace.stored_lesson import decode_lesson

        lesson = decode_lesson(checked(document["view"], "lesson", dict), saved, locate)
        return replace(saved, view=replace(saved.view, lesson=lesson))
    return saved
