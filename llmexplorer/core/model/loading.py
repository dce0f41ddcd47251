"""From what the user named to a model that is ready to score. Nothing is downloaded here."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import torch

from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.model import checkpoints, configuration, hub
from llmexplorer.core.model.configuration import CONFIG_NAME, WEIGHT_NAMES
from llmexplorer.core.model.devices import choose_device, memory_explained
from llmexplorer.core.model.language_model import LanguageModel, from_gpt
from llmexplorer.core.model.other_models import load_other


def load_model(
    source: str | os.PathLike[str], heads: int | None = None, device: str | None = None
) -> LanguageModel:
    """Loads a checkpoint, a Hugging Face folder, or a name that `hub.download` has fetched."""
    chosen_device = choose_device(device)
    path, on_hub = hub.local_path(source), hub.hub_name(source)
    if path is None:
        raise ExplorerError(f"{source} has not been downloaded yet. Download it first.")
    if path.name in (CONFIG_NAME, *WEIGHT_NAMES) and (path.parent / CONFIG_NAME).exists():
        path = path.parent  # a dialog for files cannot choose the folder itself
    name = os.fspath(source) if on_hub else Path(os.path.abspath(path)).name
    with memory_explained(name):
        if path.is_dir():
            model = _load_folder(path, name, on_hub, chosen_device)
        else:
            model = _load_file(path, heads, chosen_device)
    if heads not in (None, model.facts.heads):
        raise SettingError(
            f"{name} has {model.facts.heads} heads, not {heads}. Leave the number out: only the "
            f"book's files need it."
        )
    return model


def _load_file(path: Path, heads: int | None, device: torch.device) -> LanguageModel:
    content, name = checkpoints.read_checkpoint(path), path.name
    with _misfit_explained(name):
        if checkpoints.TRIAL_KEY in content:
            gpt = checkpoints.from_trial(content, name).to(device)
            kept_ids, vocab_size = content["kept_ids"].clone(), content["vocab_size"]
            return from_gpt(gpt, content["name"], content["tokenizer"], kept_ids, vocab_size)
        if "model_args" in content:
            gpt = checkpoints.from_nanogpt(content, name)
        else:
            gpt = checkpoints.from_book(content.get("model_state_dict", content), name, heads)
    model = from_gpt(gpt.to(device), name, configuration.usual_tokenizer(gpt.config.vocab_size))
    model.facts = replace(model.facts, takes_heads="model_args" not in content)
    return model


def _load_folder(
    folder: Path, name: str, on_hub: str | None, device: torch.device
) -> LanguageModel:
    files = configuration.weight_files(folder)
    if not files or not (folder / CONFIG_NAME).exists():
        raise ExplorerError(
            f"{folder} holds no model: that takes {CONFIG_NAME} and {WEIGHT_NAMES[0]}. For the "
            f"book's or nanoGPT's checkpoint, choose the file itself."
        )
    config = configuration.read_json(folder / CONFIG_NAME)
    configuration.require_usable(config, name)
    source = on_hub or os.path.abspath(folder)
    if not configuration.is_plain_gpt2(config):
        return load_other(folder, config, name, source, device)
    stored: checkpoints.Weights = {}
    for file in files:
        stored |= checkpoints.read_checkpoint(file)
    with _misfit_explained(name):
        gpt = checkpoints.from_gpt2(stored, config, name)
    if hub.has_gpt2_tokenizer(on_hub):
        return from_gpt(gpt.to(device), name, "gpt2")
    tokenizer = configuration.own_tokenizer(folder, source, gpt.config.vocab_size)
    return from_gpt(gpt.to(device), name, tokenizer)


@contextmanager
def _misfit_explained(name: str) -> Iterator[None]:
    """A file may hold any values under the keys that we know."""
    try:
        with memory_explained(name):
            yield
    except ExplorerError:
        raise
    except KeyError as error:
        raise configuration.damaged(name, f"it lacks {error.args[0]}") from error
    except (AttributeError, IndexError, RuntimeError, TypeError, ValueError) as error:
        raise configuration.damaged(name, "its parts do not fit together") from error
