"""Exports and other token files, opened again and verified."""

import os
import shutil
import struct

import numpy as np
import pytest
import torch

from llmexplorer import ExplorerError, export_corpus, load_batches, open_corpus
from llmexplorer.core.base import arrays
from tests.support import SAMPLE, SAMPLE_TEXT, SMALL, as_lists, gpt2_ids

IDS = gpt2_ids(SAMPLE_TEXT)


@pytest.fixture
def out(cli_json, tmp_path):
    cli_json("export", SAMPLE, "-o", tmp_path / "x.pt", *SMALL)
    return tmp_path / "x.pt"


def edit(path, change):
    data = torch.load(path)
    change(data)
    torch.save(data, path)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"stride": 8, "batch_size": 7},
        {"stride": 30, "format": "tokens", "shard_size": 3500},
        {"batches": slice(3, 9)},
        {"batches": slice(3, 9), "shuffle": False},
        {"batches": slice(-2, None), "drop_last": False, "batch_size": 7},
        {"batches": slice(0, 2), "shuffle": False, "stride": 20, "validation": 0.2},
    ],
    ids=str,
)
def test_an_opened_export_has_the_exports_batches(tmp_path, settings, monkeypatch):
    monkeypatch.setattr(arrays, "BLOCK_VALUES", 40)
    export_corpus(SAMPLE_TEXT, tmp_path / "a.pt", **{"max_length": 8, "stride": 4, **settings})
    corpus = open_corpus(tmp_path / "a.pt")
    export_corpus(corpus, tmp_path / "b.pt")
    assert as_lists(load_batches(tmp_path / "b.pt")) == as_lists(load_batches(tmp_path / "a.pt"))
    assert (corpus.tokens.tolist() == IDS) == (not corpus.warnings) == ("batches" not in settings)


def test_either_half_of_a_pair_opens_alone(tmp_path):
    _, validation = export_corpus(
        SAMPLE_TEXT, tmp_path / "x.pt", max_length=8, stride=4, validation=0.5
    )
    assert open_corpus(validation).tokens.tolist() == IDS[392:]
    validation.unlink()
    corpus = open_corpus(tmp_path / "x.pt")
    assert (corpus.tokens.tolist(), corpus.warnings) == (
        IDS[:392],
        ["Only the training side is shown."],
    )


def test_an_export_finds_or_asks_for_its_tokenizer(cli, cli_json, tmp_path):
    cli_json("train", SAMPLE, "--vocab-size", 300, "-o", trained := tmp_path / "mine.json")
    cli_json("export", SAMPLE, "-o", out := tmp_path / "x.pt", "--tokenizer", trained)
    assert cli_json("info", out)["tokenizer"] == "mine.json"
    moved = trained.rename(tmp_path / "moved.json")
    assert "made with the tokenizer mine.json" in cli("info", out).err
    assert "not the same one" in cli("info", out, "--tokenizer", "gpt2").err
    assert cli("info", out, "--tokenizer", moved).status == 0


def test_other_peoples_token_files(cli_json, write, tmp_path):
    header = struct.pack("<256i", 20240801, 7, len(IDS), *[0] * 253)
    torch.save(torch.tensor([0, *IDS])[1:], tmp_path / "plain.pt")
    bare = write(np.array(IDS, "<u2").tobytes(), "data/train.bin")
    write("print()", "data/prepare.py")
    for path, flags in [
        (bare, []),
        (bare.parent, []),
        (write(np.array(IDS, "<u4").tobytes(), "wide.bin"), ["--dtype", "uint32"]),
        (write(header + np.array(IDS, "<u4").tobytes(), "llmc.bin"), []),
        (tmp_path / "plain.pt", []),
    ]:
        assert cli_json("tokenize", path, *flags)["ids"] == IDS
    assert len(cli_json("info", bare, *SMALL)["warnings"]) == 2
    assert (
        cli_json("info", bare, *SMALL, "--dtype", "uint16", "--tokenizer", "gpt2")["warnings"] == []
    )


class Trap:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda p: torch.save({"weights": torch.ones(2)}, p), "not an llmexplorer export"),
        (lambda p: torch.save(Trap(p.with_name("ran")), p), "could run code"),
        (lambda p: torch.save(torch.ones(2, 2), p), "1-D tensor|not an llmexplorer"),
        (lambda p: torch.save([1, 2], p), "list|not an llmexplorer"),
        (lambda p: torch.save(torch.tensor([1, -100]), p), "-100|not an llmexplorer"),
        (lambda p: p.write_bytes(p.read_bytes()[:3000]), "damaged or cut off"),
        (lambda p: p.write_bytes(b"some text"), "not a PyTorch file"),
        (lambda p: p.write_bytes(b""), "not a PyTorch file"),
        (lambda p: edit(p, lambda d: d["meta"].update(format_version=99)), "newer llmexplorer"),
        (lambda p: edit(p, lambda d: d["meta"].update(stride=0)), "damaged.*stride"),
        (lambda p: edit(p, lambda d: d.pop("targets")), "no tensor 'targets'"),
        (lambda p: edit(p, lambda d: d.update(targets=d["targets"][:, 1:])), "shape"),
    ],
)
def test_foreign_damaged_and_newer_files(cli, out, make, cause):
    make(out)
    for read in (open_corpus, load_batches):
        with pytest.raises(ExplorerError, match=cause):
            read(out)
    assert cli("verify", out).status == 1
    assert not out.with_name("ran").exists()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"abc", "does not fit uint16"),
        (b"\xff\xff", "65535"),
        (struct.pack("<256i", 20240520, 1, 5, *[0] * 253) + b"ab", "cut off"),
        (struct.pack("<256i", 20240520, 9, 1, *[0] * 253) + b"ab", "version 9"),
    ],
    ids=range(4),
)
def test_bad_bin_files(write, data, cause):
    with pytest.raises(ExplorerError, match=cause):
        open_corpus(write(data, "a.bin"))


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda d: d["targets"][5].add_(1), "in row 5, the target is not the input shifted"),
        (lambda d: d["inputs"][2, :1].fill_(60000), "inputs row 2, column 0 has the ID 60000"),
        (lambda d: d["targets"][0, -1:].add_(1), "checksum"),
        (lambda d: d["meta"].update(seed=5), "meta has changed"),
        (
            lambda d: d.update({key: d[key][1:] for key in ("inputs", "targets", "starts")}),
            "194 rows",
        ),
    ],
)
def test_verify_names_the_first_fault(cli, out, change, fault):
    edit(out, change)
    outcome = cli("verify", out, "--json")
    assert outcome.status == 1
    assert '"ok": false' in outcome.out
    assert fault in outcome.out
    assert fault in cli("info", out).err


def test_verify_checks_folders(cli, tmp_path):
    files = export_corpus(
        SAMPLE_TEXT, out := tmp_path / "x", format="llmc", max_length=8, validation=0.2
    )
    shutil.copy(files[0], out / "train_000001.bin")
    assert "different exports" in cli("verify", out).out
    files[1].write_bytes(files[1].read_bytes()[:-2] + b"\0\0")
    assert "val_000000.bin does not match its hash" in cli("verify", out).out
    files[0].unlink()
    assert "train_000000.bin is missing" in cli("verify", out).out
    assert "no manifest.json" in cli("verify", tmp_path).out
