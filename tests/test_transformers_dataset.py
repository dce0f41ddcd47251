"""A model of transformers gets from an export the loss of its spans, fed one by one."""

import json
import pickle
from itertools import pairwise, product

import pytest
import torch
from torch.nn.functional import cross_entropy
from transformers import (
    AutoModelForCausalLM,
    GPT2Config,
    LlamaConfig,
    Trainer,
    TrainingArguments,
    default_data_collator,
)

from llmexplorer import (
    ExplorerError,
    ExportDataset,
    export_corpus,
    open_corpus,
    transformers_dataset,
)
from tests.support import ROOT, python

LENGTH = 64  # also the models' whole context
VOCABULARY = 97
TASKS = [
    {"instruction": f"Count to {n}.", "input": "", "output": " ".join(map(str, range(n * n % 47)))}
    for n in range(1, 19)
]
STORED = [
    path
    for path in sorted((ROOT / "tests" / "formats").glob("v*/*"))
    if (path.suffix == ".pt" and ".val" not in path.name) or any(path.glob("train_*.pt"))
]


def tiny(kind, attention="sdpa", vocabulary=VOCABULARY, context=LENGTH):
    # Large weights, so that a token that sees another document changes the loss by much.
    common = {"vocab_size": vocabulary, "initializer_range": 0.5}
    common |= {"bos_token_id": 0, "eos_token_id": 0, "max_position_embeddings": context}
    common |= {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    if kind == "gpt2":
        config = GPT2Config(**common, resid_pdrop=0, embd_pdrop=0, attn_pdrop=0)
    else:
        config = LlamaConfig(**common, intermediate_size=16)
    torch.manual_seed(0)
    return AutoModelForCausalLM.from_config(config, attn_implementation=attention)


@pytest.fixture(scope="module")
def models():
    return [tiny(*each) for each in product(["gpt2", "llama"], ["eager", "sdpa"])]


def spans_of(path, split="train"):
    """Returns each span's inputs and targets. Padding counts as a span, and has no target."""
    spans = []
    for inputs, targets, positions in ExportDataset(path, split, with_positions=True):
        edges = [*(positions == 0).nonzero()[:, 0].tolist(), len(inputs)]
        spans += [(inputs[start:stop], targets[start:stop]) for start, stop in pairwise(edges)]
    return [(inputs, targets) for inputs, targets in spans if (targets != -100).any()]


def folded(ids, model):
    """Scoring a small vocabulary saves nearly all the time."""
    return torch.where(ids < 0, ids, ids % model.config.vocab_size)


@torch.no_grad()
def one_by_one(model, spans):
    logits = [model(folded(inputs, model)[None]).logits[0] for inputs, _ in spans]
    targets = folded(torch.cat([targets for _, targets in spans]), model)
    return pytest.approx(cross_entropy(torch.cat(logits), targets).item(), rel=1e-5)


@torch.no_grad()
def together(model, rows):
    batch = default_data_collator(rows)
    batch |= {name: folded(batch[name], model) for name in ("input_ids", "labels")}
    return model(**batch).loss.item()


@pytest.fixture
def export(write, tmp_path):
    source = write("".join(json.dumps(task) + "\n" for task in TASKS), "tasks.jsonl")

    def make(template="alpaca", tokenizer=None, **settings):
        corpus = open_corpus(source, tokenizer, template=template)
        export_corpus(corpus, tmp_path / "out", max_length=LENGTH, drop_last=False, **settings)
        return tmp_path / "out"

    return make


@pytest.mark.parametrize("name", ["batches", "tokens"])
@pytest.mark.parametrize(
    "settings",
    [
        {"stride": 50},
        {"stride": 64, "loss": "answers", "bos": True},
        {"method": "document", "stride": 20, "loss": "answers"},
        {"method": "document", "truncate": True, "trim": True, "bos": True},
        {"method": "pack", "loss": "answers", "shard_size": "6kB"},
        {"method": "pack", "bos": True, "template": "{output}"},
    ],
    ids=lambda settings: "-".join(settings),
)
def test_the_loss_is_that_of_the_spans(export, models, name, settings):
    out = export(format=name, **settings)
    dataset, spans = transformers_dataset(out), spans_of(out)
    is_packed = settings.get("method") == "pack"
    assert dataset[0]["attention_mask"].ndim == (3 if is_packed else 1)
    assert max(len(inputs) for inputs, _ in spans) == LENGTH or "template" in settings
    for model in models:
        assert together(model, list(dataset)) == one_by_one(model, spans)


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_stored_exports(path):
    dataset = transformers_dataset(path)
    model = tiny("gpt2", context=dataset.meta["max_length"])
    assert together(model, dataset[:]) == one_by_one(model, spans_of(path))


def test_the_inputs_are_the_documents_also_where_masked(export):
    out = export(method="document", truncate=True, loss="answers", shuffle=False)
    corpus = open_corpus(out.with_name("tasks.jsonl"), template="alpaca")
    for number, row in enumerate(transformers_dataset(out)):
        document = corpus.document(number)[: LENGTH + 1]
        ids, labels = row["input_ids"], row["labels"]
        assert ids[row["attention_mask"] == 1].tolist() == corpus.ids(document.start, document.stop)
        assert ((labels == ids) | (labels == -100)).all()
        assert labels[:20].tolist() == [-100] * 20


def test_a_loaders_batch_is_as_narrow_as_trim_allows(export):
    dataset = transformers_dataset(export(method="document", trim=True, shuffle=False))
    rows = dataset.__getitems__([0, 1])
    assert len(rows[0]["labels"]) == dataset[1]["attention_mask"].sum() < len(dataset[1]["labels"])


@pytest.mark.parametrize(
    ("kind", "workers", "settings"),
    [
        ("gpt2", 0, {"method": "pack"}),
        ("llama", 1, {"method": "pack", "shard_size": "9kB"}),
        ("llama", 0, {"method": "document", "trim": True}),
    ],
)
def test_trainer_takes_it_as_it_is(export, cli, write, tmp_path, kind, workers, settings):
    small = tmp_path / "small.json"
    text = write(json.dumps(TASKS))
    assert cli("train", text, "--vocab-size", 280, "-o", small).status == 0
    out = export("{output}", small, format="tokens", validation=0.3, **settings)
    training, validation = (transformers_dataset(out, split) for split in ("train", "validation"))
    arguments = TrainingArguments(
        tmp_path / "run",
        max_steps=3,
        logging_steps=1,
        learning_rate=0.01,
        per_device_train_batch_size=len(training),
        per_device_eval_batch_size=len(validation),
        dataloader_num_workers=workers,
        use_cpu=True,
    )
    model = tiny(kind, vocabulary=280)
    before = one_by_one(model, spans_of(out))
    trainer = Trainer(model, arguments, train_dataset=training, eval_dataset=validation)
    assert trainer.train().global_step == 3
    losses = [entry["loss"] for entry in trainer.state.log_history[:3]]
    assert losses[0] == before
    assert losses[2] < losses[0]
    assert trainer.evaluate()["eval_loss"] == one_by_one(model, spans_of(out, "validation"))


def test_a_spawned_worker_gets_no_copy_of_the_data(export):
    dataset = transformers_dataset(export(method="pack"))
    sent = pickle.dumps(dataset)
    assert len(sent) < 1000
    assert pickle.loads(sent)[-1]["labels"].equal(dataset[-1]["labels"])


def test_it_needs_no_transformers(export):
    code = "import sys, llmexplorer; llmexplorer.transformers_dataset(sys.argv[1])[0]; "
    assert python("-c", code + "print('transformers' in sys.modules)", export()).stdout.split() == [
        "False"
    ]


def test_a_side_that_is_not_there(export):
    with pytest.raises(ExplorerError, match="no validation side"):
        transformers_dataset(export(), "validation")
