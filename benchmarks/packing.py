"""Planning and exporting `pack`, against TRL, against ten times fewer documents, and sliding."""

import random
import shutil
from itertools import cycle, islice

from benchmarks.harness import Bench, require
from benchmarks.packing_probes import LENGTH

OURS, PROBES = "llmexplorer", "benchmarks.packing_probes"


def packing(bench: Bench):
    folder = bench.dataset / "data"
    bench.run(OURS, "info", folder)
    _against_trl(bench, folder)
    _ten_million(bench)
    _ten_million_in_the_app(bench)
    _export(bench, folder)


def _against_trl(bench, folder):
    found = bench.run(PROBES, "against_trl", folder, bench.repeats).json
    require(found["inputs"] == found["peer_inputs"], "TRL packed other lengths")
    bench.faster("planning `pack`, against TRL's `bfd_split`", found["seconds"], found["peer"], 10)
    rows, peer, bound = found["rows"], found["peer_rows"], -(-found["inputs"] // LENGTH)
    bench.report("its rows, against TRL's", f"{rows:,} against {peer:,}", "no more", rows <= peer)
    over = rows / bound - 1
    bench.report("its rows, over the lower bound", f"{over:.3%}", "0.1 %", over <= 0.001)


def _ten_million(bench):
    once = bench.median(lambda: bench.run(PROBES, "synthetic", 10**6).json["seconds"])
    run = bench.run(PROBES, "synthetic", 10**7, watch_memory=True)
    # A quarter over, for sorting and for tables that outgrow the processor's cache.
    bench.within("packing 10M documents, against 1M", run.json["seconds"], once, 12.5)
    peak, stall = run.peak_bytes, run.json["stall"]
    bench.report("peak memory meanwhile", f"{peak / 1e6:.0f} MB", "1 GB", peak < 1e9)
    bench.report("another thread's longest wait", f"{stall * 1000:.0f} ms", "16 ms", stall <= 0.016)


def _ten_million_in_the_app(bench):
    path = _short_lines(bench, 10**7)
    bench.run(OURS, "info", path, "--document-per", "line")
    run = bench.run(PROBES, "window", path, watch_memory=True)
    path.unlink()
    found, peak = run.json, run.peak_bytes
    require(found["documents"] == 10**7, "the app read other documents than the file's lines")
    for name, seconds in found["spin"].items():
        work = f"a step of `{name}` with `pack` on 10M documents, 95th percentile"
        bench.report(work, f"{seconds * 1000:.1f} ms", "16.7 ms", seconds <= 1 / 60)
    stall = found["stall"]
    bench.report("the app's longest stall", f"{stall * 1000:.0f} ms", "100 ms", stall < 0.1)
    bench.report("the app's peak memory", f"{peak / 1e6:.0f} MB", "1 GB", peak < 1e9)


def _short_lines(bench, count):
    """Writes the corpus's words, over and over, in lines of one to ten."""
    text = bench.excerpt("words.txt", 5_000_000).read_text("utf-8")
    words, sizes = cycle(text.split()), random.Random(0).choices(range(1, 11), k=count)
    path = bench.scratch / "lines.txt"
    with path.open("w", encoding="utf-8") as file:
        file.writelines(" ".join(islice(words, size)) + "\n" for size in sizes)
    return path


def _export(bench, folder):
    out = bench.scratch / "exported"

    def seconds_a_gigabyte(*flags):
        out.mkdir()
        command = "export", folder, "-o", out / "out.pt", "--max-length", LENGTH
        seconds = bench.run(OURS, *command, *flags).seconds
        size = sum(path.stat().st_size for path in out.rglob("*"))
        shutil.rmtree(out)
        return seconds / size * 1e9

    sliding = bench.median(lambda: seconds_a_gigabyte("--stride", LENGTH))
    packed = bench.median(lambda: seconds_a_gigabyte("--method", "pack"))
    bench.within("a GB of `export --method pack`, against sliding windows", packed, sliding, 1.5)
