"""Which files of a folder are read."""

import json
import shutil

import pytest

from llmexplorer import ExplorerError, export_corpus, open_corpus
from tests.support import SAMPLE_TEXT

RECORD = json.dumps({"text": "a record"})


def names_read(corpus):
    return [source["name"] for source in corpus.facts.sources]


@pytest.fixture
def folder(write, tmp_path):
    def fill(*names):
        for name in names:
            write(RECORD if name.endswith("jsonl") else f"words of {name}", f"c/{name}")
        return tmp_path / "c"

    return fill


@pytest.mark.parametrize(
    ("include", "exclude", "expected"),
    [
        (["*.md"], [], "b.md old/d.md"),
        (["a.txt"], [], "a.txt new/a.txt"),
        (["/a.txt"], [], "a.txt"),
        (["*/a.txt"], [], "new/a.txt"),
        ([], ["/a.txt", "/deep", "/old/", "b.*"], "new/a.txt new/deep/c.txt"),
        (["new/*"], [], "new/a.txt new/deep/c.txt"),
        (["**/*.md", "c.*"], [], "b.md new/deep/c.txt old/d.md"),
        ([], ["new"], "a.txt b.md old/d.md"),
        ([], ["./new/deep/", "*.md"], "a.txt new/a.txt"),
        (["*.txt"], ["a.*"], "new/deep/c.txt"),
    ],
)
def test_globs_match_a_path_or_a_name_and_exclude_wins(
    folder, cli_json, include, exclude, expected
):
    path = folder("a.txt", "b.md", "new/a.txt", "new/deep/c.txt", "old/d.md")
    corpus = open_corpus(path, include=include, exclude=exclude)
    assert names_read(corpus) == expected.split()
    flags = [f"--include={glob}" for glob in include] + [f"--exclude={glob}" for glob in exclude]
    assert cli_json("tokenize", path, *flags)["ids"] == corpus.tokens.tolist()


def test_globs_that_leave_nothing_say_so(folder):
    with pytest.raises(ExplorerError, match=r"patterns leave out 2 files: a\.txt, b\.md"):
        open_corpus(folder("a.txt", "b.md"), include="*.rst")


def test_side_files_are_skipped_and_named_only_in_a_dataset(folder):
    side = [
        "LICENSE",
        "README.md",
        "_SUCCESS",
        "dataset_dict.json",
        "dataset_infos.json",
        "state.json",
    ]
    path = folder(*side[:3], "_notes.txt")
    assert len(names_read(open_corpus(path))) == 4
    corpus = open_corpus(folder(*side, "data/0.jsonl"))
    assert names_read(corpus) == ["_notes.txt", "data/0.jsonl"]
    assert "6 side files of the dataset: LICENSE, README.md, _SUCCESS" in corpus.warnings[-1]
    assert names_read(open_corpus(path, include="README*")) == ["README.md"]


@pytest.mark.parametrize(
    "settings", [{}, {"format": "nanogpt"}, {"format": "llmc"}, {"shard_size": 9000}], ids=str
)
@pytest.mark.parametrize("name", ["out", "out.pt"])
def test_our_own_exports_change_nothing(write, tmp_path, cli_json, settings, name):
    path = write(SAMPLE_TEXT, "c/a.txt").parent
    before = cli_json("info", path)
    for _ in range(2):
        export_corpus(
            open_corpus(path), path / name, max_length=8, validation=0.2, force=True, **settings
        )
        assert cli_json("info", path) == before


@pytest.mark.parametrize(
    "flags",
    [
        "--template alpaca --field text",
        "--read-as text --field text",
        "--read-as csv --document-per line",
    ],
)
def test_flags_that_contradict_are_wrong_usage(cli, folder, flags):
    assert cli("info", folder("a.jsonl"), *flags.split()).status == 2


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_our_own_exports_are_skipped_in_an_archive(folder, tmp_path, kind):
    path = folder("a.txt", "notes", "other/manifest.json", "other/train.txt")
    before = open_corpus(path, read_as="text")
    export_corpus(before, path / "out", format="nanogpt", max_length=2)
    export_corpus(before, path / "out.pt", max_length=2, batch_size=1)
    packed = open_corpus(shutil.make_archive(tmp_path / "all", kind, path), read_as="text")
    assert packed.tokens.tolist() == before.tokens.tolist()
    assert packed.warnings == []
