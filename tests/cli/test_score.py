"""`score` and the column `loss`, against transformers on one document or span at a time."""

import json
import math
import shlex

import pytest
import torch
import transformers
from safetensors.torch import save_file

from llmexplorer import export_corpus, load_batches, open_corpus
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import finish
from llmexplorer.core.model import hub, losses
from llmexplorer.core.scoring import cost
from tests.support import gpt2_ids, reference_gpt2

END = 50256
TEXTS = [f"Café {at}" + " and more" * (at * 5 % 7) for at in range(9)]


def tiny_model(folder, seed=0, vocab_size=END + 1):
    torch.manual_seed(seed)
    shape = {"n_positions": 16, "n_embd": 8, "n_layer": 1, "n_head": 2, "initializer_range": 0.5}
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(vocab_size=vocab_size, **shape))
    model.config.save_pretrained(folder)  # the model's own method leaves a thread behind
    weights = {key: each.clone() for key, each in model.state_dict().items()}
    save_file(weights, f"{folder}/model.safetensors")
    return model.eval()


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    records = {
        "notes": [{"text": text} for text in TEXTS],
        "pairs": [{"prompt": "Why?", "completion": text} for text in TEXTS],
    }
    for name, rows in records.items():
        (tmp_path / f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return tiny_model(tmp_path / "tiny")


@torch.no_grad()
def plain_losses(model, inputs, targets):
    logits = model(torch.tensor([inputs])).logits[0].double()
    return torch.nn.functional.cross_entropy(logits, torch.tensor(targets), reduction="none")


def scored_targets(model, batch):
    """Returns the loss, ID and position of each target that counts."""
    found = []
    for inputs, targets, positions in zip(*(each.tolist() for each in batch), strict=True):
        starts = [at for at, position in enumerate(positions) if position == 0]
        for start, stop in zip(starts, [*starts[1:], len(inputs)], strict=True):
            own = targets[start:stop]
            each = plain_losses(model, inputs[start:stop], own).tolist()
            found += [(each[at], own[at], at) for at in range(len(own)) if own[at] != -100]
    return found


def mean(targets):
    return sum(loss for loss, *_ in targets) / len(targets) if targets else None


def document_loss(model, ids, max_length):
    ids = [*ids, END][: max_length + 1]
    return pytest.approx(plain_losses(model, ids[:-1], ids[1:]).mean().item(), abs=1e-4)


@pytest.mark.parametrize(
    ("flags", "split"),
    [
        ("notes.jsonl --stride 7 --drop-if 'tokens < 4'", "train"),
        ("notes.jsonl --method document --trim --bos --validation 0.5", "validation"),
        ("pairs.jsonl --method pack --loss answers --keep-last", "train"),
        ("notes.jsonl --stride 5 --batches 1:3", "train"),
    ],
)
def test_a_score_is_that_of_the_exported_batches(cli_json, model, flags, split):
    flags = [*shlex.split(flags), "--max-length", 12, "--batch-size", 2]
    cli_json("export", *flags, "-o", "out.pt")
    batches = [
        scored_targets(model, batch) for batch in load_batches("out.pt", split, with_positions=True)
    ]
    every = [target for batch in batches for target in batch]
    of_text = [(loss, token) for loss, token, _ in every if token != END]
    size = len(reference_gpt2().decode_bytes([token for _, token in of_text]))
    expected = {
        "loss": mean(every),
        "perplexity": math.exp(mean(every)),
        "bits_per_byte": mean(of_text) * len(of_text) / math.log(2) / size,
        "targets": len(every),
        "batch_losses": list(map(mean, batches)),
        "loss_by_position": [mean([each for each in every if each[2] == at]) for at in range(12)],
    }
    for source in (flags, ["out.pt"]):
        found = cli_json("score", *source, "--model", "tiny", "--split", split)
        assert found == {key: pytest.approx(value, rel=1e-4) for key, value in expected.items()}


@pytest.mark.parametrize("bos", [[], [END]])
def test_the_column_is_each_documents_own_loss(cli_json, model, bos):
    flags = ["--model", "tiny", "--max-length", 8, "--show", "loss", "--sort", "loss"]
    rows = cli_json("documents", "notes.jsonl", *flags, *["--bos"] * len(bos))["documents"]
    found = [row["shown"]["loss"] for row in rows]
    assert found == [document_loss(model, bos + gpt2_ids(TEXTS[row["index"]]), 8) for row in rows]
    assert found == sorted(found)


def test_the_column_counts_only_answers_if_the_loss_does(cli_json, model):
    flags = ["pairs.jsonl", "--model", "tiny", "--max-length", 16, "--loss", "answers"]
    rows = cli_json("documents", *flags, "--show", "loss")["documents"]
    alone = ["--method", "document", "--truncate", "--batch-size", 1, "--no-shuffle"]
    expected = cli_json("score", *flags, *alone)["batch_losses"]
    assert [row["shown"]["loss"] for row in rows] == pytest.approx(expected, abs=1e-4)


def test_losses_are_cached_by_model_and_max_length(cli_json, model, monkeypatch):
    def first_loss(max_length):
        flags = ["--model", "tiny", "--max-length", max_length, "--show", "loss"]
        return cli_json("documents", "notes.jsonl", *flags)["documents"][1]["shown"]["loss"]

    for max_length in (3, 8):
        assert first_loss(max_length) == document_loss(model, gpt2_ids(TEXTS[1]), max_length)
    with monkeypatch.context() as patch:
        patch.delattr(losses, "token_losses")
        assert first_loss(3) == document_loss(model, gpt2_ids(TEXTS[1]), 3)
    retrained = tiny_model("tiny", seed=1)
    assert first_loss(3) == document_loss(retrained, gpt2_ids(TEXTS[1]), 3)


def test_a_rule_on_loss_in_a_workspace_and_in_python(cli_json, model, tmp_path, monkeypatch):
    values = [document_loss(model, gpt2_ids(text), 8).expected for text in TEXTS]
    limit = sum(sorted(values)[3:5]) / 2
    kept = [text for text, value in zip(TEXTS, values, strict=True) if value < limit]
    expected = [token for text in kept for token in [*gpt2_ids(text), END]]
    rule = f"loss > {limit}"
    flags = ["--model", "tiny", "--drop-if", rule, "--max-length", 8, "--batch-size", 1]
    assert cli_json("info", "notes.jsonl", *flags, "--save-workspace", "w.llmx")["steps"]
    keywords = {"model": tmp_path / "tiny", "drop_if": rule, "max_length": 8, "format": "nanogpt"}
    export_corpus(open_corpus("notes.jsonl"), "python", **keywords)
    assert str(tmp_path) not in (tmp_path / "python" / "manifest.json").read_text()
    monkeypatch.chdir(tmp_path.parent)
    cli_json("export", tmp_path / "w.llmx", "-o", tmp_path / "saved", "--format", "nanogpt")
    for name in ("python", "saved"):
        assert open_corpus(tmp_path / name).tokens.tolist() == expected
    assert cli_json("score", tmp_path / "w.llmx")["targets"]


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("score notes.jsonl", 2, "with --model"),
        ("documents notes.jsonl --show loss", 2, "with --model"),
        ("score notes.jsonl --model tiny --max-length 17", 1, "Try --max-length 16."),
        ("info notes.jsonl --model tiny --drop-if loss>3", 1, "Try --max-length 16."),
        ("score notes.jsonl --model tiny --max-length 4 --stride 4 --split validation", 1, "0.1."),
        ("score notes.jsonl --model tiny --max-length 4 --stride 4 --batches 90:", 1, "no batch"),
    ],
)
def test_refusals_name_the_way_out(cli, model, command, status, words):
    outcome = cli(*command.split())
    assert (outcome.status, outcome.out) == (status, "")
    assert words in outcome.err


