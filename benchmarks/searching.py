"""`find` in a cached corpus, against first opening it, with the time of ripgrep beside it."""

import shutil
import subprocess
import sys
import time

from benchmarks.harness import Bench, require

OURS = "llmexplorer"
# A query, its flags, and the most that it may take, in first openings.
_SEARCHES = [("lighthouse", [], 0.25), ("lighthouse", ["--ignore-case"], 0.25), (" the ", [], 2)]


def searching(bench: Bench):
    if not shutil.which("rg"):
        sys.exit("ripgrep is absent: install it, or leave out the group `searching`")
    opening = bench.median(lambda: bench.run(OURS, "info", bench.large, cold=True).seconds)
    for query, flags, most in _SEARCHES:
        _search(bench, query, flags, opening, most)


def _search(bench, query, flags, opening, most):
    command = "find", bench.large, "--query", query, *flags, "--json"
    _, count = _ripgrep(bench.large, query, flags)
    require(bench.run(OURS, *command).json["count"] == count, "our hits and ripgrep's")
    ours = bench.median(lambda: bench.run(OURS, *command).seconds)
    peer = bench.median(lambda: _ripgrep(bench.large, query, flags)[0])
    work = f"`{' '.join(['find', *flags])}` in 750 MB with {count:,} hits, against first opening it"
    measured = f"{ours:.2f} s against {opening:.2f} s: {ours / opening:.2f}×; ripgrep {peer:.2f} s"
    bench.report(work, measured, f"at most {most}×", ours / opening <= most)


def _ripgrep(path, query, flags):
    """Returns its seconds and its count of hits."""
    counting = "--no-config", "--text", "--fixed-strings", "--count-matches", "--include-zero"
    start = time.monotonic()
    run = subprocess.run(["rg", *counting, *flags, "-e", query, path], stdout=subprocess.PIPE)
    return time.monotonic() - start, int(run.stdout)
