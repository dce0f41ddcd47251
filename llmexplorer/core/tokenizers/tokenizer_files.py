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
    end_of_text = _configured_end_of_text(path.parent) if path.name == FILE_NAME else None
    return HuggingFaceTokenizer(name, source, definition, end_of_text)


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


def _configured_end_of_text(folder: Path) -> str | None:
    """Return the `eos_token`, else the `sep_token`, that the folder's configuration names."""
    paths = (folder / CONFIG_NAME, folder / _OLDER_CONFIG_NAME)
    configurations = [_read(path) for path in paths if path.exists()]
    for key in ("eos_token", "sep_token"):
        for configuration in configurations:
            with suppress(ValueError, KeyError, TypeError, RecursionError):
                token = json.loads(configuration)[key]
                if token:
                    return token if isinstance(token, str) else str(token["content"])
    return None
