"""A workspace file: what is open, how it is read and sampled, and where the user is in it."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.base.files import open_regular
from llmexplorer.core.base.stored_settings import Schema
from llmexplorer.core.corpus.corpus import TYPED_NAME, Corpus, Request
from llmexplorer.core.sampling.spec import STORED_SAMPLING, SamplingSpec
from llmexplorer.core.sources.options import STORED_READING
from llmexplorer.core.tokenizers.registry import is_a_name

ENDING = ".llmx"
FORMAT_VERSION = 2  # for a workspace with settings that release 1.0.0 would pass over
_FORMAT = "llmexplorer-workspace"


@dataclass(frozen=True)
class Position:
    """Token indices, and the word in the Word panel."""

    top: int = 0
    window_start: int = 0
    selection_start: int = 0
    selection_stop: int = 0
    word: str = ""


_STORED_POSITION = Schema(
    Position, {"top": 0, "window_start": 0, "selection_start": 0, "selection_stop": 0, "word": ""}
)


@dataclass(frozen=True)
class Workspace:
    request: Request  # without paths where the text is held here
    spec: SamplingSpec
    position: Position = field(default_factory=Position)
    text: str = ""
    text_name: str = TYPED_NAME

    @classmethod
    def of(cls, corpus: Corpus, spec: SamplingSpec, position: Position) -> "Workspace":
        paths = corpus.request.paths if corpus.request else ()
        request = Request(paths, corpus.tokenizer.source, corpus.reading)
        return cls(request, spec, position, corpus.source_text, corpus.name)


def is_workspace(paths: tuple[Path, ...]) -> bool:
    if len(paths) > 1 and any(path.suffix.lower() == ENDING for path in paths):
        raise ExplorerError("A workspace names its own sources. Open it by itself.")
    return len(paths) == 1 and paths[0].suffix.lower() == ENDING


def encode(workspace: Workspace, path: Path) -> bytes:
    """Returns the file's bytes. Paths in it are relative, so that it can travel with them."""
    request, folder = workspace.request, path.resolve().parent
    tokenizer = str(request.tokenizer)
    uses_new_settings = STORED_READING.uses_added_keys(request.reading)
    version = FORMAT_VERSION if uses_new_settings else 1
    document: dict[str, Any] = {"format": _FORMAT, "format_version": version}
    if request.paths:
        document["sources"] = [_relative(source, folder) for source in request.paths]
    else:
        document |= {"text": workspace.text, "text_name": workspace.text_name}
    if is_a_name(tokenizer):
        document["tokenizer"] = tokenizer
    else:
        document["tokenizer_file"] = _relative(Path(tokenizer), folder)
    document["reading"] = STORED_READING.write(request.reading)
    document["sampling"] = STORED_SAMPLING.write(workspace.spec)
    document["position"] = _STORED_POSITION.write(workspace.position)
    return (json.dumps(document, indent=2) + "\n").encode()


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
        if document["format_version"] > FORMAT_VERSION:
            raise ExplorerError(f"{path} is from a newer llmexplorer. Upgrade to open it.")
        return _decode(document, path.resolve().parent)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ExplorerError(f"{path} is damaged, or no workspace: {cause}.") from None


def _decode(document: dict[str, Any], folder: Path) -> Workspace:
    sources = [] if "text" in document else document["sources"]
    if not isinstance(sources, list) or not (sources or isinstance(document["text"], str)):
        raise TypeError("it has neither a list of sources nor a text")
    if any("\0" in source for source in sources):
        raise ValueError("a source is no path")
    tokenizer = document.get("tokenizer", "gpt2")
    if "tokenizer_file" in document:
        tokenizer = os.path.normpath(folder / document["tokenizer_file"])
    paths = tuple(Path(os.path.normpath(folder / source)) for source in sources)
    if any(path.suffix.lower() == ENDING for path in paths):
        raise ValueError("a source is itself a workspace")
    return Workspace(
        Request(paths, str(tokenizer), STORED_READING.read(document.get("reading", {}))),
        STORED_SAMPLING.read(document.get("sampling", {})),
        _STORED_POSITION.read(document.get("position", {})),
        document.get("text", ""),
        str(document.get("text_name", TYPED_NAME)),
    )
