"""An export is what it says it is: not edited, mixed, padded out, or written over a source."""

import fcntl
import json
import os
import pickle
import shutil
import stat
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from llmexplorer import ExplorerError, ExportDataset, export_corpus, load_batches, open_corpus
from llmexplorer.core.base.work import finish
from llmexplorer.core.exports.formats import FORMATS
from llmexplorer.core.exports.layout.format import ExportSettings
from llmexplorer.core.exports.reading.stored_export import verify
from llmexplorer.core.exports.writing.export import estimated_size, export_of
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec
from tests.support import ROOT, SAMPLE, SAMPLE_TEXT, SMALL, as_lists, contents, exporting

V1 = ROOT / "tests/formats/v1"


def swap_names(files):
    files[0]["name"], files[1]["name"] = files[1]["name"], files[0]["name"]


@pytest.mark.parametrize("name", ["batch-shards", "token-shards", "nanogpt", "llmc"])
@pytest.mark.parametrize(
    "edit",
    [
        lambda files: files[-2].update(split="validation"),
        lambda files: files[-1].update(split="train"),
        lambda files: files[-1].update(split="test"),
        lambda files: files.pop(-2),
        lambda files: files.pop(),
        lambda files: files.append(files[0]),
        lambda files: files.reverse(),
        swap_names,
    ],
)
def test_an_edited_list_of_files_is_refused(tmp_path, name, edit):
    folder = shutil.copytree(V1 / name, tmp_path / name)
    manifest = json.loads((folder / "manifest.json").read_text())
    edit(manifest["files"])
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert "list of files has changed" in finish(verify(folder))[0]
    for read in (load_batches, open_corpus):
        with pytest.raises(ExplorerError, match="list of files has changed"):
            read(folder)


def test_shards_that_changed_places_are_refused(tmp_path):
    folder = shutil.copytree(V1 / "token-shards", tmp_path / "x")
    shutil.copy(folder / "train_000002.pt", folder / "train_000001.pt")
    with pytest.raises(ExplorerError, match="not the shard that was written"):
        load_batches(folder)


@pytest.mark.parametrize("is_there", [False, True])
@pytest.mark.parametrize("settings", [{}, {"shard_size": 9000}, {"name": "nanogpt"}], ids=str)
def test_of_two_exports_at_once_one_wins_whole(tmp_path, monkeypatch, settings, is_there):
    corpus, rename = open_corpus(SAMPLE), os.replace
    specs = [SamplingSpec(8, 8, 3, validation=0.2), SamplingSpec(8, 4, 3, validation=0.3)]

    def export(spec, folder):
        (tmp_path / folder).mkdir(exist_ok=True)
        finish(exporting(corpus, spec, tmp_path / folder / "x.pt", force=True, **settings))
        return contents(tmp_path / folder) if folder != "both" else None

    alone = [export(spec, str(number)) for number, spec in enumerate(specs)]
    if is_there:
        export(specs[0], "both")
    # The first to rename is held up there, until the other has overtaken it or has to wait.
    first, other_has_stopped, flock = threading.Lock(), threading.Event(), fcntl.flock

    def held_up(source, target):
        rename(source, target)
        if first.acquire(blocking=False):
            assert other_has_stopped.wait(30)

    def watched_lock(descriptor, kind):
        try:
            flock(descriptor, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            if kind == fcntl.LOCK_EX:
                other_has_stopped.set()
            flock(descriptor, kind)

    def race(spec):
        export(spec, "both")
        other_has_stopped.set()

    monkeypatch.setattr(fcntl, "flock", watched_lock)
    monkeypatch.setattr(os, "replace", held_up)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(race, specs))
    assert contents(tmp_path / "both") in alone


def test_shards_of_many_small_files_list_them_once(write, tmp_path):
    for number in range(2000):
        write(f"{number} {SAMPLE_TEXT[:600]}", f"texts/{number}.txt")
    corpus, out = open_corpus(tmp_path / "texts"), tmp_path / "x"
    files = export_corpus(corpus, out, format="tokens", shuffle=False, shard_size="400kB")
    assert [file.name for file in files] == ["train_000000.pt", "train_000001.pt", "manifest.json"]
    assert len(ExportDataset(out).meta["sources"]) == 2000
    for name, shard_size in [("tokens", 400_000), ("tokens", None), ("llmc", None)]:
        settings = ExportSettings(
            tmp_path / f"{name}{shard_size}", FORMATS[name], slice(None), shard_size
        )
        files = export_corpus(
            corpus, settings.out, format=name, shuffle=False, shard_size=shard_size
        )
        estimate = estimated_size(
            finish(export_of(corpus, Recipe(), SamplingSpec(shuffle=False), settings))
        )
        assert estimate == pytest.approx(sum(file.stat().st_size for file in files), rel=0.05)


