"""An opening that the app's end cut short, as a small file from which the next start goes on."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.settings import as_strings, with_values
from llmexplorer.core.opening import OpenRequest
from llmexplorer.core.recipe.settings import PATH_SETTINGS, STORED_RECIPE, Recipe
from llmexplorer.core.sampling.spec import STORED_SAMPLING, SamplingSpec
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.registry import Choice, is_a_name
from llmexplorer.core.workspace.stored import checked, with_paths
from llmexplorer.gui.state.keeping import store

_OF_THIS_RUN = ("jobs", "cluster")  # as in a workspace, they are not kept


class Unfinished(NamedTuple):
    request: OpenRequest
    spec: SamplingSpec | None = None  # None leaves each of these two to the opening
    recipe: Recipe | None = None
    crashes: int = 0  # of the app during this opening, in a row


def encode(left: Unfinished) -> bytes:
    """Its paths are absolute, since the next start may be in another folder."""
    request, spec, recipe = left.request, left.spec, left.recipe
    document = {
        "paths": list(map(os.path.abspath, request.paths)),
        "usual_tokenizer": _source_of(request.usual_tokenizer),
        "overrides": _lasting(request.overrides),
        "sampling": spec and STORED_SAMPLING.write(spec),
        "recipe": recipe and STORED_RECIPE.write_briefly(with_paths(recipe, os.path.abspath)),
        "crashes": left.crashes,
    }
    return json.dumps(document, indent=2, default=os.fspath).encode()


def _lasting(overrides: Mapping[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in overrides.items() if name not in _OF_THIS_RUN}
    for name in kept.keys() & PATH_SETTINGS:
        kept[name] = list(map(os.path.abspath, as_strings(name, kept[name])))
    if kept.get("tokenizer"):
        kept["tokenizer"] = _source_of(kept["tokenizer"])
    return kept


def _source_of(choice: Choice) -> str:
    source = choice.source if isinstance(choice, Tokenizer) else os.fspath(choice)
    return source if is_a_name(source) else os.path.abspath(source)


def read(path: Path) -> Unfinished | None:
    """Returns None if there is no such file, or if it is damaged."""
    stored = store.read_object(path)
    try:
        paths = tuple(map(Path, checked(stored, "paths", list)))
        overrides, usual = (
            checked(stored, "overrides", dict),
            checked(stored, "usual_tokenizer", str),
        )
        for settings in (ReadingOptions(), Recipe(), SamplingSpec()):
            with_values(settings, overrides)
        spec, recipe = stored["sampling"], stored["recipe"]
        left = Unfinished(
            OpenRequest(paths, overrides, usual_tokenizer=usual),
            None if spec is None else STORED_SAMPLING.read(spec),
            None if recipe is None else STORED_RECIPE.read(recipe),
            checked(stored, "crashes", int),
        )
    except (ExplorerError, KeyError, TypeError, ValueError):
        return None
    return left if paths else None
