"""A Hugging Face model's folder: what its small files say, before any weight is read."""

import json
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from llmexplorer.core.base.disk.files import open_regular
from llmexplorer.core.base.errors import ExplorerError, explained, missing_extra
from llmexplorer.core.base.resources import resource

CONFIG_NAME = "config.json"
WEIGHT_NAMES = (  # the first that a model has is used
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
GPT2_VOCABULARIES = (50_257, 50_304)  # nanoGPT rounds it up to a multiple of 64


def read_json(path: Path) -> dict[str, Any]:
    with explained("read", path), open_regular(path) as file:
        return parse_json(file.read(), str(path))


def parse_json(data: bytes, name: str) -> dict[str, Any]:
    try:
        return dict(json.loads(data))
    except (ValueError, TypeError, RecursionError):
        raise damaged(name, "it is no JSON object") from None


def damaged(name: object, cause: str) -> ExplorerError:
    return ExplorerError(f"{name} is damaged: {cause}. Save or download it again.")


def not_causal(name: str, what: str) -> ExplorerError:
    return ExplorerError(
        f"{name} is {what}, so it does not predict the next token. Choose a causal language "
        f"model, such as gpt2."
    )


def weight_names(has: Callable[[str], bool], read: Callable[[str], dict[str, Any]]) -> list[str]:
    """Returns the files that hold the weights, after their index if they have one."""
    first = next(filter(has, WEIGHT_NAMES), None)
    if first is None or not first.endswith(".json"):
        return [first] if first else []
    shards = read(first).get("weight_map")
    names = sorted(set(map(str, shards.values()))) if isinstance(shards, dict) else []
    if not names or any(Path(name).name != name for name in names):
        raise damaged(first, "it does not list files beside it")
    return [first, *names]


def weight_files(folder: Path) -> list[Path]:
    names = weight_names(lambda n: (folder / n).exists(), lambda n: read_json(folder / n))
    return [folder / name for name in names if not name.endswith(".json")]


def is_plain_gpt2(config: dict[str, Any]) -> bool:
    """Returns whether our own GPT computes just what this configuration describes."""
    usual = {
        "activation_function": "gelu_new",
        "layer_norm_epsilon": 1e-5,
        "n_inner": None,
        "scale_attn_weights": True,
        "scale_attn_by_inverse_layer_idx": False,
        "add_cross_attention": False,
    }
    is_usual = all(config.get(key, value) == value for key, value in usual.items())
    return config.get("model_type") == "gpt2" and is_usual


def require_usable(config: dict[str, Any], name: str) -> None:
    """Refuses what the configuration alone rules out, which may save a long download."""
    kind = str(config.get("architectures") or "").strip("[]'")
    if "Classification" in kind:
        raise not_causal(name, f"a classifier ({kind})")
    is_for_text = any(mark in kind for mark in ("CausalLM", "LMHead", "ConditionalGeneration"))
    is_bare = not kind or (kind.endswith("Model") and "bert" not in kind.lower())
    if config.get("is_encoder_decoder") or not (is_for_text or is_bare):
        raise not_causal(name, f"a {kind or config.get('model_type')}")
    if not is_plain_gpt2(config) and find_spec("transformers") is None:
        raise missing_extra("models", f"{name} is no GPT-2, and so")


def own_tokenizer(folder: Path, source: str, vocab_size: int) -> str | None:
    """Returns "gpt2" where that is what the folder holds, since it needs no extra."""
    if (folder / "tokenizer.json").exists():
        model = read_json(folder / "tokenizer.json").get("model")
        listed = model.get("merges", []) if isinstance(model, dict) else []
        merges = [merge if isinstance(merge, str) else " ".join(merge) for merge in listed]
    elif (folder / "merges.txt").exists():
        merges = (folder / "merges.txt").read_text("utf-8", "replace").splitlines()[1:]
    else:
        return usual_tokenizer(vocab_size)
    of_gpt2 = resource("gpt2/merges.txt").read_text(encoding="utf-8").splitlines()[1:]
    return "gpt2" if vocab_size in GPT2_VOCABULARIES and merges == of_gpt2 else source


def usual_tokenizer(vocab_size: int) -> str | None:
    return "gpt2" if vocab_size in GPT2_VOCABULARIES else None
