"""The rows of the table, in groups that can be run alone."""

import statistics

from benchmarks.chats import chats
from benchmarks.cluster import cluster
from benchmarks.crawls import crawls
from benchmarks.earlier import earlier
from benchmarks.edits import edits, edits_tenfold
from benchmarks.harness import Bench, in_turn, require
from benchmarks.loaders import loaders
from benchmarks.losses import losses
from benchmarks.model_stalls import model_stalls
from benchmarks.opening import opening
from benchmarks.packing import packing
from benchmarks.peers import checksum_of_batches
from benchmarks.recipes import recipes, recipes_tenfold, thresholds, thresholds_tenfold
from benchmarks.searching import searching
from benchmarks.signals import signals, signals_of_one_document, signals_tenfold
from benchmarks.trials import trials
from benchmarks.words import training, words
from llmexplorer.core.base.resources import resource
from llmexplorer.core.tokenizers.byte_level import GPT2_ALPHABET, tokenizer_json

OURS, PEERS, PROBES = "llmexplorer", "benchmarks.peers", "benchmarks.probes"


def _inside(bench, module, *arguments, cold=False):
    """The median of the time that a peer or a probe reports, and its last report."""
    reports = []

    def once():
        reports.append(bench.run(module, *arguments, cold=cold).json)
        return reports[-1]["seconds"]

    return bench.median(once), reports[-1]


def _profile(bench, work, *probe):
    runs = [bench.run(PROBES, *probe, cold=True).json for _ in range(bench.repeats)]
    medians = {stage: statistics.median(run[stage] for run in runs) for stage in runs[0]}
    profile = "; ".join(f"{stage} {seconds * 1000:.0f} ms" for stage, seconds in medians.items())
    bench.rows.append(f"| where the time of {work} goes | {profile} | | |")


def info(bench: Bench):
    checksum = bench.run(PROBES, "opening", bench.medium).json["checksum"]

    def tiktoken():
        theirs = bench.run(PEERS, "tiktoken", bench.medium).json
        require(theirs["checksum"] == checksum, "our IDs and tiktoken's")
        return theirs["seconds"]

    ours, peer = in_turn(
        2 * bench.repeats - 1,
        lambda: bench.run(OURS, "info", bench.medium, cold=True).seconds,
        tiktoken,
    )
    bench.faster("`info` on 75 MB, against `tiktoken.encode`", ours, peer, 8)
    _profile(bench, "opening 75 MB", "opening_stages", bench.medium)


def export(bench: Bench):
    from llmexplorer import load_batches

    out = bench.scratch / "out.pt"
    book = bench.run(PEERS, "book", bench.medium, out).json
    for name, times in [("batches", 10), ("tokens", 18)]:

        def once(name=name):
            out.unlink()
            return bench.run(OURS, "export", bench.medium, "-o", out, "--format", name, cold=True)

        ours = bench.median(lambda: once().seconds)
        require(checksum_of_batches(load_batches(out)) == book["checksum"], "ours and the book's")
        work = f"`export --format {name}` of 75 MB, against the book's way"
        bench.faster(work, ours, book["seconds"], times)
    out.unlink()


def documents(bench: Bench):
    records = bench.dataset / "data"

    def opening_anew():
        return bench.run(OURS, "info", records, cold=True).seconds

    opened, listed = in_turn(
        bench.repeats, opening_anew, lambda: bench.run(OURS, "documents", records, "--json").seconds
    )
    bench.within("`documents --json` of a dataset, against opening it", listed, opened, 1)


def tokenizing(bench: Bench):
    merges = resource("gpt2/merges.txt").read_text(encoding="utf-8").partition("\n")[2]
    table = bench.scratch / "gpt2.json"
    table.write_text(tokenizer_json(GPT2_ALPHABET, merges), encoding="utf-8")
    peer, theirs = _inside(bench, PEERS, "gigatoken", bench.large, table)
    ours, ids = _inside(bench, PROBES, "opening", bench.large, cold=True)
    require(ids["checksum"] == theirs["checksum"], "our IDs and gigatoken's")
    bench.within("tokenizing 750 MB to the cache, against gigatoken", ours, peer, 2)
    _profile(bench, "opening 750 MB", "opening_stages", bench.large)
    bench.run(PROBES, "opening", bench.small)
    again, small = (
        _inside(bench, PROBES, "opening", path)[0] for path in (bench.large, bench.small)
    )
    bench.within("opening 750 MB again, against 20 kB again", again, small, 1.5)


