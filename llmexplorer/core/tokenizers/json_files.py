"""Load a `tokenizer.json` from a file, a folder or the Hugging Face Hub."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.base.work import Work
from llmexplorer.core.tokenizers import byte_level, downloads
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.hf import HuggingFaceTokenizer, require_extra
from llmexplorer.core.tokenizers.ranked import from_merges

FILE_NAME = "tokenizer.json"
_CONFIG_NAMES = ("tokenizer_config.json", "special_tokens_map.json")
_LARGEST_FILE = 200_000_000


def load_file(path: Path, name: str, source: str) -> Tokenizer:
    try:
        with explained("read", path), path.open("rb") as file:
            data = file.read(_LARGEST_FILE)
        definition = data.decode(json.detect_encoding(data))
        document = json.loads(definition)
        model = dict(document["model"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ExplorerError(
            f"{path} is not a tokenizer.json. Choose one saved by Train BPE or by Hugging Face."
        ) from None
    if merges_and_alphabet := _as_trained_here(document, model):
        return from_merges(name, *merges_and_alphabet, source=source)
    # A configuration belongs to the file with the standard name, not to others beside it.
    end_of_text = _configured_end_of_text(path.parent) if path.name == FILE_NAME else None
    return HuggingFaceTokenizer(name, source, definition, end_of_text)


def _as_trained_here(document: Any, model: dict[str, Any]) -> tuple[list[str], list[str]] | None:
    """Our own files need no extra."""
    with suppress(KeyError, TypeError, AttributeError):
        alphabet, merges = byte_level.BYTE_ALPHABET, model["merges"]
        if document == json.loads(byte_level.tokenizer_json(alphabet, merges)):
            known = model["vocab"]
            if all(part in known for merge in merges for part in merge.split(" ")):
                return (alphabet, merges) if all(map(byte_level.is_spelled, known)) else None
    return None


def _configured_end_of_text(folder: Path) -> str | None:
    for key in ("eos_token", "sep_token"):
        for name in _CONFIG_NAMES:
            with suppress(OSError, ValueError, KeyError, TypeError):
                if token := json.loads((folder / name).read_bytes())[key]:
                    return token if isinstance(token, str) else str(token["content"])
    return None


def load_from_hub(name: str) -> Work[Tokenizer]:
    """Files are kept in the Hub's own cache, and after the first time no network is needed."""
    require_extra()
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    def fetch() -> str:
        with suppress(RemoteEntryNotFoundError):
            hf_hub_download(name, _CONFIG_NAMES[0])
        return str(hf_hub_download(name, FILE_NAME))

    path = try_to_load_from_cache(name, FILE_NAME)
    if not isinstance(path, str) or try_to_load_from_cache(name, _CONFIG_NAMES[0]) is None:
        way_out = (
            f"Check the name, or save {FILE_NAME} and {_CONFIG_NAMES[0]} from "
            f"huggingface.co/{name} in a folder, and give that as the tokenizer."
        )
        path = yield from downloads.download(name, fetch, way_out)
    return load_file(Path(path), name, name)
