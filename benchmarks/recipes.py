"""The steps of a recipe on a messy dataset, and on ten times its documents."""

import json
import random
import shutil
from itertools import islice, permutations

from benchmarks.harness import Bench, require
from benchmarks.recipe_peers import records_of
from llmexplorer.core.similarity.plain_words import runs_of, words_of

OURS, PEERS, PROBES = "llmexplorer", "benchmarks.recipe_peers", "benchmarks.recipe_probes"
PAIRS_CHECKED = 4000  # of ours, and of the peer's
RECORDS_IN_A_SHARD = 30_000


def recipes(bench: Bench):
    _measure(bench, bench.dataset / "data", "the dataset", ["tokens", "batches"], bench.repeats)


def recipes_tenfold(bench: Bench):
    folder = tenfold_of(bench)
    seconds = _measure(bench, folder, "ten times the dataset", ["tokens"], 1)
    _window(bench, folder)
    bench.run(OURS, "info", bench.dataset / "data", cold=True)
    for work, flags in _steps(bench).items():
        once = _step(bench, bench.dataset / "data", flags).seconds
        # A quarter over, for sorting and for tables that outgrow the processor's cache.
        bench.within(f"{work}, ten times the documents against once", seconds[work], once, 12.5)


def thresholds(bench: Bench):
    _thresholds(bench, bench.dataset / "data")


def thresholds_tenfold(bench: Bench):
    _thresholds(bench, tenfold_of(bench))


def _thresholds(bench, folder):
    found = bench.run(PROBES, "thresholds", folder).json
    for key, work in [
        ("counts", "a changed threshold of both presets to new counts in the window"),
        ("drag", "a step of a drag to the documents on either side"),
    ]:
        title, seconds = f"{work}, {found['documents']:,} documents", found[key]
        bench.report(title, f"{seconds * 1000:.0f} ms", "100 ms", seconds <= 0.1)


def _steps(bench):
    return {
        "exact copies": ["--dedupe", "exact"],
        "a hash split": ["--split-by", "hash", "--validation", 0.1],
        "overlap": ["--decontaminate", bench.dataset / "quiz.jsonl"],
        "near copies": ["--dedupe", "near"],
    }


def _forget_findings(bench):
    for path in (bench.scratch / "cache").rglob("found-*.npz"):
        path.unlink()


def _step(bench, folder, flags):
    """A whole `info`, with the tokens cached and nothing else."""
    _forget_findings(bench)
    return bench.run(OURS, "info", folder, *flags, watch_memory=True)


def _middle(runs):
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def _measure(bench, folder, name, formats, rounds):
    opening = _middle([bench.run(OURS, "info", folder, cold=True) for _ in range(rounds)]).seconds
    runs, found = {}, {}
    for work, flags in _steps(bench).items():
        runs[work] = _middle([_step(bench, folder, flags) for _ in range(rounds)])
        if work in ("overlap", "near copies"):
            found[work] = dict(bench.run(PROBES, "matches", folder, flags[0][2:], flags[1]).json)
    for work, times in [("exact copies", 0.5), ("a hash split", 0.5), ("overlap", 2)]:
        title = f"{work} in {name}, against a first opening"
        bench.within(title, runs[work].seconds, opening, times)
    peer = bench.run(PEERS, "rensa", folder).json
    title = f"near copies in {name}, confirmed, against a script over rensa"
    bench.within(title, runs["near copies"].seconds, peer["seconds"], 1)
    _check(bench, folder, found["near copies"], peer["pairs"], found["overlap"])
    peak = max(run.peak_bytes for run in runs.values())
    bench.report(
        f"peak memory of these steps in {name}", f"{peak / 1e6:.0f} MB", "1 GB", peak < 1e9
    )
    for format_name in formats:
        _export(bench, folder, name, format_name)
    return {work: run.seconds for work, run in runs.items()}


