"""One workspace as JSON, without its lesson. Paths in it are relative to a folder."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from llmexplorer.core.base.settings import Schema
from llmexplorer.core.corpus.corpus import TYPED_NAME, LoadRequest
from llmexplorer.core.recipe.settings import PATH_SETTINGS, STORED_RECIPE, Recipe, Step
from llmexplorer.core.sampling.spec import STORED_SAMPLING
from llmexplorer.core.sources.options import STORED_READING
from llmexplorer.core.tokenizers.registry import is_a_name
from llmexplorer.core.workspace.contents import ENDING, Position, View, Workspace

Locate = Callable[[str], str]  # from a path in the file to one on this computer
_STORED_POSITION, _STORED_VIEW = Schema(Position), Schema(View)


def encode_one(workspace: Workspace, folder: Path) -> dict[str, Any]:
    request = workspace.request
    tokenizer = str(request.tokenizer)
    document: dict[str, Any] = {}
    if request.paths:
        document["sources"] = [relative_to(source, folder) for source in request.paths]
    else:
        document |= {"text": workspace.text, "text_name": workspace.text_name}
    if is_a_name(tokenizer):
        document["tokenizer"] = tokenizer
    else:
        document["tokenizer_file"] = relative_to(Path(tokenizer), folder)
    document["reading"] = STORED_READING.write(request.reading)
    if not request.named_validation:
        document["named_validation"] = False
    portable = with_paths(workspace.recipe, lambda path: relative_to(Path(path), folder))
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


def with_paths(recipe: Recipe, change: Callable[[str], str]) -> Recipe:
    """Returns the recipe with each of its paths changed."""
    paths: dict[str, Any] = {
        name: tuple(map(change, getattr(recipe, name))) for name in PATH_SETTINGS
    }
    switched_off = tuple(
        Step(setting, change(value) if setting in PATH_SETTINGS else value)
        for setting, value in recipe.switched_off
    )
    return replace(recipe, **paths, switched_off=switched_off)


def _as_file(path: str, folder: Path) -> str:
    """Returns a relative path that cannot be taken for a tokenizer's name."""
    relative = relative_to(Path(path), folder)
    return relative if relative.startswith("../") or os.path.isabs(relative) else f"./{relative}"


def relative_to(path: Path, folder: Path) -> str:
    real = Path(os.path.abspath(path)).parent.resolve() / Path(os.path.abspath(path)).name
    try:
        return Path(os.path.relpath(real, folder)).as_posix()
    except ValueError:  # on another Windows drive
        return real.as_posix()


def checked(values: dict[str, Any], key: str, kind: type, usual: object = None) -> Any:
    value = values[key] if usual is None else values.get(key, usual)
    if type(value) is not kind:
        raise TypeError(f"{key} cannot be {value!r:.60}")
    return value


def decode_one(document: dict[str, Any], locate: Locate) -> Workspace:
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


def _decode_recipe(values: Any, locate: Locate) -> Recipe:
    recipe = STORED_RECIPE.read(values)
    if unknown := values.keys() - STORED_RECIPE.defaults.keys():  # never skip a step
        raise ValueError(f"its recipe has the unknown step {min(unknown)!r}")
    if any("\0" in path for name in PATH_SETTINGS for path in getattr(recipe, name)):
        raise ValueError("a file of its recipe is no path")
    if recipe.model and recipe.model.startswith(("./", "../")):
        recipe = replace(recipe, model=locate(recipe.model))
    return with_paths(recipe, locate)


def _decode_view(values: Any, locate: Locate) -> View:
    view = _STORED_VIEW.read(values | {"lesson": None})
    model, *compared = (
        locate(name.removeprefix("./")) if name.startswith(("./", "../")) else name
        for name in (view.model, *view.compared)
    )
    return replace(view, compared=tuple(compared), model=model)
