"""Causal models that are no GPT-2, through transformers' own classes."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.model.configuration import (
    damaged,
    not_causal,
    own_tokenizer,
    weight_files,
)
from llmexplorer.core.model.devices import is_lack_of_memory, require_memory
from llmexplorer.core.model.facts import ModelFacts
from llmexplorer.core.model.language_model import LanguageModel

_WITHOUT_LIMIT = 1 << 20  # the context of a model that names none


def load_other(
    folder: Path, config: dict[str, Any], name: str, source: str, device: torch.device
) -> LanguageModel:
    network = _network(folder, config, name).to(device).requires_grad_(False).eval()
    table = network.get_input_embeddings().weight.detach()
    head = network.get_output_embeddings().weight.detach()

    def logits(inputs: Tensor) -> Tensor:
        result: Tensor = network(input_ids=inputs, use_cache=False).logits
        return result

    def vectors(inputs: Tensor) -> Tensor:
        result: Tensor = network.base_model(input_ids=inputs, use_cache=False)[0]
        return result

    probe = torch.tensor([[3, 4, 5, 6], [3, 4, 7, 8]], device=device) % len(table)
    scores, last = logits(probe), vectors(probe)
    if not scores.isfinite().all():
        raise damaged(name, "some weights are NaN or infinite")
    if not torch.allclose(scores[0, :2], scores[1, :2], rtol=1e-4, atol=1e-4):
        raise not_causal(name, "a model that also reads the tokens after each place")
    # Some models scale, cap or shift their logits. Those must work them out themselves.
    settings = network.config.get_text_config()
    is_plain = (
        not getattr(settings, "final_logit_softcapping", None)
        and last.shape[-1] == head.shape[1]
        and torch.equal(torch.nn.functional.linear(last, head), scores)
    )
    run = vectors if is_plain else logits

    def hidden(inputs: Tensor, position_ids: Tensor | None) -> Tensor:
        if position_ids is None:
            return run(inputs)
        rows = []  # each document alone, which keeps them apart in every architecture
        for row, positions in zip(inputs, position_ids, strict=True):
            starts = [place for place in (positions == 0).nonzero()[:, 0].tolist() if place]
            rows.append(torch.cat([run(part[None])[0] for part in row.tensor_split(starts)]))
        return torch.stack(rows)

    context = getattr(settings, "max_position_embeddings", getattr(settings, "max_seq_len", None))
    facts = ModelFacts(
        name=name,
        parameters=network.num_parameters(),
        layers=getattr(settings, "num_hidden_layers", 0),
        heads=getattr(settings, "num_attention_heads", 0),
        width=table.shape[1],
        context=context or _WITHOUT_LIMIT,
        vocab_size=min(len(table), scores.shape[-1]),
        device=str(table.device),
        tokenizer=own_tokenizer(folder, source, len(table)),
    )
    positions = getattr(network.base_model, "wpe", None)
    position_table = None if positions is None else positions.weight.detach()
    return LanguageModel(facts, hidden, head if is_plain else None, table, position_table)


def _network(folder: Path, config: dict[str, Any], name: str) -> Any:
    import transformers
    from transformers.utils import logging

    kind = str(config.get("model_type"))
    if kind not in transformers.CONFIG_MAPPING:
        raise ExplorerError(
            f"transformers does not know the kind of {name} ({kind}), and a model's own code is "
            f"never run. Upgrade transformers, or choose another model."
        )
    if transformers.CONFIG_MAPPING[kind] not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        raise not_causal(name, f"a model of the kind {kind}")
    if config.get("quantization_config"):  # loading those may fetch and run kernels
        raise ExplorerError(f"{name} is quantized. Choose the model with its full weights.")
    is_half = "16" in str(config.get("dtype") or config.get("torch_dtype"))
    stored = sum(file.stat().st_size for file in weight_files(folder))
    require_memory(2 * stored if is_half else stored, name)
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        loaded: Any = transformers.AutoModelForCausalLM.from_pretrained(
            folder,
            dtype=torch.float32,  # on a CPU, half precision is several times slower
            attn_implementation=None,  # a configuration could name a kernel to download
            trust_remote_code=False,
            weights_only=True,
            local_files_only=True,
            output_loading_info=True,
        )
    except Exception as error:  # a damaged file can raise nearly anything
        if is_lack_of_memory(error):
            raise
        cause = f"transformers cannot read it as plain weights ({type(error).__name__})"
        raise damaged(name, cause) from error
    network, report = loaded
    if report["missing_keys"]:  # transformers would make up random ones
        raise ExplorerError(
            f"{name} is no whole language model: it lacks {min(report['missing_keys'])}."
        )
    return network
