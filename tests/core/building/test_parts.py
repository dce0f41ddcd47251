"""Each file is read and cached alone, and the corpus is its parts in order."""

import json
import multiprocessing
import os
import subprocess
import sys
import zlib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmexplorer import ExplorerError, export_corpus, get_tokenizer, open_corpus
from llmexplorer.core.base.disk.checksums import joined_crc
from llmexplorer.core.base.parallel.processes import in_process
from llmexplorer.core.base.work import finish
from llmexplorer.core.building import builder as building
from llmexplorer.core.building import joining, parts
from llmexplorer.core.building.joining import join_parts
from llmexplorer.core.building.loading import load_texts
from llmexplorer.core.cache import entries as cache
from llmexplorer.core.cache import lending
from llmexplorer.core.cache.spreading import is_intact
from llmexplorer.core.corpus.corpus import LoadRequest
from llmexplorer.core.corpus.places import place_of
from llmexplorer.core.sources.finding.listing import list_sources
from llmexplorer.core.sources.options import ReadingOptions
from tests.support import EOT, SAMPLE_TEXT, fields_of, gpt2_ids

LINES = [line for line in SAMPLE_TEXT.replace("<|endoftext|>", "").split("\n") if line]


def records_of(shard):
    return [{"text": text, f"n{shard % 2}": shard, "tag": f"é{n}"} for n, text in enumerate(LINES)]


@pytest.fixture
def shards(write, tmp_path):
    """A folder of records and plain texts by turns."""

    def add(number):
        if number % 3 == 2:
            return write(f"plain {number}\nsecond line", f"data/{number:02}.txt")
        lines = "".join(json.dumps(record) + "\n" for record in records_of(number))
        return write(lines, f"data/{number:02}.jsonl")

    for number in range(6):
        add(number)
    add.folder = tmp_path / "data"
    return add


@pytest.fixture
def files_read(monkeypatch):
    names, reader = [], parts.TextStream
    monkeypatch.setattr(
        parts,
        "TextStream",
        lambda files, *rest: names.extend(f.name for f in files) or reader(files, *rest),
    )
    return names


def tables_of(corpus):
    return {name: corpus.tables.raw(name).tobytes() for name in corpus.tables.sizes}


def test_parts_join_into_what_a_plain_loop_gives(shards, monkeypatch):
    monkeypatch.setattr(building, "_BATCH_CHARACTERS", 300)
    monkeypatch.setattr("llmexplorer.core.building.joining._COPY_BYTES", 100)
    expected = []
    for n in range(6):
        plain = [{"text": f"plain {n}\nsecond line"}]
        expected += [(n, *each) for each in enumerate(plain if n % 3 == 2 else records_of(n), 1)]
    corpus = open_corpus(shards.folder)
    assert corpus.document_count == len(expected)
    for index, (shard, number, record) in enumerate(expected):
        tokens, is_plain = corpus.document(index), shard % 3 == 2
        assert corpus.ids(tokens.start, tokens.stop) == [*gpt2_ids(record.pop("text")), EOT]
        assert fields_of(corpus, index) == record
        place = place_of(corpus, tokens[-2])
        assert place.source.startswith(f"{shard:02}.")
        assert (place.record, place.line) == ((0, 2) if is_plain else (number, number))
    assert finish(is_intact(corpus))


def test_any_number_of_jobs_and_any_executor_give_the_same_bytes(shards, tmp_path):
    found = []
    for jobs in (1, 2, 7):
        corpus = open_corpus(shards.folder, jobs=jobs)
        (file,) = export_corpus(corpus, tmp_path / f"{jobs}.pt")
        found.append((tables_of(corpus), corpus.warnings, file.read_bytes()))
        del corpus
        assert cache.clear()
    assert found[0] == found[1] == found[2]
    every = parts.parts_of(list_sources([shards.folder], ReadingOptions()))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        lease = cache.begin("0" * 32)
        sizes, _ = finish(join_parts(every, get_tokenizer(), executor, 1, lease))
    assert {name: (lease.folder / name).read_bytes() for name in sizes} == found[0][0]


def test_only_a_new_or_changed_shard_is_read(shards, files_read, write):
    open_corpus(shards.folder)
    files_read.clear()
    shards(6)
    write("changed", "data/02.txt")
    grown = open_corpus(shards.folder).tokens.tolist()
    open_corpus(shards.folder, exclude="*.txt")
    assert sorted(files_read) == ["02.txt", "06.jsonl"]
    cache.clear()
    assert open_corpus(shards.folder).tokens.tolist() == grown


def test_after_cancel_finished_files_are_not_read_again(shards, files_read):
    work = load_texts(LoadRequest((shards.folder,), jobs=1), in_process, with_snapshots=True)
    while len(next(work).partial or []) < 1000:
        pass
    work.close()
    assert len(cache.entries_by_key()) == cache.usage()[0]  # nothing unfinished is left
    files_read.clear()
    assert open_corpus(shards.folder).document_count == 4 * len(LINES) + 2
    assert "00.jsonl" not in files_read


def test_after_a_kill_finished_files_are_not_read_again(shards, files_read):
    script = (
        "import os, sys, llmexplorer; from llmexplorer.core.building import parts\n"
        "read = parts.TextStream\n"
        "parts.TextStream = lambda f, *a: os._exit(9) if f[0].name == '03.jsonl' else read(f, *a)\n"
        "llmexplorer.open_corpus(sys.argv[1], jobs=1)"
    )
    assert subprocess.run([sys.executable, "-c", script, shards.folder]).returncode == 9
    open_corpus(shards.folder)
    assert sorted(files_read) == ["03.jsonl", "04.jsonl", "05.txt"]