def _check(bench, folder, originals, proposed, overlapping):
    """Holds the results to plain sets of words. The pairs to find are those that rensa proposes."""
    texts, leaks = [], set()
    for number, record in enumerate(records_of(folder)):
        texts.append(record["text"])
        if record["planted"] == "leak":
            leaks.add(number)

    def similarities(pairs):
        unequal = [(one, other) for one, other in pairs if texts[one] != texts[other]]
        some = random.Random(0).sample(unequal, min(PAIRS_CHECKED, len(unequal)))
        return {(one, other): _similarity(texts[one], texts[other]) for one, other in some}

    require(not originals.keys() & set(originals.values()), "an original was itself dropped")
    ours = similarities(originals.items())
    require(min(ours.values()) >= 0.8, "a near copy is under 0.8")
    close = [pair for pair, similarity in similarities(proposed).items() if similarity >= 0.9]
    recall = sum(one in originals or other in originals for one, other in close) / len(close)
    measured = f"{recall:.1%} of {len(close):,}; none of {len(ours):,} under 0.8"
    bench.report("near copies found, of pairs at 0.9 or more", measured, "95 %", recall >= 0.95)
    caught = len(leaks & overlapping.keys())
    bench.report("planted leaks found", f"{caught} of {len(leaks)}", "all", caught == len(leaks))


def _similarity(*texts):
    ours, theirs = (set(runs_of([word.folded for word in words_of(text)], 5)) for text in texts)
    return len(ours & theirs) / max(1, len(ours | theirs))


def _export(bench, folder, name, format_name):
    out = bench.scratch / "exported"

    def once(*flags):
        out.mkdir()
        command = "export", folder, "-o", out / "out.pt", "--format", format_name
        seconds = bench.run(OURS, *command, "--stride", 256, *flags).seconds
        size = sum(path.stat().st_size for path in out.rglob("*"))
        shutil.rmtree(out)
        return seconds, size

    # It drops little, so that the start of the process weighs alike on both.
    flags = "--drop-if", "score < 0.1", "--dedupe", "exact"
    for recipe, more in [("a recipe", ()), ("a recipe that shuffles", ("--shuffle-documents",))]:
        rounds = [(*once(), *once(*flags, *more)) for _ in range(3 * bench.repeats)]  # all short
        plain, plain_size, ours, size = (
            sorted(each)[len(each) // 2] for each in zip(*rounds, strict=True)
        )
        title = f"`export --format {format_name}` of {name} with {recipe}, against as much without"
        bench.within(title, ours, plain * size / plain_size, 1.3)


def _window(bench, folder):
    _forget_findings(bench)
    run = bench.run(PROBES, "window", folder, bench.dataset / "quiz.jsonl", watch_memory=True)
    for name, seconds in run.json["rules"].items():
        work = f"a rule on {name} to new counts in the window, {run.json['documents']:,} documents"
        bench.report(work, f"{seconds * 1000:.0f} ms", "100 ms", seconds <= 0.1)
    stall, peak = run.json["stall"], run.peak_bytes
    work = "longest stall, overlap and near copies"
    bench.report(work, f"{stall * 1000:.0f} ms", "100 ms", stall <= 0.1)
    bench.report("peak memory of the window meanwhile", f"{peak / 1e6:.0f} MB", "1 GB", peak < 1e9)


def tenfold_of(bench):
    """Writes ten versions of each document, which keep its tokens and its copies."""
    source, folder = bench.dataset / "data", bench.scratch / "tenfold"
    if folder.exists():
        return folder
    folder.mkdir()
    orders = list(permutations(range(4)))[::2][:10]
    versions = (
        _version(record, number, order) if number else record
        for number, order in enumerate(orders)
        for record in records_of(source)
    )
    shard = 0
    while records := list(islice(versions, RECORDS_IN_A_SHARD)):
        lines = "".join(json.dumps(record) + "\n" for record in records)
        (folder / f"part-{shard:05d}.jsonl").write_text(lines, encoding="utf-8")
        shard += 1
    return folder


def _version(record, number, order):
    """Every four words change places, so that versions share hardly a run of five."""
    words = record["text"].split(" ")
    moved, stop = words.copy(), len(words) // 4 * 4
    for place, origin in enumerate(order):
        moved[place:stop:4] = words[origin:stop:4]
    return record | {"text": f"{number} {' '.join(moved)}", "planted": ""}
