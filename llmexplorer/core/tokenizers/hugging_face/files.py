"""Load a `tokenizer.json`, with the configuration that lies beside it."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from llmexplorer.core.base.disk.files import open_regular
from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.tokenizers import byte_level
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.hugging_face.tokenizer import HuggingFaceTokenizer, end_named_in
from llmexplorer.core.tokenizers.ranked import from_merges

FILE_NAME = "tokenizer.json"
CONFIG_NAME = "tokenizer_config.json"
CHAT_TEMPLATE_NAME = "chat_template.jinja"
TOOL_TEMPLATE_NAME = "additional_chat_templates/tool_use.jinja"
TOKEN_MAP_NAME = "special_tokens_map.json"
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
        return HuggingFaceTokenizer(name, source, definition, {})
    tokenizer = HuggingFaceTokenizer(name, source, definition, _special_tokens(path.parent))
    tokenizer.other_ends = _other_ends(path.parent)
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
    """Returns the folder's chat templates, with the special tokens that they may name."""
    configured = _configuration(folder / CONFIG_NAME).get("chat_template")
    templates = {"default": configured}
    if isinstance(configured, list):
        listed = [each for each in configured if isinstance(each, dict)]
        templates = {str(each.get("name")): each.get("template") for each in listed}
    if (folder / CHAT_TEMPLATE_NAME).exists():  # the newer place, which replaces them all
        templates = {"default": _read(folder / CHAT_TEMPLATE_NAME).decode("utf-8", "replace")}
    if (folder / TOOL_TEMPLATE_NAME).exists():
        templates["tool_use"] = _read(folder / TOOL_TEMPLATE_NAME).decode("utf-8", "replace")
    settings = {
        key: template
        for name, key in [("default", "chat_template"), ("tool_use", "tool_use_template")]
        if (template := templates.get(name)) and isinstance(template, str)
    }
    return settings | _special_tokens(folder) if "chat_template" in settings else None


def heeds_token_map(folder: Path) -> bool:
    """Returns whether the older file wins over the configuration, as it does in transformers."""
    return "added_tokens_decoder" not in _configuration(folder / CONFIG_NAME)


def _special_tokens(folder: Path) -> dict[str, str]:
    """Returns the special tokens by their names, such as `eos_token`."""
    configuration = _configuration(folder / CONFIG_NAME)
    if heeds_token_map(folder):
        configuration |= _configuration(folder / TOKEN_MAP_NAME)
    return _tokens_in(configuration)


def _other_ends(folder: Path) -> list[str | None]:
    """Returns end-of-text by the configuration alone, and where the map only fills its gaps."""
    own, mapped = (
        _tokens_in(_configuration(folder / name)) for name in (CONFIG_NAME, TOKEN_MAP_NAME)
    )
    return [end_named_in(own), end_named_in(mapped | own)]


def _configuration(path: Path) -> dict[str, Any]:
    """Returns nothing for a file that is missing or damaged."""
    if path.exists():
        with suppress(ValueError, TypeError, RecursionError):
            return dict(json.loads(_read(path)))
    return {}


def _tokens_in(configuration: dict[str, Any]) -> dict[str, str]:
    tokens = {}
    for key, value in configuration.items():
        token = value.get("content") if isinstance(value, dict) else value
        if str(key).endswith("_token") and token and isinstance(token, str):
            tokens[key] = token
    return tokens
