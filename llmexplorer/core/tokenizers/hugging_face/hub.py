"""Load a `tokenizer.json` and its configuration: from the Hugging Face Hub, or from a folder."""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from llmexplorer.core.base.disk.files import open_regular
from llmexplorer.core.base.disk.folders import cache_folder
from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.base.work import Work
from llmexplorer.core.tokenizers import byte_level, downloads
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.hugging_face.engine import require_extra
from llmexplorer.core.tokenizers.hugging_face.tokenizer import HuggingFaceTokenizer, end_named_in
from llmexplorer.core.tokenizers.ranked import from_merges

_SECONDS_FOR_A_CACHED_MODEL = 5.0  # it loads without the network too, and must not wait long
_OWNER_AND_MODEL = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)

# The Hub's first models had no owner, and still go by their short names. No more are added, so a
# list tells them from a mistyped name or a missing file without asking the network.
_FIRST_MODELS = {
    "albert": """albert-base-v1 albert-large-v1 albert-xlarge-v1 albert-xxlarge-v1
        albert-base-v2 albert-large-v2 albert-xlarge-v2 albert-xxlarge-v2""",
    "almanach": "camembert-base",
    "distilbert": """distilgpt2 distilroberta-base distilbert-base-cased distilbert-base-uncased
        distilbert-base-german-cased distilbert-base-multilingual-cased
        distilbert-base-cased-distilled-squad distilbert-base-uncased-distilled-squad
        distilbert-base-uncased-finetuned-sst-2-english""",
    "FacebookAI": """roberta-base roberta-large roberta-large-mnli
        xlm-roberta-base xlm-roberta-large""",
    "google-bert": """bert-base-cased bert-base-uncased bert-large-cased bert-large-uncased
        bert-base-chinese bert-base-german-cased
        bert-base-multilingual-cased bert-base-multilingual-uncased
        bert-large-cased-whole-word-masking bert-large-uncased-whole-word-masking
        bert-large-cased-whole-word-masking-finetuned-squad
        bert-large-uncased-whole-word-masking-finetuned-squad""",
    "google-t5": "t5-small t5-base t5-large t5-3b t5-11b",
    "openai-community": "gpt2-medium gpt2-large gpt2-xl openai-gpt",
    "xlnet": "xlnet-base-cased xlnet-large-cased",
}
FULL_NAMES = {
    model: f"{owner}/{model}" for owner, models in _FIRST_MODELS.items() for model in models.split()
}
FILE_NAME = "tokenizer.json"
CONFIG_NAME = "tokenizer_config.json"
CHAT_TEMPLATE_NAME = "chat_template.jinja"
TOOL_TEMPLATE_NAME = "additional_chat_templates/tool_use.jinja"
TOKEN_MAP_NAME = "special_tokens_map.json"
_LARGEST_FILE = 200_000_000


def is_full_name(name: str) -> bool:
    """Return whether `name` reads as "owner/model" rather than as a path."""
    is_like_a_path = name.endswith(".json") or "--" in name or ".." in name
    return bool(_OWNER_AND_MODEL.fullmatch(name)) and not is_like_a_path


def load_from_hub(name: str) -> Work[Tokenizer]:
    """Load "owner/model". After the first time, no network is needed."""
    require_extra()
    from huggingface_hub import constants

    path = _cached_file(name, with_config=True)
    if path is None and constants.HF_HUB_OFFLINE:
        path = _cached_file_without_config(name)
    if path is None:
        way_out = (
            f"Check the name, and set HF_TOKEN if the model is private or gated. Or save "
            f"{FILE_NAME} and {CONFIG_NAME} from huggingface.co/{name} in a folder, and give "
            f"that as the tokenizer."
        )
        path = yield from downloads.download(name, lambda: _fetch(name), way_out)
    if not constants.HF_HUB_OFFLINE and next(_unknown_files(name, path.parent), None):
        yield from _add_optional_files(name, path.parent)
    return load_file(path, name, name)


def _unknown_files(name: str, snapshot: Path) -> Iterator[str]:
    """Yields the files that would count, and that the cache neither has nor knows to be absent."""
    from huggingface_hub import try_to_load_from_cache

    if name in FULL_NAMES.values():  # these have no chat template, and no map that disagrees
        return
    for file_name in _optional_files(snapshot):
        is_cached = try_to_load_from_cache(name, file_name, revision=snapshot.name) is not None
        if not is_cached and not _note_of_absence(snapshot, file_name).exists():
            yield file_name


