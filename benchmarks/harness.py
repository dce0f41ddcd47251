"""Time whole processes, watch their memory, and keep the table of results."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

SHARED = Path(__file__).parents[2] / "shared"


@dataclass
class Run:
    seconds: float
    peak_bytes: int
    output: str

    @property
    def json(self):
        return json.loads(self.output.splitlines()[-1])


class Bench:
    def __init__(self, corpus: Path | None, dataset: Path | None, scratch: Path, repeats: int):
        self._corpus, self._dataset, self.scratch, self.repeats = corpus, dataset, scratch, repeats
        self.rows = []
        os.environ["LLMEXPLORER_CACHE_DIR"] = str(scratch / "cache")
        os.environ["LLMEXPLORER_CONFIG_DIR"] = str(scratch / "config")

    @cached_property
    def medium(self):
        return self._corpus or self._make("corpus")

    @cached_property
    def small(self):
        return self.excerpt("20kB.txt", 20_000)

    @cached_property
    def large(self):
        return self.copies(10)

    @cached_property
    def dataset(self):
        return self._dataset or self._make("dataset", self.medium)

    def _make(self, name, *sources):
        script, path = SHARED / f"make-{name}", self.scratch / name
        if not script.exists():
            sys.exit(f"../shared/make-{name} is absent: give --{name}")
        subprocess.run([sys.executable, script, *sources, path], check=True)
        return path

    def excerpt(self, name, size):
        with self.medium.open("rb") as file:
            (self.scratch / name).write_bytes(file.read(size).decode(errors="ignore").encode())
        return self.scratch / name

    def copies(self, count):
        path, text = self.scratch / f"{count}-copies.txt", self.medium.read_bytes()
        with path.open("wb") as file:
            for _ in range(count):
                file.write(text)
        return path

    def run(self, module, *arguments, cold=False, watch_memory=False, folder=None) -> Run:
        """A package in `folder` is found before the installed one."""
        shutil.rmtree(self.scratch / "config", ignore_errors=True)
        if cold:
            shutil.rmtree(self.scratch / "cache", ignore_errors=True)
        os.sync()  # so that one run does not pay for the writes of the last
        command = [sys.executable, "-m", module, *map(str, arguments)]
        start, peak = time.monotonic(), [0]
        environment = os.environ | {"BENCH_STARTED": str(start)}
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env=environment, cwd=folder
        ) as child:
            if watch_memory:
                threading.Thread(target=_watch, args=(child, peak), daemon=True).start()
            output = child.communicate()[0]
        seconds = time.monotonic() - start
        time.sleep(0.2)  # a child of the child may still be ending
        if child.returncode:
            sys.exit(f"{' '.join(command)} failed")
        return Run(seconds, peak[0], output)

    def median(self, measure):
        return statistics.median(measure() for _ in range(self.repeats))

    def report(self, work, measured, target, met):
        self.rows.append(f"| {work} | {measured} | {target} | {'yes' if met else '**no**'} |")
        print(self.rows[-1], file=sys.stderr)

    def faster(self, work, ours, peer, times):
        measured = f"{ours:.2f} s against {peer:.1f} s: {peer / ours:.1f}× as fast"
        self.report(work, measured, f"{times}×", peer / ours >= times)

    def within(self, work, ours, peer, times):
        measured = f"{ours:.2f} s against {peer:.2f} s: {ours / peer:.2f}×"
        self.report(work, measured, f"at most {times}×", ours / peer <= times)


def in_turn(rounds, *measures):
    """The median of each. They take turns, since a shared machine's pace drifts."""
    seconds = [[measure() for measure in measures] for _ in range(rounds)]
    return map(statistics.median, zip(*seconds, strict=True))


def require(agrees, what):
    if not agrees:
        sys.exit(f"Disagreement: {what}")


def _watch(child, peak):
    while child.returncode is None:
        peak[0] = max(peak[0], _anonymous_bytes(child.pid))
        time.sleep(0.02)


def _anonymous_bytes(process_id):
    """Of a process and all its descendants."""
    total, folder = 0, Path(f"/proc/{process_id}")
    with suppress(OSError, IndexError):
        total += 1024 * int((folder / "status").read_text().split("RssAnon:")[1].split()[0])
        for children in folder.glob("task/*/children"):
            total += sum(map(_anonymous_bytes, children.read_text().split()))
    return total
