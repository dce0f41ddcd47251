"""From a step back to its source: `locate`, the loaders' epochs, and what an export remembers."""

import json
import pickle

import numpy as np
import pytest
import torch

from llmexplorer import ExplorerError, ExportDataset, get_tokenizer, load_batches, open_corpus
from llmexplorer.core import workspace
from llmexplorer.core.analysis.statistics import count_files
from llmexplorer.core.base.work import finish
from llmexplorer.core.corpus.places import place_of, token_at_line
from llmexplorer.core.exports.layout import origin_table
from llmexplorer.core.opening import OpenRequest, open_anything
from llmexplorer.core.sampling.shuffle import epoch_order

END = "<|endoftext|>"
SIZES = ["--max-length", "8", "--batch-size", "3"]
RECIPE = ["--drop-if", "text ~ b3", "--weight", "text ~ a2", "2", "--shuffle-documents"]


@pytest.fixture(autouse=True)
def sources(tmp_path, monkeypatch):
    """Each line of text names its own place."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(origin_table, "_AT_ONCE", 4)
    (tmp_path / "data").mkdir()
    for name in "ab":
        records = [json.dumps({"text": f"{name}{n}" + " so" * (n * 5 % 13)}) for n in range(1, 10)]
        (tmp_path / "data" / f"{name}.jsonl").write_text("\n\n".join(records))
    lines = [f"c{n} and on\n" + END * 2 * (n == 9) for n in range(1, 15)]
    (tmp_path / "data" / "c.txt").write_text("".join(lines))


@pytest.fixture
def run(cli):
    def run(*words):
        outcome = cli(*map(str, words), "--json")
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    return run


def places_of_names(path):
    """Returns each name in the text, such as a3, with the place that the corpus gives it."""
    corpus = open_corpus(path)
    places = {
        corpus.text(at, at + 2): place_of(corpus, at)
        for at in range(len(corpus) - 1)
        if corpus.text(at, at + 1) in ("a", "b", "c") and corpus.text(at + 1, at + 2).isdigit()
    }
    return {(name, each.source, each.record, each.line) for name, each in places.items()}


def test_the_order_of_epochs_never_changes():
    assert epoch_order(10, 123, 0).tolist() == list(range(10))
    assert epoch_order(10, 123, 1).tolist() == [7, 8, 3, 6, 5, 9, 2, 1, 4, 0]
    assert epoch_order(10, 123, 2).tolist() == [0, 7, 2, 1, 9, 5, 3, 8, 6, 4]
    assert epoch_order(10**9, 0, 7, range(3)).tolist() == [688049158, 96557240, 335640685]
    for count in (0, 1, 2, 16, 17, 1000, 4097):
        assert sorted(epoch_order(count, 5, 3)) == list(range(count))
    assert abs(np.corrcoef(epoch_order(4097, 5, 3), epoch_order(4097, 5, 4))[0, 1]) < 0.06


@pytest.mark.parametrize(
    ("sampling", "storing"),
    [
        (["--stride", 5], ["--format", "tokens"]),
        (["--stride", 5, "--bos", *RECIPE], ["--shard-size", "5kB"]),
        (["--method", "document", *RECIPE], ["--format", "tokens", "--shard-size", "5kB"]),
        (["--method", "pack", "--bos", *RECIPE], []),
    ],
)
def test_sources_and_exports_locate_the_rows_that_are_loaded(run, sampling, storing):
    flags = [*SIZES, *sampling, "--validation", 0.2, "--shuffle"]
    out = "out" if "--shard-size" in storing else "out.pt"
    run("export", "data", "-o", out, *flags, *storing)
    for split, epoch in [("train", 0), ("train", 2), ("validation", 1)]:
        batches = load_batches(out, split, epoch=epoch)
        for batch in (0, len(batches) - 1):
            step = ["--batch", batch, "--epoch", epoch, "--split", split]
            rows = run("locate", "data", *step, *flags)["rows"]
            assert rows == run("locate", out, *step)["rows"]
            assert_holds(rows, batches[batch])


def assert_holds(rows, batch):
    for row, inputs, targets in zip(rows, *batch, strict=True):
        text = get_tokenizer().decode(inputs[targets != -100].tolist())
        assert "".join(origin["text"] for origin in row) == text
        for origin in row:
            name = origin["text"].removeprefix(END).split(" ")[0]
            if name[:1] in ("a", "b") and name[1:].isdigit():
                assert origin["source"].endswith(f"{name[0]}.jsonl")
                assert (origin["record"], origin["line"]) == (int(name[1:]), 2 * int(name[1:]) - 1)
            elif name[:1] == "c" and name[1:].isdigit():
                assert (origin["record"], origin["line"]) == (0, int(name[1:]))


@pytest.mark.parametrize(
    "sampling",
    [
        ["--stride", 3, "--no-shuffle"],
        ["--stride", 8, "--shuffle"],
        ["--method", "pack", "--shuffle"],
        ["--method", "document", "--no-shuffle"],
    ],
)
def test_a_range_of_batches(run, sampling):
    flags = [*SIZES, *sampling, *RECIPE, "--validation", 0.1]
    run("export", "data", "-o", "out.pt", "--batches", "1:6", *flags)
    for here, there in [([1], [2]), ([0, "--split", "validation"],) * 2]:
        found = run("locate", "out.pt", "--batch", *here)["rows"]
        assert found == run("locate", "data", "--batch", *there, *flags)["rows"]
    for batch, loaded in enumerate(load_batches("out.pt", epoch=3)):
        assert_holds(run("locate", "out.pt", "--batch", batch, "--epoch", 3)["rows"], loaded)
    assert set() < places_of_names("out.pt") <= places_of_names("data")


@pytest.mark.parametrize(
    "name", ["batches", "tokens", "nanogpt", "megatron", "npy", "jsonl", "parquet"]
)
def test_a_reopened_export_shows_the_original_places(run, name):
    out = "out.pt" if name in ("batches", "tokens") else "out"
    flags = [*SIZES, "--stride", 8, "--split-at-document", *["--bos"] * (name[0] in "bnm")]
    if name == "tokens":
        flags = [*SIZES, "--method", "pack", "--bos"]
    run("export", "data", "-o", out, "--format", name, *flags, *RECIPE, "--validation", 0.2)
    assert places_of_names(out) == {each for each in places_of_names("data") if each[0] != "b3"}
    corpus = open_corpus(out)
    files = finish(count_files(corpus)).rows
    assert (len(files), files["tokens"].sum()) == (3, len(corpus))
    near = next(at for at in range(len(corpus)) if corpus.text(at, at + 2) == "c1")
    for line in (3, 12):
        at = token_at_line(corpus, line, near)
        assert corpus.text(at, at + 2) == f"c{line}"


def test_a_folder_keeps_its_origins_once_and_verifies_them(run, cli, tmp_path):
    run("export", "data", "-o", "out", *SIZES, "--stride", 8, "--shard-size", "5kB")
    assert "origins" not in torch.load("out/train_000000.pt", weights_only=True)["meta"]
    path = tmp_path / "out" / "manifest.json"
    document = json.loads(path.read_text())
    document["origins"]["train"]["blocks"].reverse()
    path.write_text(json.dumps(document))
    outcome = cli("verify", "out")
    assert outcome.status == 1
    assert "its origins have changed" in outcome.out + outcome.err


def test_a_file_verifies_its_origins(run, cli):
    run("export", "data", "-o", "out.pt", *SIZES, "--stride", 8)
    content = torch.load("out.pt", weights_only=True)
    content["origins"][120] ^= 1
    torch.save(content, "out.pt")
    outcome = cli("verify", "out.pt")
    assert (outcome.status, "its origins have changed" in outcome.out + outcome.err) == (1, True)


@pytest.mark.parametrize("storing", [[], ["--batches", "0:3"]])
def test_a_lone_text(run, tmp_path, storing):
    (tmp_path / "c.txt").write_text("".join(f"c{n} and on\n" for n in range(1, 40)))
    flags = [*SIZES, "--stride", 5, "--validation", 0.2]
    run("export", "c.txt", "-o", "out.pt", *flags, *storing)
    for split in ("train", "validation"):
        step = ["--batch", 1, "--split", split]
        assert run("locate", "out.pt", *step) == run("locate", "c.txt", *step, *flags)


def test_truncated_documents_keep_their_places(run):
    flags = [*SIZES, "--method", "document", "--truncate", "--bos", "--validation", 0.2]
    run("export", "data", "-o", "out.pt", *flags)
    assert run("locate", "out.pt", "--batch", 1) == run("locate", "data", "--batch", 1, *flags)
    assert set() < places_of_names("out.pt") <= places_of_names("data")


def test_locate_for_people(cli):
    flags = [*SIZES, "--stride", "8", "--no-shuffle"]
    shown = cli("locate", "data/a.jsonl", "--batch", "0", *flags).out
    assert "row 0\n  a.jsonl, record 1\n    a1 so so" in shown
    for words, status, message in [
        (["--batch", "99"], 1, "no batch 99: they go from 0 to 2"),
        (["--batch", "0", "--epoch", "-1"], 2, "counts from 0"),
        (["--batch", "0", "--split", "validation"], 1, "--validation"),
    ]:
        outcome = cli("locate", "data/a.jsonl", *words, *flags)
        assert (outcome.status, message in outcome.err) == (status, True), outcome.err


@pytest.mark.parametrize("name", ["batches", "tokens"])
def test_loaders(run, name, monkeypatch):
    monkeypatch.setattr("llmexplorer.datasets._ORDERED_AT_ONCE", 7)
    run("export", "data", "-o", "out.pt", "--format", name, "--method", "pack", *SIZES)
    dataset = pickle.loads(pickle.dumps(ExportDataset("out.pt", with_positions=True)))
    stored = [torch.stack(row) for row in dataset]
    assert any((row[2] == 0).sum() > 1 for row in stored)
    batches = load_batches("out.pt", epoch=1, with_positions=True)
    loaded = torch.cat([torch.stack(batch, dim=1) for batch in batches])
    assert loaded.equal(torch.stack(stored)[epoch_order(len(stored), dataset.meta["seed"], 1)])
    some = batches[1:][::-2][:2]
    assert [each[0].tolist() for each in some] == [batches[n][0].tolist() for n in (-1, -3)]
    monkeypatch.setattr(ExportDataset, "_tensors", None)  # a slice reads nothing
    assert len(batches[2:][1:]) == len(batches) - 3
    for epoch in (-1, 1.5, "1"):
        with pytest.raises(ExplorerError, match="epoch must be"):
            load_batches("out.pt", epoch=epoch)


def test_a_workspace_locates_as_its_flags_do_and_yields_to_others(run, tmp_path, monkeypatch):
    settings = {"method": "pack", "max_length": 8, "batch_size": 3, "drop_if": ["text ~ b3"]}
    settings["validation_from"] = ["data/c.txt"]
    opened = finish(open_anything(OpenRequest((tmp_path / "data",), settings)))
    saved = workspace.Workspace.of(
        opened.corpus, opened.spec, workspace.Position(), None, opened.recipe
    )
    path = tmp_path / f"work{workspace.ENDING}"
    path.write_bytes(workspace.encode(saved, path))
    flags = [
        "--method",
        "pack",
        *SIZES,
        "--drop-if",
        "text ~ b3",
        "--validation-from",
        "data/c.txt",
    ]
    steps = [["--epoch", 0], ["--epoch", 2], ["--split", "validation"], ["--seed", 5]]
    expected = [run("locate", "data", *flags, "--batch", 1, *step)["rows"] for step in steps]
    assert len(set(map(str, expected))) == len(steps)
    monkeypatch.chdir(tmp_path / "data")
    assert [run("locate", path, "--batch", 1, *step)["rows"] for step in steps] == expected


def test_rows_are_set_apart_by_blank_lines(cli):
    lines = cli("locate", "data", "--batch", "0", *SIZES, "--stride", "8").out.splitlines()
    assert lines[:3] == ["Training batch 0 of epoch 0: 3 rows", "", "row 0"]
    assert lines.count("") == 3


@pytest.mark.parametrize("name", ["nanogpt", "llmc", "npy", "megatron"])
def test_a_trainer_that_cuts_its_own_windows_has_no_batch_to_locate(run, cli, name):
    run("export", "data", "-o", "out", "--format", name)
    outcome = cli("locate", "out", "--batch", "0", *SIZES)
    assert (outcome.status, "cuts its own windows" in outcome.err) == (1, True)


@pytest.mark.parametrize("source", ["data", "lone.txt"])
@pytest.mark.parametrize("name", ["tokens", "nanogpt", "jsonl"])
@pytest.mark.parametrize("held", [0, 0.2])
def test_an_export_of_an_export_leads_to_the_first_source(run, tmp_path, source, name, held):
    (tmp_path / "lone.txt").write_text("".join(f"c{n} and on\n" for n in range(1, 40)))
    first, flags = "first.pt" if name == "tokens" else "first", [*SIZES, "--stride", 8]
    run("export", source, "-o", first, "--format", name, *flags, "--validation", held)
    run("export", first, "-o", "second.pt", *flags)
    seen = 0
    for split in ["train", "validation"][: 1 + bool(held)]:
        for row in run("locate", "second.pt", "--batch", 0, "--split", split)["rows"]:
            for origin in row:
                path = tmp_path / ("data" if source == "data" else "") / origin["source"]
                lines = path.read_text().splitlines()[origin["line"] - 1 :]
                assert origin["text"].split("\n")[0].removesuffix(END) in lines[0] + END
                seen += 1
    assert seen >= 3


def test_a_workspace_with_a_quoted_version_says_so(cli, tmp_path):
    document = {"format": "llmexplorer-workspace", "format_version": "3", "text": "a"}
    (tmp_path / "a.llmx").write_text(json.dumps(document))
    assert 'format_version must be a whole number, not "3"' in cli("info", "a.llmx").err