@pytest.mark.parametrize("shuffle", [True, False])
def test_a_range_of_tokens_holds_and_reopens_as_that_range(tmp_path, shuffle):
    settings = {"max_length": 8, "stride": 4, "shuffle": shuffle, "batches": slice(2, 3)}
    export_corpus(SAMPLE_TEXT, tmp_path / "a.pt", **settings)
    export_corpus(SAMPLE_TEXT, tmp_path / "b.pt", format="tokens", **settings)
    export_corpus(open_corpus(tmp_path / "b.pt"), tmp_path / "c.pt")
    assert len(torch.load(tmp_path / "b.pt")["tokens"]) <= 4 * 9
    one, *others = (as_lists(load_batches(tmp_path / f"{name}.pt")) for name in "abc")
    assert others == [one, one]


def test_a_range_that_holds_every_token_reopens_as_that_range(tmp_path, monkeypatch):
    """Release 1.0.0 wrote every range so."""
    monkeypatch.setattr("llmexplorer.core.exports.formats.rows.tokens.MOST_SORTED_ROWS", 0)
    export_corpus(
        SAMPLE_TEXT, tmp_path / "a.pt", format="tokens", max_length=8, batches=slice(0, 1), stride=4
    )
    export_corpus(open_corpus(tmp_path / "a.pt"), tmp_path / "b.pt")
    assert "corpus_starts" not in torch.load(tmp_path / "a.pt")
    assert as_lists(load_batches(tmp_path / "b.pt")) == as_lists(load_batches(tmp_path / "a.pt"))


@pytest.mark.parametrize("travel", [lambda corpus: corpus, lambda c: pickle.loads(pickle.dumps(c))])
def test_a_source_is_known_wherever_the_corpus_goes(tmp_path, monkeypatch, travel):
    monkeypatch.chdir(tmp_path)
    export_corpus(SAMPLE_TEXT, "x.pt", max_length=8)
    corpus, before = travel(open_corpus("x.pt")), contents(tmp_path)
    monkeypatch.chdir(ROOT)
    with pytest.raises(ExplorerError, match="is a source"):
        export_corpus(corpus, tmp_path / "x.pt", seed=1, force=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("flags", [[], ["--shard-size", "9kB"], ["--format", "llmc"]], ids=str)
def test_a_folder_whose_name_is_not_utf8(cli_json, tmp_path, flags):
    (folder := tmp_path / os.fsdecode(b"caf\xe9")).mkdir()
    cli_json("export", SAMPLE, "-o", folder / "x.pt", *SMALL, "--validation", 0.2, *flags)
    assert cli_json("verify", folder / "x.pt")["ok"]
    assert cli_json("info", folder / "x.pt")["tokens"] == len(open_corpus(SAMPLE))


@pytest.mark.parametrize(
    "command",
    [
        "words SAMPLE --force --csv pipe.csv",
        "train SAMPLE --vocab-size 260 --force -o pipe.json",
        "export SAMPLE --force -o pipe.pt",
        "export SAMPLE --force --format llmc -o pipe",
        "info pipe.llmx",
        "info pipe.pt",
        "info pipe.bin",
        "verify pipe.pt",
        "verify pipe.bin",
    ],
)
def test_a_pipe_is_neither_read_nor_replaced(cli, tmp_path, command):
    *words, name = command.replace("SAMPLE", str(SAMPLE)).split()
    os.mkfifo(tmp_path / name)
    outcome = cli(*words, tmp_path / name)
    assert outcome.status == 1
    assert "pipe or a device" in outcome.out + outcome.err
    assert stat.S_ISFIFO((tmp_path / name).stat().st_mode)


def test_no_module_but_its_own_spells_a_formats_name():
    for name in ("nanogpt", "llmc"):  # the other two are everyday words
        modules = ROOT.glob("llmexplorer/**/*.py")
        assert [each.stem for each in modules if f'"{name}"' in each.read_text("utf-8")] == [name]


def test_settings_and_overlap_are_printed(cli, write, tmp_path):
    source = write(SAMPLE_TEXT * 10)
    for command in (["info"], ["export", "-o", tmp_path / "x.pt"]):
        printed = cli(*command, source, "--max-length", 2048).out
        assert "max_length 2048, stride 128" in printed
        assert "93.8 % overlap" in printed
        assert "16×" in printed
