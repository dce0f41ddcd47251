import json
import logging
import os
import random
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing
from logging.handlers import BufferingHandler

import pytest

from llmexplorer import ExplorerError, export_corpus, open_corpus
from llmexplorer.core.base import patterns
from llmexplorer.core.base.work import finish
from llmexplorer.core.cache import entries as cache
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.cluster import run as cluster_run
from llmexplorer.core.columns.signals import measures, measuring
from llmexplorer.core.opening import OpenRequest, open_anything
from llmexplorer.core.sampling.spec import SamplingSpec
from tests.cluster.machines import Machines, eventually
from tests.support import EOT, ROOT, SAMPLE_TEXT, contents, exporting, gpt2_ids

WORDS = SAMPLE_TEXT.replace("<|endoftext|>", "").split()
SHARDS = 12


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    with Machines(tmp_path_factory.mktemp("machines")) as started:
        yield started.start("one", "two")


@pytest.fixture
def texts():
    """Prose with copies and near copies far from their originals."""
    chance = random.Random(0)
    made = [" ".join(chance.choices(WORDS, k=chance.randint(3, 300))) for _ in range(1100)]
    made += [text + chance.choice(["", " Indeed."]) for text in chance.sample(made, 100)]
    chance.shuffle(made)
    return made


@pytest.fixture
def data(texts, write, tmp_path):
    for shard in range(SHARDS):
        own = texts[shard * 100 : (shard + 1) * 100]
        lines = [json.dumps({"text": text, "score": len(text) % 10}) + "\n" for text in own]
        write("".join(lines), f"data/{shard:02}.jsonl")
    write("", "data/05b.txt")
    return tmp_path / "data"


def ids_of(texts):
    return [token for text in texts for token in [*gpt2_ids(text), EOT]]


def tables_of(corpus):
    return {name: corpus.tables.raw(name).tobytes() for name in corpus.tables.sizes}


def finished_entries():
    return {entry for entries in cache.entries_by_key().values() for entry in entries}


def forbid_heavy_work(monkeypatch):
    for name in [
        "building.parts.TextStream",
        "similarity.exact_copies.Spans",
        "cache.spreading.zlib",
        "tokenizers.vocabulary.Vocabulary.bytes_and_offsets",
        "exports.layout.format.blocks",
        "exports.formats.rows.row_format.write_pt",
    ]:
        monkeypatch.setattr(f"llmexplorer.core.{name}", None)


def test_workers_do_the_heavy_work_and_write_a_local_runs_bytes(
    machines, data, texts, write, tmp_path, monkeypatch
):
    recipe = {
        "drop_if": ["score < 1", "text ~ ^The", "bytes_per_token < 4"],
        "decontaminate": write("\n".join(json.dumps({"q": t}) for t in texts[::97]), "quiz.jsonl"),
        "dedupe": "near",
        "split_by": "hash",
        "validation": 0.2,
        "weight": {"score > 7": 1.5},
        "shuffle_documents": True,
    }
    exports = {
        "packed": {"method": "pack", "bos": True, "max_length": 64, "shard_size": "1MB"},
        "tokens.pt": {"format": "tokens"},
        "megatron": {"format": "megatron"},
        "npy": {"format": "npy"},
        "parquet": {"format": "parquet"},
    }

    def everything(folder, **where):
        monkeypatch.setenv("LLMEXPLORER_CACHE_DIR", str(tmp_path / f"{folder}-cache"))
        corpus = open_corpus(data, **where)
        (tmp_path / folder).mkdir()
        for name, settings in exports.items():
            export_corpus(corpus, tmp_path / folder / name, **recipe, **settings)
        found = {
            path.name: path.stat().st_size for path in corpus.tables.lease.folder.glob("found-*")
        }
        return tables_of(corpus), corpus.warnings, found, contents(tmp_path / folder)

    here = everything("here")
    assert len([name for name in here[-1] if name.startswith("packed/train")]) > 2
    forbid_heavy_work(monkeypatch)
    assert everything("there", cluster=machines.address) == here
    assert len(finished_entries()) == cache.usage()[0] == SHARDS + 2  # and no leftovers


