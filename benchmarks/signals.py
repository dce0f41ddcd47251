"""The quality presets and `language`, against a first opening, datatrove and py3langid."""

import json
import os
import sys
import time
from pathlib import Path

from benchmarks.harness import Bench
from benchmarks.recipes import tenfold_of

_PRESETS = ("--quality", "gopher", "--quality", "fineweb")
_SAMPLE_BYTES = 500_000


def signals(bench: Bench):
    folder = bench.dataset / "data"
    cpu_seconds = _presets(bench, folder, "the dataset")
    cpu_seconds -= _added(bench, folder)[1]  # the start, which datatrove is spared too
    peers = bench.run(__name__, folder).json
    work = "both presets in CPU time, against datatrove's three filters (timed on a sample)"
    bench.faster(work, cpu_seconds, peers["datatrove"], 50)
    ours, _, _ = _added(bench, folder, "--keep-if", "signal.language = en")
    cores = os.cpu_count() or 1
    work = f"`language`, against py3langid's time over {cores} cores (timed on a sample)"
    bench.within(work, ours, peers["py3langid"] / cores, 1.25)


def signals_tenfold(bench: Bench):
    _presets(bench, tenfold_of(bench), "ten times the dataset")


def signals_of_one_document(bench: Bench):
    path = bench.scratch / "one-line.txt"
    path.write_bytes(b" ".join(bench.medium.read_bytes().replace(b"<|", b"").split()) * 4)
    # The presets drop so long a document, and a recipe that keeps nothing is refused.
    sources = path, bench.dataset / "data"
    run = bench.run("llmexplorer", "info", *sources, *_PRESETS, cold=True, watch_memory=True)
    _report_memory(bench, "one line of 300 MB beside the dataset", run.peak_bytes)


def _presets(bench, folder, title):
    opening = bench.run("llmexplorer", "info", folder, cold=True).seconds
    seconds, cpu_seconds, peak = _added(bench, folder, *_PRESETS)
    bench.within(f"both presets on {title}, against a first opening", seconds, opening, 6)
    _report_memory(bench, title, peak)
    return cpu_seconds


def _report_memory(bench, title, peak):
    bench.report(
        f"peak memory, both presets on {title}", f"{peak / 1e6:.0f} MB", "1 GB", peak < 1e9
    )


def _added(bench, folder, *flags):
    """The seconds, CPU seconds and memory of `info` with these flags, on cached tokens."""
    before = os.times()
    run = bench.run("llmexplorer", "info", folder, *flags, watch_memory=True)
    after = os.times()
    cpu = after.children_user + after.children_system
    return run.seconds, cpu - before.children_user - before.children_system, run.peak_bytes


def peers(folder):
    """The CPU seconds that each would take for the whole folder, without its start."""
    import py3langid
    from datatrove.data import Document
    from datatrove.pipeline import filters

    from llmexplorer import open_corpus
    from llmexplorer.core.corpus.documents import texts_in_blocks

    texts = [text for _, some in texts_in_blocks(open_corpus(folder)) for text in some]
    size = sum(map(len, texts))
    sample = texts[:: max(1, size // _SAMPLE_BYTES)]
    three = [
        filters.GopherRepetitionFilter(),
        filters.GopherQualityFilter(),
        filters.FineWebQualityFilter(),
    ]

    def datatrove(text):
        # Each filter sees every document, as each of our signals does.
        return text.strip() and [each.filter(Document(text, "0")) for each in three]

    seconds = {}
    for name, function in (("datatrove", datatrove), ("py3langid", py3langid.classify)):
        function("This loads the model.")
        start = time.process_time()
        for text in sample:
            function(text.decode(errors="replace"))
        seconds[name] = (time.process_time() - start) * size / sum(map(len, sample))
    return seconds


if __name__ == "__main__":
    print(json.dumps(peers(Path(sys.argv[1]))))