def test_a_growing_part_is_shown_before_it_is_finished(write, monkeypatch):
    monkeypatch.setattr(building, "_BATCH_CHARACTERS", 300)
    monkeypatch.setattr(parts, "CHARACTERS_AHEAD", 0)
    monkeypatch.setattr("llmexplorer.core.building.loading._SMALL_BYTES", 10**9)
    paths, snapshots = (write(SAMPLE_TEXT * 300, "a.txt"), write("b", "b.txt")), []
    monkeypatch.setattr(joining, "_POLL_SECONDS", 0.001)
    corpus = finish(
        load_texts(LoadRequest(paths), with_snapshots=True),
        lambda report: snapshots.append(report.partial),
    )
    lengths = [len(each) for each in snapshots if each]
    assert lengths == sorted(lengths)
    assert lengths[0] < len(corpus) - 3
    assert corpus.tokens.tolist() == [*gpt2_ids(SAMPLE_TEXT * 300), EOT, 65, EOT]


def test_the_first_fault_in_order_is_reported(shards, write):
    for name in ("01.jsonl", "04.jsonl"):
        write("{broken\n" + json.dumps({"text": "a"}), f"data/{name}")
    for jobs in (1, 8):
        with pytest.raises(ExplorerError, match=r"01\.jsonl"):
            open_corpus(shards.folder, strict=True, jobs=jobs)


@pytest.fixture
def large_shards(write, tmp_path):
    """Adds a file that is large enough to give up its tokens, and returns the IDs of all."""
    ids = []

    def add():
        text = f"{len(ids)} {SAMPLE_TEXT * 200}"
        write(text, f"large/{len(ids):09}.txt")
        ids.extend([*gpt2_ids(text), EOT])
        return ids

    add(), add()
    add.folder = tmp_path / "large"
    return add


def test_tokens_are_kept_once_as_a_folder_grows(large_shards, files_read):
    for files in (3, 4, 5):
        ids = large_shards()
        corpus = open_corpus(large_shards.folder)
        assert corpus.tokens.tolist() == ids
        assert len(files_read) == files
        assert cache.usage()[1] < 1.3 * corpus.tokens.nbytes
        tables = tables_of(corpus)
        del corpus
    cache.clear()
    assert tables_of(open_corpus(large_shards.folder)) == tables


def test_a_corpus_in_use_outlives_the_one_that_replaces_it(large_shards):
    earlier = open_corpus(large_shards.folder)
    large_shards()
    open_corpus(large_shards.folder)
    assert (earlier.tables.lease.folder / "tokens").read_bytes() == earlier.tokens.tobytes()


@pytest.mark.parametrize("harm", ["changed", "cut short", "evicted", "misplaced"])
def test_tokens_are_borrowed_only_if_they_are_sound(large_shards, harm):
    lender = open_corpus(large_shards.folder).tables.lease.folder
    tokens, places = lender / "tokens", lender / "parts.json"
    stored = tokens.read_bytes()
    if harm == "changed":
        tokens.write_bytes(stored[:9000] + b"\1\1" + stored[9002:])
    elif harm == "cut short":
        tokens.write_bytes(stored[:9000])
    elif harm == "evicted":
        cache.discard(lender)
    else:
        moved = {key: [2, size] for key, (_, size) in json.loads(places.read_text()).items()}
        places.write_text(json.dumps(moved))
    ids = large_shards()
    assert open_corpus(large_shards.folder).tokens.tolist() == ids


def test_a_damaged_part_never_reaches_an_export(shards, write, tmp_path, monkeypatch):
    monkeypatch.setattr(lending, "_FEWEST_BYTES", 10**9)
    big = write(SAMPLE_TEXT * 200, "data/big.txt")
    folders = open_corpus(shards.folder).facts.part_folders
    tokens = Path(folders[-1], "tokens")
    status = tokens.stat()
    with tokens.open("r+b") as file:
        file.seek(9000)
        file.write(b"\1\1")
    os.utime(tokens, ns=(status.st_atime_ns, status.st_mtime_ns))
    shards(6)
    with pytest.raises(ExplorerError, match="damaged"):
        export_corpus(open_corpus(shards.folder), tmp_path / "x.pt")
    ids = gpt2_ids(big.read_text("utf-8"))
    assert open_corpus(shards.folder).tokens[-len(ids) - 1 : -1].tolist() == ids


def test_a_cache_too_small_for_its_parts_still_opens(shards, monkeypatch):
    monkeypatch.setenv("LLMEXPLORER_CACHE_SIZE", "1")
    assert open_corpus(shards.folder).document_count == 4 * len(LINES) + 2


def test_very_many_tiny_files_share_parts_that_stay_put(write, tmp_path, files_read):
    for number in range(3000):
        write(f"file {number}", f"tiny/{number:04}.txt")
    assert open_corpus(tmp_path / "tiny").document_count == 3000
    assert cache.usage()[0] < 30
    files_read.clear()
    write("first of all", "tiny/-.txt")
    corpus = open_corpus(tmp_path / "tiny")
    assert len(files_read) < 1500
    assert str(place_of(corpus, len(corpus) - 1)) == "2999.txt, line 1"


@pytest.mark.parametrize("jobs", [0, -1, 65])
def test_a_senseless_number_of_jobs_is_wrong_usage(cli, shards, jobs):
    assert cli("info", shards.folder, "--jobs", jobs).status == 2


@given(st.binary(max_size=300), st.binary(max_size=3000))
def test_checksums_join(first, second):
    joined = joined_crc(zlib.crc32(first), zlib.crc32(second), len(second))
    assert joined == zlib.crc32(first + second)
