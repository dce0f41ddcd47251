"""Every kind of model against transformers, which gets the same weights under its own names."""

import json
import os
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers

from llmexplorer import ExplorerError
from llmexplorer.core.model import losses
from llmexplorer.core.model.checkpoints import save_trial_model
from llmexplorer.core.model.facts import OTHER
from llmexplorer.core.model.gpt import GPT, GPTConfig
from llmexplorer.core.model.loading import load_model
from llmexplorer.core.model.losses import expectations, token_losses

IDS = np.random.default_rng(0).integers(50, size=(3, 9))
INPUTS, TARGETS = IDS[:, :-1], IDS[:, 1:].copy()
TARGETS[0, :2] = TARGETS[1] = TARGETS[2, 7] = -100
PACKED = np.array([[0, 1, 2, 0, 1, 2, 3, 4], [*range(8)], [0, 0, 1, 2, 3, 0, 1, 0]])
SMALL = {"vocab_size": 50, "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
SMALL |= {"intermediate_size": 32, "max_position_embeddings": 8}


def shaken(model, zeroed=None):
    """Fresh norms and biases are all ones and zeros, which would hide a mix-up."""
    torch.manual_seed(0)
    for key, weights in model.named_parameters():
        weights.data.normal_(std=0 if zeroed and key.endswith(zeroed) else 0.3)
    return model.eval()


def gpt2(zeroed=None, **changes):
    shape = {"vocab_size": 50, "n_positions": 8, "n_embd": 128, "n_layer": 2, "n_head": 2}
    config = transformers.GPT2Config(**shape | changes, bos_token_id=0, eos_token_id=0)
    return shaken(transformers.GPT2LMHeadModel(config), zeroed)


def as_book(model, qkv_bias=True):
    body = model.transformer
    weights = {"tok_emb.weight": body.wte.weight, "pos_emb.weight": body.wpe.weight}
    weights["out_head.weight"] = model.lm_head.weight
    norms = {"final_norm": body.ln_f}
    for number, block in enumerate(body.h):
        at = f"trf_blocks.{number}"
        norms |= {f"{at}.norm1": block.ln_1, f"{at}.norm2": block.ln_2}
        weights[f"{at}.att.mask"] = torch.ones(8, 8).triu(1)
        for index, part in enumerate(["query", "key", "value"]):
            weights[f"{at}.att.W_{part}.weight"] = block.attn.c_attn.weight.T.chunk(3)[index]
            if qkv_bias:
                weights[f"{at}.att.W_{part}.bias"] = block.attn.c_attn.bias.chunk(3)[index]
        layers = {"att.out_proj": block.attn.c_proj, "ff.layers.0": block.mlp.c_fc}
        for name, layer in (layers | {"ff.layers.2": block.mlp.c_proj}).items():
            weights |= {f"{at}.{name}.weight": layer.weight.T, f"{at}.{name}.bias": layer.bias}
    for name, norm in norms.items():
        weights |= {f"{name}.scale": norm.weight, f"{name}.shift": norm.bias}
    return {key: value.detach().clone() for key, value in weights.items()}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        if isinstance(content, transformers.PreTrainedModel):
            content.save_pretrained(tmp_path / "folder", max_shard_size="500kB")
            return tmp_path / "folder"
        torch.save(content, tmp_path / "model.pth")
        return tmp_path / "model.pth"

    return save


@torch.no_grad()
def assert_agrees(model, reference):
    for positions in (None, PACKED):
        expected = np.full(INPUTS.shape, np.nan)
        for row, column in zip(*np.nonzero(TARGETS != -100), strict=True):
            start = 0 if positions is None else column - positions[row, column]
            logits = reference(torch.tensor(INPUTS[None, row, start : column + 1])).logits
            expected[row, column] = -logits[0, -1].log_softmax(0)[TARGETS[row, column]]
        found = token_losses(model, INPUTS, TARGETS, positions)
        np.testing.assert_allclose(found, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("changes", [{}, {"tie_word_embeddings": False}, {"n_inner": 24}])
def test_gpt2(saved, changes, monkeypatch):
    monkeypatch.setattr(losses, "_LOGITS_AT_ONCE", 200)
    monkeypatch.setattr(losses, "_TOKENS_AT_ONCE", 8)
    reference = gpt2(**changes)
    model = load_model(saved(reference))
    assert_agrees(model, reference)
    assert model.facts.parameters == reference.num_parameters()
    assert torch.equal(model.position_table.cpu(), reference.transformer.wpe.weight)


@pytest.mark.parametrize(("qkv_bias", "heads"), [(True, None), (False, 4)])
def test_the_books_checkpoint(saved, qkv_bias, heads):
    zeroed = None if qkv_bias else "c_attn.bias"
    reference = gpt2(zeroed, tie_word_embeddings=False, n_head=heads or 2)
    weights = as_book(reference, qkv_bias)
    path = saved(weights if qkv_bias else {"model_state_dict": weights, "optimizer_state_dict": {}})
    model = load_model(path, heads)
    path.write_bytes(bytes(path.stat().st_size))  # training goes on, and writes the file again
    assert model.facts.takes_heads
    assert_agrees(model, reference)


@pytest.mark.parametrize("zeroed", [None, "bias"])
def test_nanogpts_checkpoint(saved, zeroed):
    reference = gpt2(zeroed, activation_function="gelu", n_head=4)
    weights = {
        f"_orig_mod.{key}": value.T if ".h." in key and value.ndim == 2 else value
        for key, value in reference.state_dict().items()
        if not (zeroed and key.endswith(zeroed))
    }
    path = saved({"model": weights, "model_args": {"n_head": 4}})
    assert_agrees(load_model(path), reference)
    with pytest.raises(ExplorerError, match="has 4 heads, not 2"):
        load_model(path, heads=2)


@pytest.mark.parametrize("kind", ["llama", "granite"])
def test_other_models_run_in_float32(saved, kind):
    config = transformers.AutoConfig.for_model(kind, **SMALL, logits_scaling=4.0)
    reference = shaken(transformers.AutoModelForCausalLM.from_config(config))
    for weights in reference.parameters():
        weights.data = weights.data.bfloat16()
    model = load_model(saved(reference))
    assert (model.head is None) == (kind == "granite")  # only that one scales its logits
    assert_agrees(model, reference.float())


def test_expectations(saved):
    reference = gpt2()
    model = load_model(saved(reference))
    found, masked = expectations(model, INPUTS, PACKED, [(0, 5), (1, 0)], TARGETS, count=3)
    probabilities = reference(torch.tensor(INPUTS[:1, 3:6])).logits[0, -1].softmax(0).detach()
    order = probabilities.argsort(descending=True).tolist()
    assert list(found.ids) == order[:3]
    assert found.probabilities == pytest.approx(probabilities[order[:3]].tolist(), abs=1e-4)
    assert found.target_rank == order.index(TARGETS[0, 5]) + 1
    loss = -probabilities[TARGETS[0, 5]].log().item()
    assert found.target_loss == pytest.approx(loss, abs=1e-4)
    assert masked.target_rank is None


def test_a_trials_model_has_one_entry_for_all_other_tokens(tmp_path):
    gpt = shaken(GPT(GPTConfig(vocab_size=3, context=4, width=8, layers=1, heads=2)))
    save_trial_model(tmp_path / "run.pt", gpt, np.array([40, 7]), 50, "gpt2", "Run 1")
    model = load_model(tmp_path / "run.pt")
    inputs, targets = np.array([[7, 9, 40]]), np.array([[9, 40, 7]])
    logits = gpt(torch.tensor([[1, 2, 0]]))[0].detach()
    expected = torch.nn.functional.cross_entropy(logits, torch.tensor([2, 0, 1]), reduction="none")
    np.testing.assert_allclose(token_losses(model, inputs, targets)[0], expected, atol=1e-5)
    assert set(expectations(model, inputs, None, [(0, 0)])[0].ids) == {40, 7, OTHER}
    assert torch.equal(model.token_table[7].cpu(), gpt.token_table[1])


@pytest.mark.parametrize(
    ("changes", "arguments", "message"),
    [
        ({"out_head.weight": torch.zeros(2, 128)}, {}, "classifier of 2 classes"),
        ({"final_norm.scale": torch.zeros(3)}, {}, "damaged"),
        ({"final_norm.scale": torch.full((128,), torch.nan)}, {}, "NaN"),
        ({"trf_blocks.0.att.W_key.weight": None}, {}, "damaged"),
        ({"trf_blocks.0.lora.A": torch.zeros(3)}, {}, "not a plain GPT"),
        ({"tok_emb.weight": None}, {}, "no checkpoint of"),
        ({}, {"heads": 3}, "must divide"),
        ({}, {"heads": 0}, "must divide"),
        ({}, {"device": "abacus"}, "no device 'abacus'"),
    ],
)
def test_bad_checkpoints_and_arguments(saved, changes, arguments, message):
    with pytest.raises(ExplorerError, match=message):
        load_model(saved(as_book(gpt2()) | changes), **arguments)


@pytest.mark.parametrize("kind", ["BertForMaskedLM", "BertForSequenceClassification", "BertModel"])
def test_bert_is_refused(saved, kind):
    folder = saved(getattr(transformers, kind)(transformers.BertConfig(**SMALL)))
    with pytest.raises(ExplorerError, match="does not predict the next token"):
        load_model(folder)


def test_a_model_that_reads_ahead_is_refused_whatever_it_is_called(saved):
    folder = saved(shaken(transformers.BertLMHeadModel(transformers.BertConfig(**SMALL))))
    with pytest.raises(ExplorerError, match="reads the tokens after"):
        load_model(folder)


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_file_that_is_cut_short(saved, share):
    folder, file = saved(gpt2()), saved(as_book(gpt2()))
    for source, path in [(file, file), (folder, min(folder.glob("*.safetensors")))]:
        os.truncate(path, int(path.stat().st_size * share))
        with pytest.raises(ExplorerError, match="damaged"):
            load_model(source)


def test_code_is_never_run(saved, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(ExplorerError, match="would run code"):
        load_model(saved({"model_state_dict": MakesAFolder()}))
    folder = saved(gpt2())
    (folder / "own.py").write_text(f"import os; os.mkdir({str(tmp_path / 'ran')!r})")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(ExplorerError, match="own code is never run"):
        load_model(folder)
    assert not (tmp_path / "ran").exists()


def test_batches_that_do_not_fit(saved):
    model = load_model(saved(as_book(gpt2())))
    with pytest.raises(ExplorerError, match=r"max_length is 9, but the context .* is 8"):
        token_losses(model, IDS, IDS)
    with pytest.raises(ExplorerError, match="tokenizer"):
        token_losses(model, INPUTS, INPUTS + 50)


def test_too_little_memory(saved, monkeypatch):
    path = saved(as_book(gpt2()))
    model = load_model(path)
    model.hidden = lambda *_: torch.empty(1 << 58)
    with pytest.raises(ExplorerError, match="too little memory"):
        token_losses(model, INPUTS, TARGETS)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=1000))
    with pytest.raises(ExplorerError, match=r"too little memory .* 1\.0 kB is free"):
        load_model(path)