def launch(bench: Bench):
    reports = {}

    def timed(*command):
        def once():
            reports.setdefault(command[-1], []).append(bench.run(*command, cold=True).json)
            return reports[command[-1]][-1]["seconds"]

        return once

    empty, small, large = in_turn(
        7 * bench.repeats,
        timed(PEERS, "empty_window"),
        timed(PROBES, "launch", bench.small),
        timed(PROBES, "launch", bench.large),
    )
    bench.within("launch to tokens, 750 MB uncached, against 20 kB", large, small, 1.5)
    bench.within("launch to tokens, 20 kB, against an empty window", small, empty, 3.5)
    whole = statistics.median(report["whole"] for report in reports[bench.small])
    measured = f"{whole:.2f} s against {empty:.2f} s: {whole / empty:.2f}×"
    bench.rows.append(f"| the same until the cards and menus are filled | {measured} | | |")
    _profile(bench, "a launch", "stages")


def frames(bench: Bench):
    runs = {path: [] for path in (bench.small, bench.large)}
    for _ in range(bench.repeats):
        for path, reports in runs.items():
            reports.append(bench.run(PROBES, "frames", path).json)
    for key, work in [("scroll", "a scroll step"), ("spin", "a spin-box change")]:
        times = [[1000 * report[key] for report in reports] for reports in runs.values()]
        small, large = map(statistics.median, times)
        worst = max(map(max, times))
        measured = f"{large:.1f} ms at 750 MB, {small:.1f} ms at 20 kB; {worst:.1f} ms at worst"
        met = worst <= 1000 / 60 and large <= 1.5 * small
        bench.report(f"{work}, 95th percentile", measured, "16.7 ms in every run, and 1.5×", met)


def stalls(bench: Bench):
    run = bench.run(
        PROBES, "stalls", bench.large, bench.scratch / "out.pt", 512, cold=True, watch_memory=True
    )
    for work, seconds in run.json.items():
        bench.report(
            f"longest stall, {work} 750 MB", f"{seconds * 1000:.0f} ms", "100 ms", seconds <= 0.1
        )
    megabytes = f"{run.peak_bytes / 1e6:.0f} MB"
    bench.report("peak memory of the window meanwhile", megabytes, "1 GB", run.peak_bytes < 1e9)


def tabs(bench: Bench):
    for name, (stall, seconds) in bench.run(PROBES, "tabs", bench.large).json.items():
        measured = f"{stall * 1000:.0f} ms; whole after {seconds:.0f} s"
        bench.report(f"longest stall, {name} on 750 MB", measured, "100 ms", stall <= 0.1)


def _memory(bench, corpus, size, stride):
    out = bench.scratch / "out.pt"
    run = bench.run(
        OURS, "export", corpus, "-o", out, "--stride", stride, cold=True, watch_memory=True
    )
    out.unlink()
    pace = run.seconds / (corpus.stat().st_size / 1e9)
    measured = f"{run.peak_bytes / 1e6:.0f} MB; {run.seconds:.1f} s, or {pace:.0f} s/GB"
    work = f"peak memory, open and export {size} at stride {stride:,}"
    bench.report(work, measured, "1 GB", run.peak_bytes < 1e9)


def memory(bench: Bench):
    for stride in (128, 4096):
        _memory(bench, bench.medium, "75 MB", stride)
        _memory(bench, bench.large, "750 MB", stride)


def huge(bench: Bench):
    _memory(bench, bench.copies(100), "7.5 GB", 4096)


USUAL = [
    info,
    export,
    earlier,
    documents,
    tokenizing,
    opening,
    crawls,
    chats,
    launch,
    frames,
    stalls,
    memory,
    words,
    training,
    searching,
    loaders,
    tabs,
    model_stalls,
    recipes,
    edits,
    thresholds,
    packing,
    losses,
    signals,
    signals_of_one_document,
    trials,
]
ALL = {
    group.__name__: group
    for group in [
        *USUAL,
        huge,
        edits_tenfold,
        recipes_tenfold,
        thresholds_tenfold,
        signals_tenfold,
        cluster,
    ]
}
