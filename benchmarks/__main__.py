"""python -m benchmarks [--corpus FILE] [--dataset FOLDER] [GROUP ...]"""

import argparse
import compileall
import os
import tempfile
from pathlib import Path

from benchmarks.groups import ALL, USUAL
from benchmarks.harness import SHARED, Bench

parser = argparse.ArgumentParser("benchmarks")
parser.add_argument("groups", nargs="*", help=f"of: {', '.join(ALL)} (default: up to trials)")
parser.add_argument("--corpus", type=Path, help="about 75 MB of UTF-8 text (default: build it)")
parser.add_argument("--dataset", type=Path, help="what make-dataset wrote (default: build it)")
parser.add_argument("--repeats", type=int, default=3)
arguments = parser.parse_args()
if unknown := set(arguments.groups) - set(ALL):
    parser.error(f"no such group: {', '.join(unknown)}")
if (SHARED / "data").is_dir():
    os.environ.setdefault("TIKTOKEN_CACHE_DIR", str(SHARED / "data" / "tiktoken-cache"))
if not os.environ.get("TIKTOKEN_CACHE_DIR"):
    parser.error("the peers never download: set TIKTOKEN_CACHE_DIR to tiktoken's tables")

# As pip does. Where Python may not write bytecode, every run would compile our modules again.
compileall.compile_dir(Path(__file__).parents[1] / "llmexplorer", quiet=1)

with tempfile.TemporaryDirectory(prefix="llmexplorer-bench-") as scratch:
    bench = Bench(arguments.corpus, arguments.dataset, Path(scratch), arguments.repeats)
    for group in [ALL[name] for name in arguments.groups] or USUAL:
        group(bench)
print("| work | measured | target | met |", "|---|---|---|---|", *bench.rows, sep="\n")
