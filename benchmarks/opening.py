"""Opening datasets: records against one text, one more shard, and many small files again."""

import shutil

from benchmarks.harness import Bench, in_turn, require
from benchmarks.opening_data import records_of, write_shards, write_small_files
from llmexplorer.core.base.resources import resource
from llmexplorer.core.tokenizers.byte_level import GPT2_ALPHABET, tokenizer_json

OURS, PEERS, PROBES = "llmexplorer", "benchmarks.opening_peers", "benchmarks.probes"


def opening(bench: Bench):
    records = records_of(bench.medium.read_text(encoding="utf-8"))
    for rows in (_records, _one_more_shard, _small_files):
        folder = bench.scratch / "opening"
        folder.mkdir()
        rows(bench, records, folder)
        shutil.rmtree(folder)


def _info(bench, path, cold):
    return lambda: bench.run(OURS, "info", path, cold=cold).seconds


def _checksum(bench, path):
    return bench.run(PROBES, "opening", path).json["checksum"]


def _records(bench, records, folder):
    lines, tables = folder / "lines", folder / "tables"
    write_shards(records, lines, "jsonl.zst", 8)
    write_shards(records, tables, "parquet", 8)
    measures = [_info(bench, path, cold=True) for path in (bench.medium, lines, tables)]
    as_text, as_lines, as_tables = in_turn(2 * bench.repeats - 1, *measures)

    merges = resource("gpt2/merges.txt").read_text(encoding="utf-8").partition("\n")[2]
    table = folder / "tokenizer.json"
    table.write_text(tokenizer_json(GPT2_ALPHABET, merges), encoding="utf-8")
    peer = bench.run(PEERS, "datatrove", lines, table, folder / "datatrove").json
    for path in (tables, lines):
        require(_checksum(bench, path) == peer["checksum"], f"our IDs of {path} and datatrove's")

    work = f"`info` on 75 MB as {len(records):,} records in"
    bench.within(f"{work} `.jsonl.zst`, against one text", as_lines, as_text, 1.5)
    bench.within(f"{work} Parquet, against one text", as_tables, as_text, 1.5)
    work = "the same `.jsonl.zst`, against datatrove with two workers"
    bench.faster(work, as_lines, peer["seconds"], 15)


def _one_more_shard(bench, records, folder):
    halves = write_shards(records, folder / "halves", "jsonl.zst", 2)
    shards = folder / "shards"
    shards.mkdir()
    for number in range(20):
        shutil.copy(halves[number % 2], shards / f"part-{number:05d}.jsonl.zst")
    bench.run(OURS, "info", shards, cold=True)

    def one_more():
        shutil.copy(halves[0], shards / "part-00020.jsonl.zst")  # each copy is a new file
        return bench.run(OURS, "info", shards).seconds

    added = bench.median(one_more)
    checksum = _checksum(bench, shards)
    whole = bench.median(_info(bench, shards, cold=True))
    require(checksum == _checksum(bench, shards), "the IDs with a shard added, and of all at once")
    bench.within("one more shard beside twenty (750 MB), against them all", added, whole, 0.2)


def _small_files(bench, records, folder):
    write_small_files(records[:100_000], folder)
    bench.run(OURS, "info", folder, cold=True)
    ours, peer = (PEERS, "opening_again", folder, bench.small), (PEERS, "listing", folder)
    found = [bench.run(*each).json | {"seconds": 0} for each in (ours, peer)]
    require(found[0] == found[1], "our files and the listed ones")
    inside, listing_inside, whole, listing, least = in_turn(
        2 * bench.repeats - 1,
        lambda: bench.run(*ours).json["seconds"],
        lambda: bench.run(*peer).json["seconds"],
        _info(bench, folder, cold=False),
        lambda: bench.run(*peer).seconds,
        _info(bench, bench.small, cold=False),
    )
    work = f"{found[0]['files']:,} small files again, against listing them with `stat`"
    bench.within(f"`open_corpus` of {work}", inside, listing_inside, 2)
    bench.within(
        f"the same as whole processes; `info` on 20 kB takes {least:.2f} s", whole, listing, 2
    )
