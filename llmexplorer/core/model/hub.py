"""Find a model's files, and download them from the Hugging Face Hub when asked to."""

import logging
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from llmexplorer.core.base.errors import ExplorerError, cause_of
from llmexplorer.core.base.parallel.processes import in_process
from llmexplorer.core.base.units import format_size
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.model import configuration
from llmexplorer.core.model.configuration import CONFIG_NAME
from llmexplorer.core.tokenizers.downloads import STAGE
from llmexplorer.core.tokenizers.hugging_face.hub import FULL_NAMES, is_full_name

_FULL_NAMES = FULL_NAMES | {"gpt2": "openai-community/gpt2"}
_WITH_GPT2_TOKENIZER = {full for short, full in _FULL_NAMES.items() if "gpt2" in short}
_FILE_ENDINGS = (".pt", ".pth", ".safetensors", ".bin", ".ckpt")
_SECONDS_TO_ANSWER = 10


def hub_name(source: str | os.PathLike[str]) -> str | None:
    """Returns the "owner/model" that `source` stands for, or None for a file or a folder."""
    name = os.fspath(source)
    path = Path(os.path.expanduser(name))
    # The book's code leaves a folder "gpt2" of TensorFlow files, which must not hide the name.
    if name in _FULL_NAMES and not os.path.exists(path / CONFIG_NAME):
        return _FULL_NAMES[name]
    if name and os.path.exists(path):
        return None
    if is_full_name(name) and not name.endswith(_FILE_ENDINGS):
        return name
    raise ExplorerError(
        f"There is no model {name!r}: no such file or folder. Give gpt2, a Hugging Face name "
        f"such as distilbert/distilgpt2, a model's folder, or a .pth or .pt file."
    )


def local_path(source: str | os.PathLike[str]) -> Path | None:
    """Returns the model's file or folder, or None if it must be downloaded. Asks no network."""
    name = hub_name(source)
    if name is None:
        return Path(os.path.expanduser(source))
    from huggingface_hub import try_to_load_from_cache

    # Other programs cache a model under the name that they were given.
    for cached_name in [name, *(short for short, full in _FULL_NAMES.items() if full == name)]:
        config = try_to_load_from_cache(cached_name, CONFIG_NAME)
        if isinstance(config, str):
            files = configuration.weight_files(Path(config).parent)
            if files and all(file.exists() for file in files):
                return Path(config).parent
    return None


def is_cached(source: str | os.PathLike[str]) -> bool:
    return local_path(source) is not None


def download_size(source: str | os.PathLike[str]) -> int:
    """Returns the bytes that `download` would fetch: 0, at once, for a model that is here."""
    name = hub_name(source)
    return 0 if name is None or is_cached(source) else sum(_needed_files(name).values())


def download(source: str | os.PathLike[str]) -> Work[Path]:
    """Returns the model's file or folder, which is fetched unless it is here. Counts bytes."""
    if path := local_path(source):
        return path
    from huggingface_hub import constants

    name = str(hub_name(source))
    _require_network(name)
    blobs = Path(constants.HF_HUB_CACHE, "models--" + name.replace("/", "--"), "blobs")
    of_others = set(blobs.glob("*.incomplete"))
    # The client cannot be interrupted, but a process of its own can be ended.
    fetching = in_process(_fetch, name, constants.HF_HUB_CACHE)
    done = 0
    try:
        with closing(fetching):
            for progress in fetching:
                if not (total := progress.total):
                    yield Progress(f"Looking up {source}")
                    continue
                with suppress(OSError):  # it may just have been finished
                    drafts = set(blobs.glob("*.incomplete")) - of_others
                    done = max(done, progress.done + sum(d.stat().st_size for d in drafts))
                yield Progress(f"{STAGE} {source} ({format_size(total)})", min(done, total), total)
    finally:
        for draft in set(blobs.glob("*.incomplete")) - of_others:
            with suppress(OSError):
                draft.unlink()
    if path := local_path(source):
        return path
    raise ExplorerError(f"{name} changed on the Hub while it was downloaded. Try again.")


def has_gpt2_tokenizer(name: str | None) -> bool:
    return name in _WITH_GPT2_TOKENIZER


def _fetch(name: str, folder: str) -> Work[None]:
    from huggingface_hub import constants, hf_hub_download
    from huggingface_hub.utils.logging import set_verbosity
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    set_verbosity(logging.ERROR)
    constants.HF_HUB_DISABLE_XET = True  # a plain download grows its file, which shows progress
    sizes, done = _needed_files(name), 0
    for file_name, size in sizes.items():
        yield Progress(STAGE, done, sum(sizes.values()))
        with _failure_explained(name):
            path = hf_hub_download(name, file_name, cache_dir=folder)
        if file_name == CONFIG_NAME:
            configuration.require_usable(configuration.read_json(Path(path)), name)
        done += size
    yield Progress(STAGE, done, done)


def _needed_files(name: str) -> dict[str, int]:
    """Returns their sizes, the weights last: a model that has those is whole."""
    import huggingface_hub as client

    @cache
    def size_of(file_name: str) -> int | None:
        url = client.hf_hub_url(name, file_name)
        try:
            return client.get_hf_file_metadata(url, timeout=_SECONDS_TO_ANSWER).size or 0
        except Exception as error:
            if file_name == CONFIG_NAME or _status_of(error) != 404:
                raise
            return None

    def has(file_name: str) -> bool:
        return size_of(file_name) is not None

    def read_index(file_name: str) -> dict[str, Any]:
        with TemporaryDirectory() as folder:  # asking for the size leaves the cache as it is
            path = client.hf_hub_download(name, file_name, cache_dir=folder)
            return configuration.read_json(Path(path))

    _require_network(name)
    with _failure_explained(name):
        names = [CONFIG_NAME]
        size_of(CONFIG_NAME)
        if not has_gpt2_tokenizer(name):
            pair = ["tokenizer.json", "tokenizer_config.json"]
            names += filter(has, pair if has(pair[0]) else ["merges.txt"])
        weights = configuration.weight_names(has, read_index)
        if not weights:
            raise ExplorerError(f"{name} has no weights for PyTorch. Choose another model.")
        return {file_name: size_of(file_name) or 0 for file_name in names + weights}


def _require_network(name: str) -> None:
    from huggingface_hub import constants

    if constants.HF_HUB_OFFLINE:
        raise ExplorerError(
            f"{name} is not in the Hugging Face cache, and HF_HUB_OFFLINE forbids a download over "
            f"the network. Unset it once, or choose a model's file or folder."
        )


def _status_of(error: BaseException | None) -> int | None:
    if error is None:
        return None
    response = getattr(error, "response", None)
    return _status_of(error.__cause__) if response is None else int(response.status_code)


@contextmanager
def _failure_explained(name: str) -> Iterator[None]:
    try:
        yield
    except ExplorerError:
        raise
    except Exception as error:  # the client's errors differ between its versions
        status = _status_of(error)
        if status in (401, 403, 404):
            cause = (
                "the Hugging Face Hub has no such model, and there is no such folder. Check the "
                "name, and set HF_TOKEN if the model is private or gated"
            )
        elif status:
            cause = f"the Hugging Face Hub answered {status}. Try again later"
        elif isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
            cause = cause_of(error)
        else:
            cause = (
                "the Hugging Face Hub cannot be reached. Check the network, or choose a model's "
                "file or folder"
            )
        raise ExplorerError(f"Cannot download {name}: {cause}.") from error
