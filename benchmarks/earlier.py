"""Opening and exporting, side by side with an earlier commit, so that features cost no time."""

import compileall
import json
import shutil
import subprocess
from functools import partial
from pathlib import Path

from benchmarks.harness import Bench, in_turn, require

_COMMIT = "01eaada"


def earlier(bench: Bench):
    archive, folder = bench.scratch / "earlier.zip", bench.scratch / "earlier"
    checkout, corpus, out = Path(__file__).parents[1], bench.medium.resolve(), folder / "out.pt"
    subprocess.run(["git", "archive", "-o", archive, _COMMIT], cwd=checkout, check=True)
    shutil.unpack_archive(archive, folder)
    compileall.compile_dir(folder / "llmexplorer", quiet=1)

    def run(arguments, where):
        out.unlink(missing_ok=True)
        return bench.run("llmexplorer", *arguments, cold=True, folder=where)

    def seconds(arguments, where):
        return run(arguments, where).seconds

    counts = [run(["info", corpus, "--json"], where).output for where in (checkout, folder)]
    require(len({json.loads(each)["tokens"] for each in counts}) == 1, "the tokens of both")
    for arguments in (["info", corpus], ["export", corpus, "-o", out]):
        sides = [partial(seconds, arguments, where) for where in (checkout, folder)]
        now, then = in_turn(15 * bench.repeats, *sides)  # the two differ by less than runs do
        bench.within(f"`{arguments[0]}` of 75 MB, against commit {_COMMIT}", now, then, 1)
    shutil.rmtree(folder)
