"""python -m benchmarks [--corpus FILE] [GROUP ...]"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.groups import ALL, USUAL
from benchmarks.harness import Bench

SHARED = Path(__file__).parents[2] / "shared"

parser = argparse.ArgumentParser("benchmarks")
parser.add_argument("groups", nargs="*", help=f"of: {', '.join(ALL)} (default: all but huge)")
parser.add_argument("--corpus", type=Path, help="about 75 MB of UTF-8 text (default: build it)")
parser.add_argument("--repeats", type=int, default=3)
arguments = parser.parse_args()
if unknown := set(arguments.groups) - set(ALL):
    parser.error(f"no such group: {', '.join(unknown)}")
if not arguments.corpus and not (SHARED / "make-corpus").exists():
    parser.error("../shared/make-corpus is absent: give --corpus")
if (SHARED / "data").is_dir():
    os.environ.setdefault("TIKTOKEN_CACHE_DIR", str(SHARED / "data" / "tiktoken-cache"))
if not os.environ.get("TIKTOKEN_CACHE_DIR"):
    parser.error("the peers never download: set TIKTOKEN_CACHE_DIR to tiktoken's tables")

with tempfile.TemporaryDirectory(prefix="llmexplorer-bench-") as scratch:
    corpus = arguments.corpus or Path(scratch, "corpus.txt")
    if not arguments.corpus:
        subprocess.run([sys.executable, SHARED / "make-corpus", corpus], check=True)
    bench = Bench(corpus, Path(scratch), arguments.repeats)
    for group in [ALL[name] for name in arguments.groups] or USUAL:
        group(bench)
print("| work | measured | target | met |", "|---|---|---|---|", *bench.rows, sep="\n")
