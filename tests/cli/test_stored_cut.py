"""A reopened export keeps its two sides, until a flag asks for others."""

import json
import shlex

import numpy as np
import pytest

from llmexplorer import export_corpus, open_corpus
from llmexplorer.core.base.work import finish
from llmexplorer.core.exports.formats import format_named
from llmexplorer.core.exports.layout.format import ExportSettings
from llmexplorer.core.exports.writing.export import export_of
from llmexplorer.core.exports.writing.snippets import as_command
from llmexplorer.core.opening import OpenRequest, open_anything

SIZES = ["--max-length", 4, "--stride", 4, "--batch-size", 1, "--no-shuffle"]


@pytest.fixture(autouse=True)
def sources(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, count in [("a", 20), ("b", 5)]:  # each record has four tokens
        write(
            "\n".join(json.dumps({"text": f"{name} {n} so"}) for n in range(count)), f"{name}.jsonl"
        )


def lengths(folder):
    return {path.stem: len(np.fromfile(path, "<u2")) for path in folder.glob("*.bin")}


@pytest.mark.parametrize("stored", ["tokens", "nanogpt", "jsonl"])
def test_a_flag_gives_named_validation_files_back_to_training(cli_json, tmp_path, stored):
    out = "x.pt" if stored == "tokens" else "x"
    cli_json(
        "export", "a.jsonl", "--validation-from", "b.jsonl", "--format", stored, "-o", out, *SIZES
    )
    again = ["export", out, "--format", "nanogpt", "-o", "again", "--force"]
    for flags in (["--validation", 0], ["--reset", "validation-from"]):
        cli_json(*again, *flags)
        assert lengths(tmp_path / "again") == {"train": 100}
        (row,) = cli_json("locate", out, "--batch", 21, *SIZES, *flags)["rows"]
        assert row[0]["text"] == "b 1 so<|endoftext|>"
    export_corpus(open_corpus(out), "python", format="nanogpt", validation=0)
    assert lengths(tmp_path / "python") == {"train": 100}

    opened = finish(open_anything(OpenRequest((tmp_path / out,))))
    settings = ExportSettings(tmp_path / "copied", format_named("nanogpt"))
    export = finish(export_of(opened.corpus, opened.recipe, opened.spec, settings))
    cli_json(*shlex.split(as_command(export))[1:])
    assert lengths(tmp_path / "copied") == {"train": 80, "val": 20}


def test_a_flag_replaces_a_stored_split_by_hash(cli_json, tmp_path):
    flat = ["--format", "nanogpt"]
    cli_json("export", "a.jsonl", "--validation", 0.375, "--split-by", "hash", *flat, "-o", "x")
    cli_json("export", "x", *flat, "-o", "same", "--reset", "validation-from")
    cli_json("export", "x", *flat, "-o", "other", "--split-by", "tokens")
    assert lengths(tmp_path / "same") == lengths(tmp_path / "x")
    assert lengths(tmp_path / "other") == {"train": 50, "val": 30}