def test_one_plain_text_and_a_cluster_named_only_for_the_export(machines, write, tmp_path, cli):
    path = write(SAMPLE_TEXT * 3)
    assert cli("export", path, "-o", tmp_path / "a.pt", "--cluster", machines.address).status == 0
    corpus = open_corpus(path)
    assert corpus.tokens.tolist() == gpt2_ids(SAMPLE_TEXT * 3)
    assert cache.usage()[0] == 1
    export_corpus(corpus, tmp_path / "b.pt")
    with pytest.MonkeyPatch.context() as patch:
        forbid_heavy_work(patch)
        export_corpus(corpus, tmp_path / "c.pt", cluster=machines.address)
    assert len({(tmp_path / name).read_bytes() for name in ("a.pt", "b.pt", "c.pt")}) == 1


@pytest.mark.parametrize("stage", ["Tokenizing", "Writing"])
def test_a_worker_that_ends_midway_costs_only_its_tasks(machines, data, texts, tmp_path, stage):
    machines.add("doomed")
    doomed = machines.address_of("doomed")

    def end_it_at_work(progress):
        is_time = progress.stage == stage and "doomed" in machines.workers
        if is_time and machines.client.processing().get(doomed):
            machines.end("doomed")

    wanted, spec = OpenRequest((data,), {"cluster": machines.address}), SamplingSpec(32, 32)
    corpus = finish(open_anything(wanted), end_it_at_work).corpus
    finish(exporting(corpus, spec, tmp_path / "there", shard_size=40_000), end_it_at_work)
    assert "doomed" not in machines.workers
    assert corpus.tokens.tolist() == ids_of(texts)
    finish(exporting(open_corpus(data), spec, tmp_path / "here", shard_size=40_000))
    assert contents(tmp_path / "there") == contents(tmp_path / "here")


def stop_midway(work, stage):
    with closing(work):
        next(each for each in work if each.stage == stage and 2 <= each.done < each.total)


def test_a_stopped_run_resumes_from_the_finished_parts(machines, data, texts):
    stop_midway(
        open_anything(OpenRequest((data,), {"cluster": machines.address, "jobs": 1})), "Tokenizing"
    )
    kept, reports = finished_entries(), []
    assert 2 <= len(kept) < SHARDS
    wanted = OpenRequest((data,), {"cluster": machines.address})
    assert finish(open_anything(wanted), reports.append).corpus.tokens.tolist() == ids_of(texts)
    assert {each.total for each in reports if each.stage == "Tokenizing"} == {
        SHARDS + 1 - len(kept)
    }


def test_a_stopped_export_leaves_the_earlier_one_whole(machines, data, tmp_path):
    corpus, out = open_corpus(data, cluster=machines.address), tmp_path / "place" / "out"
    out.parent.mkdir()
    export_corpus(corpus, out, shard_size="10MB")
    before = contents(out.parent)
    stop_midway(
        exporting(corpus, SamplingSpec(32, 8), out, shard_size=40_000, force=True), "Writing"
    )
    eventually(lambda: not any(machines.client.processing().values()))
    assert contents(out.parent) == before


def test_bad_input_gives_the_message_of_a_local_run(machines, data, write, cli):
    for name in ("03b", "09b"):
        write('{"text": "fine"}\n{"text": broken\n{"text": "fine"}\n', f"data/{name}.jsonl")
    for arguments in [(data, "--strict"), (write("", "empty.txt"),)]:
        there = cli("info", *arguments, "--cluster", machines.address)
        assert there.status == 1
        assert there == cli("info", *arguments)


def test_damaged_tokens_reach_no_export(machines, data, tmp_path):
    corpus = open_corpus(data, cluster=machines.address)
    with (corpus.tables.lease.folder / "tokens").open("r+b") as file:
        file.seek(200_000)
        file.write(b"\1\2\3\4")
    with pytest.raises(ExplorerError, match="damaged"):
        export_corpus(corpus, tmp_path / "out.pt")


def test_a_worker_with_another_version_is_named(machines, data, tmp_path, cli):
    other = shutil.copytree(ROOT / "llmexplorer", tmp_path / "other" / "llmexplorer")
    with (other / "core" / "corpus" / "parts.py").open("a") as file:
        file.write("# changed\n")
    machines.add("other", PYTHONPATH=str(other.parent))
    try:
        outcome = cli("info", data, "--cluster", machines.address)
        assert outcome.status == 1
        assert f"{machines.address_of('other')} has another version of llmexplorer" in outcome.err
    finally:
        machines.end("other")
    shutil.rmtree(other / "core" / "cluster")  # as in a release without clusters
    machines.add("older", PYTHONPATH=str(other.parent))
    try:
        outcome = cli("info", data, "--cluster", machines.address)
        assert f"{machines.address_of('older')} lacks this version of llmexplorer" in outcome.err
    finally:
        machines.end("older")
    assert not cache.usage()[0]


