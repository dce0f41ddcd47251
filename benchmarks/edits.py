"""Masking addresses and dropping a line, against opening without them."""

from benchmarks.harness import Bench, in_turn, require
from benchmarks.recipes import OURS, tenfold_of

_EDITS = ["--edit", "mask-emails", "--drop-lines", r"^\s*(Usage|Note):"]


def edits(bench: Bench):
    _measure(bench, bench.dataset / "data", "the dataset", bench.repeats)


def edits_tenfold(bench: Bench):
    _measure(bench, tenfold_of(bench), "ten times the dataset", 1)


def _measure(bench, folder, name, rounds):
    runs = {}

    def opening(*flags):
        run = bench.run(OURS, "info", folder, "--json", *flags, cold=True, watch_memory=True)
        runs[bool(flags)] = run
        return run.seconds

    plain, edited = in_turn(rounds, opening, lambda: opening(*_EDITS))
    require(runs[True].json["tokens"] != runs[False].json["tokens"], "the edits and some change")
    work = f"masking addresses and dropping a line in {name}"
    bench.within(f"{work}, against opening it", edited, plain, 3)
    peak = runs[True].peak_bytes
    bench.report(f"peak memory, {work}", f"{peak / 1e6:.0f} MB", "1 GB", peak < 1e9)
