"""Weights in files, and how the names that others give them map to those of our GPT."""

import pickle
import re
import warnings
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor

from llmexplorer.core.base.disk.files import open_regular, replacing
from llmexplorer.core.base.errors import ExplorerError, SettingError, explained
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.model.configuration import damaged, not_causal
from llmexplorer.core.model.devices import is_lack_of_memory, require_memory
from llmexplorer.core.model.gpt import GPT, GPTConfig

Weights = dict[str, Tensor]
TRIAL_KEY = "llmexplorer_trial"

_BOOK_NAMES = {
    "tok_emb.weight": "token_table",
    "pos_emb.weight": "position_table",
    "out_head.weight": "own_head",
    "trf_blocks.": "blocks.",
    ".att.out_proj.": ".attention.out.",
    ".ff.layers.0.": ".widen.",
    ".ff.layers.2.": ".narrow.",
    ".scale": ".weight",
    ".shift": ".bias",
}
_GPT2_NAMES = {
    "wte.weight": "token_table",
    "wpe.weight": "position_table",
    "lm_head.weight": "own_head",
    "ln_f.": "final_norm.",
    ".ln_": ".norm",
    ".attn.c_attn.": ".attention.qkv.",
    ".attn.c_proj.": ".attention.out.",
    ".mlp.c_fc.": ".widen.",
    ".mlp.c_proj.": ".narrow.",
}
_WRAPPERS = re.compile(r"^(_orig_mod\.|module\.|transformer\.)+")  # from compiling, for example
_MASKS = (".att.mask", ".attn.bias", ".attn.masked_bias")  # stored, but not learned


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Reads tensors and plain values, and nothing that could run."""
    with explained("read", path), open_regular(path) as file:
        is_zip = zipfile.is_zipfile(file)
    try:
        if path.suffix == ".safetensors":
            return _read_safetensors(path)
        with warnings.catch_warnings(action="ignore"):
            # Mapped, so that an optimizer's state, twice the model's size, is never read.
            content = torch.load(path, map_location="cpu", weights_only=True, mmap=is_zip)
    except Exception as error:  # a damaged file can raise nearly anything
        if isinstance(error, ExplorerError) or is_lack_of_memory(error):
            raise
        named = re.search(r"GLOBAL (\S+)", str(error))
        if isinstance(error, pickle.UnpicklingError) and named:
            raise ExplorerError(
                f"{path} holds more than weights: loading it would run code ({named[1]}), which "
                f"is never done. Save it with torch.save(model.state_dict(), path)."
            ) from None
        raise damaged(path, "it is cut short, or is no checkpoint") from error
    if not isinstance(content, dict):
        raise unknown_kind(path.name)
    return content


def _read_safetensors(path: Path) -> Weights:
    require_memory(path.stat().st_size, path.name)
    with safe_open(path, "pt") as file:
        names = file.keys()
    weights = {}
    for name in names:
        with safe_open(path, "pt") as file:  # one by one, so that the file is not in memory too
            weights[name] = file.get_tensor(name).clone()
    return weights


def unknown_kind(name: str) -> ExplorerError:
    return ExplorerError(
        f"{name} is no checkpoint of the book's GPTModel or of nanoGPT. For a Hugging Face model, "
        f"choose the folder that has its config.json."
    )


def from_book(stored: dict[str, Any], name: str, heads: int | None) -> GPT:
    weights = _renamed(stored, _BOOK_NAMES)
    if not {"token_table", "position_table", "own_head"} <= weights.keys():
        raise unknown_kind(name)
    (vocab_size, width), scores = weights["token_table"].shape, len(weights["own_head"])
    if scores != vocab_size or "out_head.bias" in weights:
        raise not_causal(name, f"a classifier of {scores:,} classes, as in the book's chapter 6")
    for key in [key for key in weights if ".att.W_query." in key]:
        parts = [weights.pop(key.replace("query", part)) for part in ("query", "key", "value")]
        weights[key.replace(".att.W_query.", ".attention.qkv.")] = torch.cat(parts)
    if heads is None and width % 64:
        raise _ask_for_heads(
            f"{name} does not say how many heads it has, and its width of {width} is no multiple "
            f"of 64."
        )
    return _built(weights, name, width // 64 if heads is None else heads)


def from_nanogpt(content: dict[str, Any], name: str) -> GPT:
    weights = _renamed(content["model"], _GPT2_NAMES)
    if torch.equal(weights["own_head"], weights["token_table"]):
        del weights["own_head"]
    return _built(weights, name, content["model_args"]["n_head"], exact_gelu=True)


def from_gpt2(stored: dict[str, Any], config: dict[str, Any], name: str) -> GPT:
    weights = _renamed(stored, _GPT2_NAMES)
    if "score.weight" in weights or "classifier.weight" in weights:
        raise not_causal(name, "a classifier")
    head = weights.pop("own_head", weights["token_table"])
    if not torch.equal(head, weights["token_table"]):
        weights["own_head"] = head
    elif not config.get("tie_word_embeddings", True) and head is weights["token_table"]:
        raise damaged(name, "it lacks lm_head.weight")
    for key, matrix in weights.items():
        if key.startswith("blocks.") and matrix.ndim == 2:
            weights[key] = matrix.T  # GPT-2 stores (in, out), and nn.Linear (out, in)
    gpt = _built(weights, name, config.get("n_head", 12))
    if gpt.config.layers != config.get("n_layer", 12):
        raise damaged(name, "its weights and its config.json differ in the number of layers")
    return gpt


def from_trial(content: dict[str, Any], name: str) -> GPT:
    return _filled(GPTConfig(**content["config"]), content["weights"], name)


def save_trial_model(
    path: Path, gpt: GPT, kept_ids: Any, vocab_size: int, tokenizer: str | None, name: str
) -> None:
    """Writes a model whose entry i is the token `kept_ids[i]`, and whose last is all others."""
    content = {
        TRIAL_KEY: 1,
        "name": name,
        "config": asdict(gpt.config),
        "weights": {key: weights.cpu() for key, weights in gpt.state_dict().items()},
        "kept_ids": torch.tensor([int(each) for each in kept_ids], dtype=torch.int64),
        "vocab_size": int(vocab_size),
        "tokenizer": tokenizer,
    }
    with explained("write", path), replacing(path) as draft, draft.open("wb") as file:
        torch.save(content, file)


def _ask_for_heads(message: str) -> SettingError:
    fix = Fix("Give the n_heads that it was trained with", asks=("heads",))
    return SettingError(Problem(Kind.BAD_INPUT, message, fix))


def _renamed(stored: dict[str, Any], names: dict[str, str]) -> Weights:
    weights = {}
    for key, value in stored.items():
        if isinstance(value, Tensor) and not key.endswith(_MASKS):
            key = re.sub(r"^h\.", "blocks.", _WRAPPERS.sub("", key))
            for theirs, ours in names.items():
                key = key.replace(theirs, ours)
            weights[key] = value
    return weights


def _built(weights: Weights, name: str, heads: int, exact_gelu: bool = False) -> GPT:
    """The shapes tell all but the number of heads."""
    vocab_size, width = weights["token_table"].shape
    if heads < 1 or width % heads:
        raise _ask_for_heads(
            f"{name} cannot have {heads} heads: their number must divide its width of {width}."
        )
    config = GPTConfig(
        vocab_size=vocab_size,
        context=len(weights["position_table"]),
        width=width,
        layers=len({key.split(".")[1] for key in weights if key.startswith("blocks.")}),
        heads=heads,
        tied="own_head" not in weights,
        bias="final_norm.bias" in weights,
        qkv_bias="blocks.0.attention.qkv.bias" in weights,
        exact_gelu=exact_gelu,
    )
    return _filled(config, weights, name)


def _filled(config: GPTConfig, weights: Weights, name: str) -> GPT:
    with torch.device("meta"):  # shapes without numbers
        gpt = GPT(config)
    shapes = {key: value.shape for key, value in gpt.state_dict().items()}
    for key in sorted(shapes.keys() | weights.keys()):
        if key not in shapes:
            raise ExplorerError(f"{name} is not a plain GPT: it also has {key}.")
        if key not in weights or weights[key].shape != shapes[key]:
            raise damaged(name, f"{key} is missing or has the wrong shape")
    # What is still mapped is copied, since training may write the file again while we use it.
    to_copy = [
        key
        for key, value in weights.items()
        if value.dtype != torch.float32 or not value.untyped_storage().resizable()
    ]
    require_memory(4 * sum(weights[key].numel() for key in to_copy), name)
    for key in to_copy:
        weights[key] = weights[key].to(torch.float32, copy=True)
    if not all(value.sum().isfinite() for value in weights.values()):
        raise damaged(name, "some weights are NaN or infinite, as after training that diverged")
    gpt.load_state_dict(weights, assign=True)
    return gpt.requires_grad_(False).eval()
