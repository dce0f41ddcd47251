"""The rates from which the manual works out a cluster's times: each stage, on one worker.

As a module, it is the caller whose stages are timed.
"""

import json
import shutil
import sys
import time
from collections import Counter
from pathlib import Path

from benchmarks.harness import Bench, require
from benchmarks.recipes import tenfold_of

SETTINGS = {"dedupe": "exact", "shuffle_documents": True, "method": "pack", "max_length": 1024}


def cluster(bench: Bench):
    from tests.cluster.machines import Machines

    folder, out = tenfold_of(bench), bench.scratch / "exported"
    local = bench.run(__name__, folder, out, cold=True)
    manifest = (out / "manifest.json").read_bytes()  # it has the hash of every file
    shutil.rmtree(out)
    with Machines(bench.scratch) as machines:
        machines.start().add("only", threads=2)
        run = bench.run(__name__, folder, out, machines.address, cold=True, watch_memory=True)
    require((out / "manifest.json").read_bytes() == manifest, "a cluster's bytes and ours")
    shutil.rmtree(out)
    stages = "; ".join(f"{stage} {seconds:.1f} s" for stage, seconds in run.json["stages"].items())
    work = f"{run.json['bytes'] / 1e6:.0f} MB as {run.json['documents']:,} records on one worker"
    measured = f"{run.seconds:.1f} s against {local.seconds:.1f} s here: {stages}"
    bench.rows.append(f"| {work} | {measured}; the caller {run.peak_bytes / 1e6:.0f} MB | | |")


def stages_of_a_run(folder, out, address=None):
    from llmexplorer.core.base.work import finish
    from llmexplorer.core.exports.formats import format_named
    from llmexplorer.core.exports.layout.format import ExportSettings
    from llmexplorer.core.exports.writing.export import export_of, write_export
    from llmexplorer.core.opening import OpenRequest, open_anything

    stages, last = Counter(), time.monotonic()

    def note(progress):
        nonlocal last
        stages[progress.stage] += time.monotonic() - last
        last = time.monotonic()

    opened = finish(
        open_anything(OpenRequest((Path(folder),), SETTINGS | {"cluster": address})), note
    )
    settings = ExportSettings(Path(out), format_named("tokens"), shard_size=100_000_000)
    export = finish(export_of(opened.corpus, opened.recipe, opened.spec, settings), note)
    finish(write_export(export), note)
    corpus = opened.corpus
    return {"stages": stages, "bytes": corpus.facts.text_bytes, "documents": corpus.document_count}


if __name__ == "__main__":
    print(json.dumps(stages_of_a_run(*sys.argv[1:])))
