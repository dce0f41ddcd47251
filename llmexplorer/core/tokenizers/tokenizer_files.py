"""Load a `tokenizer.json`, with the configuration that lies beside it."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.base.files import open_regular
from llmexplorer.core.tokenizers import byte_level
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.hf import HuggingFaceTokenizer
from llmexplorer.core.tokenizers.ranked import from_merges

FILE_NAME = "tokenizer.json"
CONFIG_NAME = "tokenizer_config.json"
CHAT_TEMPLATE_NAME = "chat_template.jinja"
_OLDER_CONFIG_NAME = "special_tokens_map.json"
_LARGEST_FILE = 200_000_000


def load_file(path: Path, name: str, source: str) -> Tokenizer:
    """Load the file at `path`, as the tokenizer with this `name` and `source`."""
    data = _read(path)
    try:
        definition = data.decode(json.detect_encoding(data))
        document = json.loads(definition)
        model = dict(document["model"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ExplorerError(
            f"{path} is not a tokenizer.json. Choose one saved by Train BPE or by Hugging Face."
        ) from None
    if _was_trained_here(document, model):  # then it needs no extra
        return from_merges(name, byte_level.BYTE_ALPHABET, model["merges"], source)
    # A configuration belongs to the file with the standard name, not to others beside it.
    if path.name != FILE_NAME:
        return HuggingFaceTokenizer(name, source, definition, None)
    tokens = _special_tokens(_configurations(path.parent))
    end_of_text = tokens.get("eos_token") or tokens.get("sep_token")
    tokenizer = HuggingFaceTokenizer(name, source, definition, end_of_text)
    tokenizer.chat_settings = chat_settings_in(path.parent)
    return tokenizer


def _read(path: Path) -> bytes:
    with explained("read", path), open_regular(path) as file:
        return file.read(_LARGEST_FILE)


def _was_trained_here(document: Any, model: dict[str, Any]) -> bool:
    """Return whether the file is just what we would write for its merges, and those are sound."""
    try:
        merges, tokens = model["merges"], model["vocab"]
        return (
            document == json.loads(byte_level.tokenizer_json(byte_level.BYTE_ALPHABET, merges))
            and all(part in tokens for merge in merges for part in merge.split(" "))
            and all(map(byte_level.is_spelled, tokens))
        )
    except (KeyError, TypeError, AttributeError):
        return False


def chat_settings_in(folder: Path) -> dict[str, str] | None:
    """Returns the folder's chat template, with the special tokens that it may name."""
    configurations = _configurations(folder)
    template = configurations[0].get("chat_template") if configurations else None
    if (folder / CHAT_TEMPLATE_NAME).exists():  # the newer place, which wins
        template = _read(folder / CHAT_TEMPLATE_NAME).decode("utf-8", "replace")
    if isinstance(template, list):  # the other names are for tools and retrieval
        named = {str(each.get("name")): each for each in template if isinstance(each, dict)}
        template = named.get("default", {}).get("template")
    if not template or not isinstance(template, str):
        return None
    return {"chat_template": template, **_special_tokens(configurations)}


def _configurations(folder: Path) -> list[dict[str, Any]]:
    """Returns those of the folder's configuration files that can be read, the newer kind first."""
    configurations = []
    for path in (folder / CONFIG_NAME, folder / _OLDER_CONFIG_NAME):
        if path.exists():
            with suppress(ValueError, TypeError, RecursionError):
                configurations.append(dict(json.loads(_read(path))))
    return configurations


def _special_tokens(configurations: list[dict[str, Any]]) -> dict[str, str]:
    """Returns the special tokens by their names, such as `eos_token`."""
    tokens: dict[str, str] = {}
    for configuration in configurations:
        for key, value in configuration.items():
            token = value.get("content") if isinstance(value, dict) else value
            if str(key).endswith("_token") and token and isinstance(token, str):
                tokens.setdefault(key, token)
    return tokens
