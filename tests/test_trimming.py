"""Trimmed batches are those of the book's chapter 7, with its `DataLoader` and collate function."""

import json
import random

import pytest
import torch
from torch.utils.data import DataLoader

from llmexplorer import ExplorerError, ExportDataset, export_corpus, load_batches, open_corpus
from llmexplorer.core.sampling.shuffle import epoch_order
from tests.support import gpt2_ids

END, LENGTH, SIZE = 50256, 24, 3
DRAW = random.Random(7)
TEXTS = [f"Note {number}:" + " on" * DRAW.randrange(26) for number in range(41)]
TEXTS_AS_IDS = [gpt2_ids(text) for text in TEXTS]
CHAPTER_7 = {
    "method": "document",
    "truncate": True,
    "trim": True,
    "max_length": LENGTH,
    "batch_size": SIZE,
}
FLAGS = ["--method=document", "--truncate", f"--max-length={LENGTH}", f"--batch-size={SIZE}"]


def collate(documents):
    width = max(map(len, documents))
    inputs = [ids + [END] * (width - len(ids)) for ids in documents]
    targets = [[*ids[1:], END] + [-100] * (width - len(ids)) for ids in documents]
    return [[row[:LENGTH] for row in rows] for rows in (inputs, targets)]


def books_batches(documents, seed=123, **options):
    torch.manual_seed(seed)
    return list(DataLoader(documents, SIZE, collate_fn=collate, **options))


def listed(batches):
    return [[tensor.tolist() for tensor in batch] for batch in batches]


@pytest.fixture
def source(write):
    return write("".join(json.dumps({"text": text}) + "\n" for text in TEXTS), "notes.jsonl")


@pytest.mark.parametrize("shard_size", [None, "9kB"])
@pytest.mark.parametrize("name", ["batches", "tokens"])
def test_every_epoch_and_both_sides_are_the_books(source, tmp_path, name, shard_size):
    out, layout = tmp_path / "out", {"format": name, "shard_size": shard_size}
    files = export_corpus(open_corpus(source), out, validation=0.2, **layout, **CHAPTER_7)
    assert (len(files) > 2) == bool(shard_size)
    cut = len(TEXTS) - len(ExportDataset(out, "validation"))
    training, validation = TEXTS_AS_IDS[:cut], TEXTS_AS_IDS[cut:]
    expected = books_batches(training, shuffle=True, drop_last=True)
    assert len({len(inputs[0]) for inputs, _ in expected}) > 3
    assert listed(load_batches(out)) == expected
    assert listed(load_batches(out, "validation")) == books_batches(validation)

    torch.manual_seed(123)
    stored = list(DataLoader(training, None, shuffle=True, collate_fn=list))[: SIZE * len(expected)]
    later = [stored[row] for row in epoch_order(len(stored), 123, 2)]
    assert listed(load_batches(out, epoch=2)[1::2]) == books_batches(later)[1::2]

    for inputs, targets, positions in load_batches(out, with_positions=True):
        assert inputs.is_contiguous()
        assert (positions == torch.arange(inputs.shape[1]))[targets != -100].all()


@pytest.mark.parametrize("name", ["batches", "tokens"])
def test_a_range_of_batches(source, tmp_path, name):
    out = tmp_path / "out.pt"
    export_corpus(open_corpus(source), out, format=name, batches=slice(2, 5), **CHAPTER_7)
    assert listed(load_batches(out)) == books_batches(TEXTS_AS_IDS, shuffle=True)[2:5]


@pytest.mark.parametrize(("seed", "shuffle"), [(1, True), (2, True), (1, False)])
def test_info_counts_the_padding_of_this_order(source, cli_json, monkeypatch, seed, shuffle):
    monkeypatch.setattr("llmexplorer.core.base.arrays.BLOCK_VALUES", 16)
    order = [f"--seed={seed}", "--shuffle" if shuffle else "--no-shuffle"]
    batches = books_batches(TEXTS_AS_IDS, seed, shuffle=shuffle)
    padding = sum(row.count(-100) for _, targets in batches for row in targets)
    assert cli_json("info", source, *FLAGS, *order, "--trim")["padding"] == padding
    assert cli_json("info", source, *FLAGS, *order, "--no-trim")["padding"] > padding


def test_an_export_brings_it_and_a_flag_undoes_it(source, cli, tmp_path):
    one, two = tmp_path / "one.pt", tmp_path / "two.pt"
    assert cli("export", source, "-o", one, "--format=tokens", *FLAGS, "--trim").status == 0
    assert f"({SIZE}, ≤{LENGTH})" in cli("info", one).out
    assert cli("export", one, "-o", two, "--no-trim").status == 0
    assert {inputs.shape for inputs, _ in load_batches(two)} == {(SIZE, LENGTH)}


@pytest.mark.parametrize("method", ["sliding", "pack"])
def test_it_needs_document(source, tmp_path, method):
    with pytest.raises(ExplorerError, match="trim"):
        export_corpus(open_corpus(source), tmp_path / "out.pt", method=method, trim=True)
