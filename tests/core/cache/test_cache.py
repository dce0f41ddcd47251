import errno
import hashlib
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from llmexplorer import ExplorerError, open_corpus
from llmexplorer.core.base.parallel.processes import in_process
from llmexplorer.core.base.work import finish
from llmexplorer.core.building import builder as building
from llmexplorer.core.building import loading
from llmexplorer.core.cache import entries as cache
from llmexplorer.core.corpus.corpus import LoadRequest
from llmexplorer.core.corpus.tables import TableWriter
from tests.support import SAMPLE, SAMPLE_TEXT, SMALL, gpt2_ids


def entries():
    return sorted((cache.cache_folder() / "corpora").iterdir())


def test_a_second_opening_does_not_tokenize(monkeypatch):
    first = open_corpus(SAMPLE)
    monkeypatch.setattr(loading.CachedCorpus, "fill", None)
    again = open_corpus(SAMPLE)
    assert isinstance(again.tokens, np.memmap)
    assert again.tokens.tolist() == first.tokens.tolist() == gpt2_ids(SAMPLE_TEXT)
    assert (
        first.facts.sources
        == again.facts.sources
        == pickle.loads(pickle.dumps(again)).facts.sources
    )
    assert again.facts.sources != []


def test_options_are_part_of_the_identity(write):
    path = write("a\r\nb")
    assert open_corpus(path).tokens.tolist() == [64, 198, 65]
    assert open_corpus(path, keep_newlines=True).tokens.tolist() == [64, 201, 198, 65]


def test_a_changed_source_is_noticed(write):
    corpus = open_corpus(path := write("one two"))
    assert not corpus.changed_on_disk()
    write("one ten")
    os.utime(path, ns=(1, 1))
    assert corpus.changed_on_disk()
    assert open_corpus(path).tokens.tolist() == gpt2_ids("one ten")


def test_a_source_that_changes_while_it_is_read_is_refused(write):
    work = loading.load_texts(LoadRequest((write("one two"),)))
    while next(work).stage != "Tokenizing":
        pass
    write("one two three")
    with pytest.raises(ExplorerError, match="changed while"):
        finish(work)
    assert entries() == []


@pytest.mark.parametrize("name", ["tokens", "marks", "corpus.json", "sources.json"])
@pytest.mark.parametrize(
    "damage",
    [
        Path.unlink,
        lambda path: path.write_bytes(path.read_bytes()[:9]),
        lambda path: path.write_bytes(path.read_bytes().replace(b"\0", b"\1").replace(b"1", b"2")),
        lambda path: path.write_bytes(b"[]"),
    ],
)
def test_a_damaged_entry_is_rebuilt(name, damage):
    open_corpus(SAMPLE)
    damage(entries()[0] / name)
    again = open_corpus(SAMPLE)
    assert again.tokens.tolist() == gpt2_ids(SAMPLE_TEXT)
    assert again.facts.sources[0]["sha256"] == hashlib.sha256(SAMPLE.read_bytes()).hexdigest()
    assert len(entries()) == 1


def test_silent_damage_never_reaches_an_export(write, cli, tmp_path):
    open_corpus(path := write(SAMPLE_TEXT * 200))
    tokens = entries()[0] / "tokens"
    status = tokens.stat()
    with tokens.open("r+b") as file:
        file.seek(9000)
        file.write(b"\1\1")
    os.utime(tokens, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "damaged" in cli("export", path, "-o", tmp_path / "x.pt", *SMALL).err
    assert cli("export", path, "-o", tmp_path / "x.pt", *SMALL).status == 0


def test_a_kill_leaves_nothing_that_is_mistaken_for_a_corpus():
    script = (
        "import os, sys, llmexplorer; from llmexplorer.core.cache import entries\n"
        "entries.commit = lambda *_: os._exit(9); llmexplorer.open_corpus(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", script, SAMPLE]).returncode == 9
    (leftover,) = entries()
    assert open_corpus(SAMPLE).tokens.tolist() == gpt2_ids(SAMPLE_TEXT)
    assert not leftover.exists()


def test_instances_at_once(write):
    path = write(SAMPLE_TEXT * 100)
    command = [sys.executable, "-m", "llmexplorer", "tokenize", path, "--json"]
    with ThreadPoolExecutor(3) as pool:
        outputs = set(pool.map(subprocess.check_output, [command] * 3))
    assert len(outputs) == 1
    assert open_corpus(path).tokens.tolist() == gpt2_ids(SAMPLE_TEXT * 100)


def test_eviction_takes_the_least_recently_used_and_spares_those_in_use(write, monkeypatch):
    paths = [write(f"{name} {SAMPLE_TEXT * 20}", name) for name in "abcd"]
    folders = [open_corpus(path).tables.lease.folder for path in paths[:3]]
    held = open_corpus(paths[0])
    for age, folder in enumerate(folders):
        os.utime(folder, (age, age))
    open_corpus(paths[1])
    monkeypatch.setenv("LLMEXPLORER_CACHE_SIZE", str(cache.usage()[1] + 1000))
    open_corpus(paths[3])
    assert [folder.exists() for folder in folders] == [True, True, False]
    assert cache.clear() > 0
    assert entries() == [held.tables.lease.folder]


def test_clearing_leaves_other_files_alone(cli_json):
    open_corpus(SAMPLE)
    (other := cache.cache_folder() / "corpora" / "notes").mkdir()
    assert cli_json("cache")["entries"] == 1
    assert cli_json("cache", "--clear")["entries"] == 0
    assert other.exists()


def test_a_cache_that_cannot_be_written_has_a_stand_in(write, monkeypatch):
    monkeypatch.setenv("LLMEXPLORER_CACHE_DIR", str(write("", "a file") / "cache"))
    corpus = open_corpus(SAMPLE)
    assert corpus.tokens.tolist() == gpt2_ids(SAMPLE_TEXT)
    assert "LLMEXPLORER_CACHE_DIR" in corpus.warnings[0]


def test_a_full_cache_disk_is_explained(monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(TableWriter, "append", fail)
    with pytest.raises(ExplorerError, match=r"LLMEXPLORER_CACHE_DIR.*disk is full"):
        open_corpus(SAMPLE)
    assert entries() == []


@pytest.fixture
def large(write):
    return write(SAMPLE_TEXT * (2 * building._BATCH_CHARACTERS // len(SAMPLE_TEXT)))


def test_snapshots_are_growing_prefixes_of_the_corpus(large):
    reports = []
    corpus = finish(
        loading.load_texts(LoadRequest((large,)), in_process, with_snapshots=True), reports.append
    )
    snapshots = [report.partial for report in reports if report.partial]
    assert 0 < len(snapshots[0]) < len(snapshots[1]) < len(corpus)
    for snapshot in snapshots:
        assert not snapshot.complete
        assert np.array_equal(snapshot.tokens, corpus.tokens[: len(snapshot)])


def test_cancelling_leaves_no_entry(large):
    work = loading.load_texts(LoadRequest((large,)), in_process, with_snapshots=True)
    while not next(work).done:
        pass
    work.close()
    assert entries() == []