def test_a_models_own_tokenizer_is_used_and_another_refused(cli, cli_json, model):
    cli_json("train", "notes.jsonl", "--vocab-size", 260, "-o", "tokenizer.json")
    tiny_model("own", vocab_size=260)
    cli_json("train", "notes.jsonl", "--vocab-size", 260, "-o", "own/tokenizer.json")
    flags = ["score", "notes.jsonl", "--max-length", 8, "--stride", 8, "--model"]
    assert cli_json(*flags, "own") == cli_json(*flags, "own", "--tokenizer", "tokenizer.json")
    assert "Try --tokenizer gpt2." in cli(*flags, "tiny", "--tokenizer", "tokenizer.json").err
    assert "another tokenizer than gpt2" in cli(*flags, "own", "--tokenizer", "gpt2").err


def test_only_a_long_job_says_its_cost(cli, model, monkeypatch):
    flags = ["notes.jsonl", "--model", "tiny", "--max-length", 8, "--stride", 8]
    assert cost.ANNOUNCED not in cli("score", *flags).err
    monkeypatch.setattr(cost, "_OPERATIONS_OF_A_CORE", 1e4)
    for command in (["score"], ["documents", "--show", "loss"]):
        assert cli(*command, *flags, "--device", "cpu").err.count("This will take about") == 1


def test_distilgpt2(cli_json, write):
    name, text = "distilbert/distilgpt2", "The cat sat on the mat, and then it went to sleep."
    try:
        finish(hub.download(name))
    except ExplorerError:
        pytest.skip("needs the Hugging Face Hub")
    flags = ["--model", name, "--max-length", 12, "--batch-size", 1]
    found = cli_json("score", write(text, "cat.txt"), *flags)
    reference = transformers.GPT2LMHeadModel.from_pretrained(hub.local_path(name))
    assert found["loss"] == document_loss(reference, gpt2_ids(text), 12)
