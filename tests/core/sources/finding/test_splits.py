"""Files that are named for a split, or that a card or a saved state lists."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from llmexplorer import ExplorerError, export_corpus, open_corpus
from llmexplorer.core import workspace
from llmexplorer.core.base.work import finish
from llmexplorer.core.opening import OpenRequest, open_anything
from tests.support import gpt2_ids

THREE = "train.jsonl val.jsonl test.jsonl"
CARD = """---
configs:
- config_name: default
  data_files:
  - {split: train, path: main/*}
  - {split: validation, path: [b.jsonl]}
  - {split: test, path: held/*}
- config_name: sample
  data_files: sample/*
---
"""
CARD_FILES = "main/test.jsonl main/deep/x.jsonl b.jsonl held/a.jsonl sample/a.jsonl"


@pytest.fixture
def folder(write, tmp_path):
    """Each file's text is its name."""

    def fill(names, card=None):
        for name in names.split():
            forms = {".jsonl": json.dumps({"text": name}), ".csv": f"text,n\n{name},1\n"}
            write(forms.get(Path(name).suffix, name), f"c/{name}")
        if card:
            write(card, "c/README.md")
        return tmp_path / "c"

    return fill


def opened(*paths, **settings):
    return finish(open_anything(OpenRequest(paths, settings)))


def sides(*paths, **settings):
    corpus = opened(*paths, **settings).corpus
    cut = corpus.facts.held_out_token or len(corpus)
    texts = corpus.text(0, cut), corpus.text(cut, len(corpus))
    return tuple(text.replace("<|endoftext|>", " ").strip() for text in texts)


@pytest.mark.parametrize(
    ("names", "card"),
    [
        ("training.jsonl a_dev.jsonl valid2.jsonl eval.jsonl my-testing-1.jsonl", None),
        ("train/a.jsonl x/val_1/a.jsonl evaluation/a.jsonl", None),
        (" ".join(f"data/{s}-00000-of-00001.jsonl" for s in ("train", "validation", "test")), None),
        (CARD_FILES, CARD),
    ],
    ids=["names", "folders", "shards", "card"],
)
def test_the_sides_are_those_of_load_dataset(folder, tmp_path, monkeypatch, names, card):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    path = folder(names, card)
    theirs = datasets.load_dataset(str(path), cache_dir=str(tmp_path / "theirs"))
    expected = [sorted(theirs[split]["text"]) for split in ("train", "validation")]
    assert [side.split() for side in sides(path)] == expected


@pytest.mark.parametrize(
    ("names", "settings", "training", "validation"),
    [
        ("data.jsonl test.jsonl", {}, "data.jsonl", ""),
        ("contest.csv latest.csv", {}, "contest.csv latest.csv", ""),
        ("test/train.jsonl train/dev.jsonl", {}, "test/train.jsonl", "train/dev.jsonl"),
        ("train.txt valid.txt test.txt README.md", {}, "train.txt", "valid.txt"),
        ("notes.txt test.txt", {}, "notes.txt test.txt", ""),
        ("test/a.py train.py", {}, "test/a.py train.py", ""),
        ("a.ts tsconfig.dev.json", {"read_as": "text"}, "a.ts tsconfig.dev.json", ""),
        ("dev.jsonl test.jsonl", {}, "dev.jsonl test.jsonl", ""),
        ("train.csv README.md", {}, "train.csv", ""),
        ("a.csv a.md README.md", {}, "README.md a.csv a.md", ""),
        (THREE, {"include": ["*.jsonl"]}, "train.jsonl", "val.jsonl"),
        (THREE, {"include": ["*train*", "*test*"]}, "test.jsonl train.jsonl", ""),
        (THREE, {"exclude": ["train*"]}, "test.jsonl val.jsonl", ""),
        (THREE, {"validation": 0}, "train.jsonl", ""),
        (THREE, {"validation": 0.5}, "train.jsonl", ""),
        ("training/test.jsonl training/a.jsonl", {"include": ["*train*"]}, "training/a.jsonl", ""),
    ],
)
@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
def test_the_rule_and_its_exceptions(folder, names, settings, training, validation, packing):
    path = folder(names)
    if packing:
        path = Path(shutil.make_archive(str(path), packing, path))
    assert sides(path, **settings) == (training, validation)


def test_named_files_train_and_validation_files_replace_the_side(folder):
    path = folder(THREE)
    assert sides(path / "train.jsonl", path / "test.jsonl") == ("train.jsonl test.jsonl", "")
    given = {"validation_from": [str(path / "test.jsonl")]}
    assert sides(path, **given) == ("train.jsonl", "test.jsonl")
    (warning,) = opened(path, **given).corpus.warnings
    assert "1 validation file" in warning


def test_a_card_in_an_archive_and_another_config(folder):
    path = folder(CARD_FILES, CARD)
    assert sides(Path(shutil.make_archive(str(path), "zip", path))) == sides(path)
    assert sides(path, include=["main", "sample"])[0].endswith("main/test.jsonl sample/a.jsonl")
    with pytest.raises(ExplorerError, match="malformed"):
        open_corpus(folder("", "---\nconfigs:\n- [\n---\n"))


def test_a_script_and_a_cache_are_skipped_and_named(folder, write):
    path = folder("train.jsonl config.json cache-1.arrow")
    write("import datasets", "c/loader.py")
    write('{"_data_files": []}', "c/state.json")
    assert sides(path) == ("train.jsonl", "")
    warnings = " ".join(open_corpus(path).warnings)
    assert all(name in warnings for name in ("loader.py", "config.json", "cache-1.arrow"))


@pytest.mark.parametrize("format", ["nanogpt", "jsonl"])
def test_a_dataset_exports_with_no_flag_and_opens_again(folder, tmp_path, cli_json, format):
    corpus = open_corpus(folder(THREE))
    assert "test.jsonl" in corpus.warnings[0]
    export_corpus(corpus, tmp_path / "out", format=format)
    export_corpus(open_corpus(tmp_path / "out"), tmp_path / "again", format="nanogpt")
    export_corpus(corpus, tmp_path / "none", format="nanogpt", validation=0)
    for name, text in [("again/train", "train"), ("again/val", "val"), ("none/train", "train")]:
        ids = np.fromfile(tmp_path / f"{name}.bin", "<u2").tolist()
        assert ids == [*gpt2_ids(f"{text}.jsonl"), 50256]
    assert not (tmp_path / "none/val.bin").exists()


def test_token_files_keep_their_sides(folder, tmp_path):
    (path := tmp_path / "tokens").mkdir()
    for name in ("train", "val", "test"):
        np.array(gpt2_ids(f"{name} ids"), "<u2").tofile(path / f"{name}.bin")
    assert sides(path) == ("train ids", "val ids")
    assert sides(path, validation=0) == ("train ids", "")
    export_corpus(open_corpus(path), tmp_path / "out", format="nanogpt")
    for name in ("train.bin", "val.bin"):
        assert (tmp_path / "out" / name).read_bytes() == (path / name).read_bytes()


@pytest.mark.parametrize("settings", [{}, {"validation": 0}, {"validation": 0.5}], ids=str)
def test_a_workspace_keeps_the_sides(folder, tmp_path, settings):
    path, file = folder(THREE), tmp_path / "a.llmx"
    first = opened(path, **settings)
    saved = workspace.Workspace.of(first.corpus, first.spec, workspace.Position())
    file.write_bytes(workspace.encode(saved, file))
    assert sides(file) == sides(path, **settings)


def test_the_records_of_an_archive_are_exported_by_side(folder, tmp_path):
    path = folder(THREE)
    corpus = open_corpus(shutil.make_archive(str(path), "zip", path))
    export_corpus(corpus, tmp_path / "out", format="jsonl")
    for side in ("train", "val"):
        written = (tmp_path / f"out/{side}_000000.jsonl").read_text()
        assert json.loads(written)["text"] == f"{side}.jsonl"
    assert not corpus.changed_on_disk()


def test_the_stored_workspace_that_left_validation_files_out():
    sample = Path(__file__).parents[3] / "formats/v3/no-validation.llmx"
    assert sides(sample) == ("Words for train.", "")
