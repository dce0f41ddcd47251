import hashlib
import json
import pickle
import struct
import sys

import pytest
import torch
from torch.utils.data import DataLoader, DistributedSampler

from llmexplorer import (
    ExplorerError,
    ExportDataset,
    export_corpus,
    get_tokenizer,
    load_batches,
    open_corpus,
)
from llmexplorer.core.exports.formats.flat import llmc
from llmexplorer.core.exports.formats.rows import batches
from tests.support import (
    EOT,
    ROOT,
    SAMPLE,
    SAMPLE_TEXT,
    SMALL,
    as_lists,
    contents,
    gpt2_ids,
    hugging_face,
    loader_batches,
    python,
)

IDS = gpt2_ids(SAMPLE_TEXT)
CUT = int(len(IDS) * 0.8)
KINDS = {
    "batches.pt": [],
    "tokens.pt": ["--format", "tokens"],
    "batch-shards": ["--shard-size", "8kB"],
    "token-shards": ["--format", "tokens", "--shard-size", "4kB"],
}


def read_nanogpt(path):
    return [each for (each,) in struct.iter_unpack("<H", path.read_bytes())]


def read_llmc(path):
    data = path.read_bytes()
    magic, version, count, *zeros = struct.unpack("<256i", data[:1024])
    code = {(20240520, 1): "H", (20240801, 7): "I"}[magic, version]
    assert not any(zeros)
    return list(struct.unpack(f"<{count}{code}", data[1024:]))


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("shuffle", [True, False])
@pytest.mark.parametrize("stride", [4, 11])
def test_every_kind_gives_the_dataloaders_batches(cli_json, tmp_path, name, shuffle, stride):
    flags = [*SMALL, "--stride", stride, "--validation", 0.2, *["--no-shuffle"] * (not shuffle)]
    result = cli_json("export", SAMPLE, "-o", out := tmp_path / name, *flags, *KINDS[name])
    training = loader_batches(IDS[:CUT], 8, stride, 3, shuffle)
    assert as_lists(load_batches(out)) == training
    assert as_lists(load_batches(out, "validation")) == loader_batches(
        IDS[CUT:], 8, stride, 3, False, False
    )
    assert (result["batches"], result["windows"]) == (len(training), 3 * len(training))
    assert sorted(result["files"]) == sorted(str(path) for path in tmp_path.rglob("*.*"))
    assert cli_json("verify", out) == {"ok": True, "problems": []}
    assert cli_json("tokenize", out)["ids"] == IDS
    again, first = cli_json("info", out), cli_json("info", SAMPLE, *flags)
    assert again | {"encoding": "", "warnings": []} == first | {"encoding": "", "warnings": []}


def test_the_tokens_format_as_documented(cli_json, tmp_path):
    cli_json(
        "export", SAMPLE, "-o", tmp_path / "x.pt", *SMALL, "--format", "tokens", "--validation", 0.2
    )
    training, validation = (torch.load(tmp_path / name, mmap=True) for name in ("x.pt", "x.val.pt"))
    assert (training["tokens"].dtype, training["starts"].dtype) == (torch.uint16, torch.int64)
    assert (training["tokens"].tolist(), validation["tokens"].tolist()) == (IDS[:CUT], IDS[CUT:])
    assert validation["starts"][:2].tolist() == [0, 4]


@pytest.mark.parametrize("name", ["batch-shards", "token-shards"])
def test_each_shard_is_complete_small_enough_and_listed(cli_json, tmp_path, name):
    cli_json("export", SAMPLE, "-o", out := tmp_path / name, *SMALL, *KINDS[name], "--keep-last")
    listed = json.loads((out / "manifest.json").read_text())["files"]
    assert len(listed) > 2
    found = []
    for entry in listed:
        data = (out / entry["name"]).read_bytes()
        assert len(data) <= int(KINDS[name][-1][:-2]) * 1000
        assert hashlib.sha256(data).hexdigest() == entry["sha256"]
        found += as_lists(load_batches(out / entry["name"]))
    assert found == loader_batches(IDS, 8, 4, 3, drop_last=False)


def test_flat_formats(cli_json, tmp_path, monkeypatch):
    monkeypatch.setattr(llmc, "SHARD_TOKENS", 400)
    for name in ("nanogpt", "llmc"):
        cli_json(
            "export", SAMPLE, "-o", tmp_path / name, *SMALL, "--format", name, "--validation", 0.2
        )
        assert cli_json("verify", tmp_path / name)["ok"]
        assert cli_json("info", tmp_path / name)["validation_tokens"] == len(IDS) - CUT
    assert [read_nanogpt(tmp_path / f"nanogpt/{n}.bin") for n in ("train", "val")] == [
        IDS[:CUT],
        IDS[CUT:],
    ]
    shards = [
        read_llmc(tmp_path / f"llmc/{n}.bin")
        for n in ("train_000000", "train_000001", "val_000000")
    ]
    assert shards == [IDS[:400], IDS[400:CUT], IDS[CUT:]]
    cli_json("export", SAMPLE, "-o", tmp_path / "nanogpt", *SMALL, "--format", "nanogpt", "--force")
    assert set(contents(tmp_path / "nanogpt")) == {"train.bin", "manifest.json"}