def _optional_files(snapshot: Path) -> Iterator[str]:
    """Whether one counts may depend on the one before it, so fetch each before taking the next."""
    if not chat_settings_in(snapshot):
        yield CHAT_TEMPLATE_NAME
    if (snapshot / CHAT_TEMPLATE_NAME).exists():
        yield TOOL_TEMPLATE_NAME
    if heeds_token_map(snapshot):
        yield TOKEN_MAP_NAME


def _note_of_absence(snapshot: Path, file_name: str) -> Path:
    return cache_folder() / "tokenizers" / "absent" / snapshot.name / file_name


def _add_optional_files(name: str, snapshot: Path) -> Work[None]:
    """Completes a model that was cached without them. It is of use without them, too."""
    first = next(_unknown_files(name, snapshot))
    try:
        yield from downloads.download(
            f"the {'special tokens' if first == TOKEN_MAP_NAME else 'chat template'} of {name}",
            lambda: _fetch_optional_files(name, snapshot),
            "If the model has that file, it is not used until it can be fetched.",
            _SECONDS_FOR_A_CACHED_MODEL,
        )
    except ExplorerError as error:
        logging.getLogger("llmexplorer").warning("%s", error)


def _fetch_optional_files(name: str, snapshot: Path) -> None:
    from huggingface_hub import hf_hub_download

    commit = snapshot.name  # asking for a newer one would leave the cached tokenizer behind
    for file_name in _unknown_files(name, snapshot):
        try:
            hf_hub_download(name, file_name, revision=commit)
        except Exception as error:
            response = getattr(error, "response", getattr(error.__cause__, "response", None))
            if response is None or response.status_code != 404:
                raise
            # The client notes this itself for the Hub, but not for a mirror's plain "not found".
            note = _note_of_absence(snapshot, file_name)
            with suppress(OSError):
                note.parent.mkdir(parents=True, exist_ok=True)
                note.touch()


def _cached_file(name: str, with_config: bool) -> Path | None:
    """Return the model's `tokenizer.json` in the Hub's cache, if it is there.

    `with_config` also asks that its configuration be cached, or be known not to exist.
    """
    from huggingface_hub import try_to_load_from_cache

    names = [name]
    short_name = name.partition("/")[2]
    if FULL_NAMES.get(short_name) == name:  # other programs cache it under the name they were given
        names.append(short_name)
    for cached_name in names:
        path = try_to_load_from_cache(cached_name, FILE_NAME)
        knows_config = try_to_load_from_cache(cached_name, CONFIG_NAME) is not None
        if isinstance(path, str) and (knows_config or not with_config):
            return Path(path)
    return None


def _cached_file_without_config(name: str) -> Path:
    """Return what must do offline: `tokenizers` itself caches only the `tokenizer.json`."""
    path = _cached_file(name, with_config=False)
    if path is None:
        raise ExplorerError(
            f"{name} is not in the Hugging Face cache, and HF_HUB_OFFLINE forbids a download. "
            f"Unset it once, or give a {FILE_NAME} as the tokenizer."
        )
    logging.getLogger("llmexplorer").warning(
        "The %s of %s is not cached, so its end-of-text token is chosen by name and may not be "
        "the model's. Unset HF_HUB_OFFLINE once to fetch it.",
        CONFIG_NAME,
        name,
    )
    return path


def _fetch(name: str) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, GatedRepoError, LocalEntryNotFoundError

    try:
        try:
            hf_hub_download(name, CONFIG_NAME)
        except LocalEntryNotFoundError:  # the Hub did not answer, so the model may well have one
            raise
        except EntryNotFoundError:
            pass
        path = Path(hf_hub_download(name, FILE_NAME))
    except GatedRepoError as error:
        raise downloads.DownloadError(
            "it is gated. Accept its terms on the Hub, and put your access token in HF_TOKEN"
        ) from error
    with suppress(Exception):  # `load_from_hub` tries again and warns
        _fetch_optional_files(name, path.parent)
    return path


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
        return from_merges(
            name, byte_level.BYTE_ALPHABET, byte_level.lines_of(model["merges"]), source
        )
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
        ours = byte_level.tokenizer_json(byte_level.BYTE_ALPHABET, byte_level.lines_of(merges))
        return (
            document == json.loads(ours)
            and all(part in tokens for merge in merges for part in merge.split(" "))
            and all(map(byte_level.is_spelled, tokens))
        )
    except (KeyError, TypeError, AttributeError, ValueError):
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
