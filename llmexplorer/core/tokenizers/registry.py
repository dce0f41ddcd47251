"""From a tokenizer's name, or file, to the tokenizer.

All but GPT-2 need modules that are imported only then, to keep the start short.
"""

import logging
import os
from functools import cache
from pathlib import Path

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.resources import resource
from llmexplorer.core.base.work import Progress, Work, finish
from llmexplorer.core.tokenizers import downloads
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.byte_level import GPT2_ALPHABET
from llmexplorer.core.tokenizers.ranked import RankedTokenizer, from_merges

_BUNDLED = ("gpt2", "r50k_base")  # two names for one table
MODELS = {  # that use each, the best known first
    "gpt2": ("GPT-2",),
    "r50k_base": ("GPT-3",),
    "p50k_base": ("Codex", "text-davinci-003"),
    "p50k_edit": ("text-davinci-edit-001",),
    "cl100k_base": ("GPT-4", "GPT-3.5"),
    "o200k_base": ("GPT-4o", "GPT-4.1", "GPT-5", "o1", "o3"),
    "o200k_harmony": ("gpt-oss",),
}
BUILT_IN = tuple(MODELS)
_loaded: dict[str, Tokenizer] = {}  # by name; a file may change, so it is read each time

Choice = str | os.PathLike[str] | Tokenizer


def get_tokenizer(name: Choice = "gpt2") -> Tokenizer:
    """Return a tokenizer with tiktoken's `encode`, `decode` and `n_vocab`.

    `name` is an encoding of tiktoken's, a `tokenizer.json` or its folder, or "owner/model" on the
    Hugging Face Hub. "gpt2" needs no network.
    """

    @cache
    def announce_once(stage: str) -> None:
        if stage.startswith(downloads.STAGE):
            logging.getLogger("llmexplorer").warning("%s", stage)

    return finish(load_tokenizer(name), lambda progress: announce_once(progress.stage))


def load_tokenizer(choice: Choice) -> Work[Tokenizer]:
    """Do what `get_tokenizer` does, as work. A file wins over a Hub model of the same name."""
    if isinstance(choice, Tokenizer):
        return choice
    name = os.fspath(choice)
    if name not in BUILT_IN:
        from llmexplorer.core.tokenizers.hugging_face.hub import FILE_NAME, FULL_NAMES, load_file

        if os.path.exists(name):
            yield Progress("Loading the tokenizer")
            path = Path(name).absolute()
            file = path / FILE_NAME if path.is_dir() else path
            return load_file(file, name=path.name, source=str(path))
        name = FULL_NAMES.get(name, name)
    if name not in _loaded:
        _loaded[name] = yield from _load_by_name(name)
    return _loaded[name]


def with_models(name: str, most: int | None = None) -> str:
    """`with_models("gpt2")` is "gpt2 · GPT-2". A Hub model's name says it already."""
    return f"{name} · {', '.join(MODELS[name][:most])}" if name in MODELS else name


def is_a_name(name: str) -> bool:
    """Return whether a tokenizer's stored `name` or `source` is a name, and not a file's.

    A Hub model is always stored with its owner, so a bare "t5-small" there was a file or folder.
    """
    if name in BUILT_IN:
        return True
    from llmexplorer.core.tokenizers.hugging_face.hub import is_full_name

    return is_full_name(name)


def _load_by_name(name: str) -> Work[Tokenizer]:
    if name in _BUNDLED:
        merges = resource("gpt2/merges.txt").read_text(encoding="utf-8").partition("\n")[2]
        return _known_by_name(from_merges(name, GPT2_ALPHABET, merges))
    from llmexplorer.core.tokenizers import tiktoken_encodings
    from llmexplorer.core.tokenizers.hugging_face import hub

    yield Progress("Loading the tokenizer")
    if name in tiktoken_encodings.ENCODINGS:
        return _known_by_name((yield from tiktoken_encodings.load_encoding(name)))
    if hub.is_full_name(name):
        return (yield from hub.load_from_hub(name))
    raise ExplorerError(
        f"There is no tokenizer or file named {name}. Give one of {', '.join(BUILT_IN)}; "
        f"a tokenizer.json; or owner/model from the Hugging Face Hub."
    )


def _known_by_name(tokenizer: RankedTokenizer) -> Tokenizer:
    """Let another process load it by its name, instead of receiving its tables."""
    tokenizer.remake = get_tokenizer, (tokenizer.name,)
    return tokenizer
