"""From a tokenizer's name, or file, to the tokenizer."""

import logging
import os
import re
from functools import cache
from pathlib import Path

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.resources import resource
from llmexplorer.core.base.work import Progress, Work, finish
from llmexplorer.core.tokenizers import downloads, tiktoken_files
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.byte_level import GPT2_ALPHABET
from llmexplorer.core.tokenizers.ranked import from_merges

_BUNDLED = ("gpt2", "r50k_base")  # two names for one table
BUILT_IN = (*_BUNDLED, *tiktoken_files.NAMES)
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_loaded: dict[str, Tokenizer] = {}  # by name; a file may change, so it is read each time

Choice = str | os.PathLike[str] | Tokenizer


def get_tokenizer(name: Choice = "gpt2") -> Tokenizer:
    """A tokenizer with tiktoken's `encode`, `decode` and `n_vocab`.

    `name` is an encoding of tiktoken's, a `tokenizer.json` or its folder, or "owner/model" on the
    Hugging Face Hub. "gpt2" needs no network.
    """

    @cache
    def announce(stage: str) -> None:
        if stage.startswith(downloads.STAGE):
            logging.getLogger("llmexplorer").warning("%s", stage)

    return finish(load_tokenizer(name), lambda progress: announce(progress.stage))


def load_tokenizer(choice: Choice) -> Work[Tokenizer]:
    if isinstance(choice, Tokenizer):
        return choice
    name = os.fspath(choice)
    if name not in BUILT_IN and os.path.exists(name):
        from llmexplorer.core.tokenizers.json_files import FILE_NAME, load_file

        yield Progress("Loading the tokenizer")
        path = Path(name).absolute()
        return load_file(path / FILE_NAME if path.is_dir() else path, path.name, str(path))
    if name not in _loaded:
        _loaded[name] = yield from _load_by_name(name)
    return _loaded[name]


def is_a_name(name: str) -> bool:
    """Built in or on the Hub, and so not a file's."""
    is_like_a_path = name.endswith(".json") or "--" in name or ".." in name
    return name in BUILT_IN or (bool(_HUB_NAME.fullmatch(name)) and not is_like_a_path)


def _load_by_name(name: str) -> Work[Tokenizer]:
    if name in _BUNDLED:
        merges = resource("gpt2/merges.txt").read_text(encoding="utf-8").split("\n")[1:-1]
        return from_merges(name, GPT2_ALPHABET, merges)
    yield Progress("Loading the tokenizer")
    if name in tiktoken_files.NAMES:
        return (yield from tiktoken_files.load_encoding(name))
    if is_a_name(name):
        from llmexplorer.core.tokenizers.json_files import load_from_hub

        return (yield from load_from_hub(name))
    raise ExplorerError(
        f"There is no tokenizer or file named {name}. Give one of {', '.join(BUILT_IN)}; "
        f"a tokenizer.json; or owner/model from the Hugging Face Hub."
    )