@pytest.mark.parametrize("hidden", ["data", "corpora", "exports"])
def test_a_worker_without_the_files_is_named(machines, data, tmp_path, cli, hidden):
    def hide(name):
        os.path.exists = lambda path: os.path.lexists(path) and f"/{name}/" not in str(path)

    blind, out = machines.address_of("two"), tmp_path / "exports" / "out.pt"
    out.parent.mkdir()
    machines.client.run(hide, hidden, workers=[blind])
    try:
        outcome = cli("export", data, "-o", out, "--cluster", machines.address)
    finally:
        machines.client.run(hide, "nothing", workers=[blind])
    assert outcome.status == 1
    assert f"The worker {blind} does not see " in outcome.err and f"/{hidden}/" in outcome.err
    assert not contents(out.parent)


def test_a_cluster_without_workers_or_without_its_scheduler(data, tmp_path, monkeypatch):
    monkeypatch.setattr(
        logging.getLogger("distributed.client"), "handlers", [log := BufferingHandler(99)]
    )
    monkeypatch.setattr(cluster_run, "FIRST_WORKER_SECONDS", 0.2)
    monkeypatch.setattr(cluster_run, "ANSWER_SECONDS", 2)
    with Machines(tmp_path) as own:
        wanted = OpenRequest((data,), {"cluster": own.start().address, "jobs": 1})
        with pytest.raises(ExplorerError, match="has no worker"):
            finish(open_anything(wanted))
        own.add("only")
        with pytest.raises(ExplorerError, match="stopped answering"):
            finish(open_anything(wanted), lambda each: each.done and own.scheduler.kill())
    assert finished_entries()
    assert not [record for record in log.buffer if record.exc_info]


def test_a_port_that_says_nothing_is_no_scheduler(data, cli, monkeypatch):
    monkeypatch.setattr(cluster_run, "ANSWER_SECONDS", 0.3)
    open_corpus(data)  # even with nothing left to do
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        outcome = cli("info", data, "--cluster", address)
    assert outcome.status == 1
    assert f"No Dask scheduler answers at {address}." in outcome.err


@pytest.mark.parametrize("address", ["", "127.0.0.1", "tcp://127.0.0.1:99999", "a b:1"])
def test_a_malformed_address_is_wrong_usage(data, cli, address):
    outcome = cli("info", data, "--cluster", address)
    assert outcome.status == 2 and "not the address of a Dask scheduler" in outcome.err


def test_a_cluster_needs_files_and_its_extra(machines, data, tmp_path, monkeypatch):
    with pytest.raises(ExplorerError, match="works on files"):
        export_corpus("Some typed text.", tmp_path / "out.pt", cluster=machines.address)
    monkeypatch.setattr("llmexplorer.core.cache.spreading.find_spec", lambda name: None)
    with pytest.raises(ExplorerError, match="'cluster' extra"):
        open_corpus(data, cluster=machines.address)


def test_work_ends_with_its_caller(machines, write, tmp_path):
    def at_work():
        return any(machines.client.run(lambda dask_worker: len(dask_worker.active_keys)).values())

    path = write(json.dumps({"text": "a" * 80 + "b"}) + "\n", "a.jsonl")
    open_corpus(path)
    command = ["export", path, "--out", tmp_path / "out.pt", "--drop-if", "text ~ ^(a|aa)+$"]
    command = [sys.executable, "-m", "llmexplorer", *command, "--cluster", machines.address]
    with subprocess.Popen(command) as caller:
        try:
            eventually(lambda: all(at_work() and not time.sleep(0.1) for _ in range(10)))
        finally:
            caller.kill()
    eventually(lambda: not at_work(), seconds=patterns.MOST_SECONDS / 2)  # not by the time limit


def test_workers_measure_the_signals(machines, data, texts, monkeypatch):
    corpus = open_corpus(data, cluster=machines.address)
    monkeypatch.setattr(measures, "word_counts", None)
    monkeypatch.setattr(measuring, "CHILDREN", None)
    words = finish(measuring.signal_values(ResultCache(corpus), "words"))
    assert words.tolist() == [len(text.split()) for text in texts]
