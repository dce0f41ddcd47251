"""Counting words, and training BPE on them."""

import statistics

from benchmarks.harness import Bench, require

OURS, PEERS = "llmexplorer", "benchmarks.peers"


def _against_opening(bench, path, size, times):
    # In turn, since a shared machine's pace drifts. Both start with an empty cache.
    rounds = [
        [bench.run(OURS, command, path, cold=True).seconds for command in ("words", "info")]
        for _ in range(bench.repeats)
    ]
    ours, opening = map(statistics.median, zip(*rounds, strict=True))
    bench.within(
        f"`words` on {size}, opening included, against a first opening", ours, opening, times
    )


def words(bench: Bench):
    expected = bench.run(PEERS, "plain_words", bench.medium).json
    ours = bench.run(OURS, "words", bench.medium, "--json").json
    require(ours == expected, "our words and a plain loop's")
    _against_opening(bench, bench.medium, "75 MB", 4)

    command = "words", bench.large, "--json", "--limit", 1000
    run = bench.run(OURS, *command, cold=True, watch_memory=True)
    once = {row["word"]: row["count"] for row in expected["split_words"]}
    for row in run.json["split_words"]:  # a word may change at each place where two copies meet
        require(abs(row["count"] - 10 * once[row["word"]]) < 10, "the words of ten copies and one")
    _against_opening(bench, bench.large, "750 MB", 3)
    megabytes = f"{run.peak_bytes / 1e6:.0f} MB"
    bench.report("peak memory, open and `words` on 750 MB", megabytes, "1 GB", run.peak_bytes < 1e9)


def training(bench: Bench):
    text, out = bench.excerpt("20MB.txt", 20_000_000), bench.scratch / "tokenizer.json"
    command = "train", text, "--vocab-size", 32_768, "-o", out, "--force", "--json"
    ours, peer = [], []
    for _ in range(bench.repeats):
        theirs = bench.run(PEERS, "rustbpe", text, 32_767).json  # it has no end-of-text token
        run = bench.run(OURS, *command, cold=True)
        merges = [merge["token"] for merge in run.json["merges"]]
        require(merges == theirs["tokens"], "our merges and rustbpe's")
        ours.append(run.seconds)
        peer.append(theirs["seconds"])
    work = "`train` of 32,768 entries on 20 MB, against rustbpe"
    bench.within(work, statistics.median(ours), statistics.median(peer), 2)