def test_wide_ids_are_kept_or_refused_never_wrapped(cli, tmp_path, shared_data):
    ids = get_tokenizer("cl100k_base").encode(SAMPLE_TEXT, allowed_special="all")

    def export(name):
        flags = ["--format", name, "--tokenizer", "cl100k_base"]
        return cli("export", SAMPLE, "-o", tmp_path / name, *SMALL, *flags)

    assert "does not fit the uint16" in export("nanogpt").err
    assert contents(tmp_path) == {}
    assert (export("llmc").status, export("tokens").status) == (0, 0)
    assert read_llmc(tmp_path / "llmc/train_000000.bin") == ids
    assert torch.load(tmp_path / "tokens")["tokens"].dtype == torch.int32
    assert [open_corpus(tmp_path / name).tokens.tolist() for name in ("llmc", "tokens")] == [
        ids,
        ids,
    ]


def test_the_cut_moves_to_a_document_boundary(cli_json):
    result = cli_json("info", SAMPLE, *SMALL, "--validation", 0.1, "--split-at-document")
    assert result["validation_tokens"] == len(IDS) - IDS.index(EOT) - 1


def test_one_document_has_no_boundary_to_move_to(cli_json, write):
    flags = *SMALL, "--validation", 0.5, "--split-at-document"
    result = cli_json("info", write(" a" * 100), *flags)
    assert result["validation_tokens"] == 50
    assert "only one document" in result["warnings"][0]


def test_a_short_side_says_what_would_work(cli, tmp_path):
    outcome = cli(
        "export", SAMPLE, "-o", tmp_path / "x.pt", "--max-length", 100, "--validation", 0.1
    )
    assert outcome.status == 1
    assert all(
        part in outcome.err for part in ("has 79 tokens", "max_length of 78", "--validation 0.128")
    )


def test_tokens_is_suggested_for_large_dense_exports(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "_LARGE_BYTES", 1000)
    assert "--format tokens" in cli("export", SAMPLE, "-o", tmp_path / "x.pt", *SMALL).err


def test_flags_that_do_not_apply(cli, tmp_path):
    for flags in (
        ["--format", "llmc", "--batches", ":2"],
        ["--shard-size", "lots"],
        ["--validation", 10],
    ):
        assert cli("export", SAMPLE, "-o", tmp_path / "x", *flags).status == 2


def test_the_dataset_with_a_distributed_sampler_and_spawned_workers(tmp_path):
    export_corpus(SAMPLE_TEXT * 9, out := tmp_path / "x", max_length=8, stride=4, shard_size="50kB")
    dataset = ExportDataset(out)
    rows = [row for batch in as_lists(load_batches(out)) for row in zip(*batch, strict=True)]
    assert as_lists(dataset) == rows
    assert len(pickle.dumps(dataset)) < 500
    sampler = DistributedSampler(dataset, num_replicas=2, rank=1, shuffle=False)
    loader = DataLoader(
        dataset, 50, sampler=sampler, num_workers=1, multiprocessing_context="spawn"
    )
    assert [row for batch in as_lists(loader) for row in zip(*batch, strict=True)] == rows[1::2]
    with pytest.raises(ExplorerError, match="no validation side"):
        ExportDataset(out, "validation")


def test_files_open_where_llmexplorer_is_absent(tmp_path):
    files = [
        export_corpus(SAMPLE_TEXT, tmp_path / name, format=name)[0]
        for name in ("batches", "tokens")
    ]
    script = (
        "import sys; sys.modules['llmexplorer'] = None; import torch\n"
        "for path in sys.argv[1:]: print(len(torch.load(path)['starts']))"
    )
    assert python("-c", script, *files).stdout.split() == ["4", "4"]


@pytest.mark.parametrize("name", [*KINDS, "nanogpt", "llmc"])
def test_files_of_format_version_1_open_for_ever(cli_json, name):
    """Never regenerate these: the first 300 characters of the sample, 8/4/3, 30 % held out."""
    path = ROOT / "tests" / "formats" / "v1" / name
    ids = gpt2_ids((path.parent / "source.txt").read_text(encoding="utf-8"))
    assert cli_json("verify", path)["ok"]
    assert cli_json("tokenize", path)["ids"] == ids
    assert cli_json("info", path)["sampling"]["validation"] == 0.3
    if name in KINDS:
        assert as_lists(load_batches(path)) == loader_batches(ids[: int(len(ids) * 0.7)], 8, 4, 3)


def test_a_trained_tokenizer_of_version_1_opens_for_ever(monkeypatch):
    path = ROOT / "tests" / "formats" / "v1" / "tokenizer.json"
    expected = hugging_face(path).encode(SAMPLE_TEXT).ids
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    assert get_tokenizer(path).encode(SAMPLE_TEXT, allowed_special="all") == expected
