"""The peers of opening datasets, and the probes that are timed as they are. Each prints JSON."""

import json
import os
import sys
import time
from pathlib import Path


def datatrove(folder, tokenizer_file, out):
    """Its tokenizer step on two workers, unshuffled. Only the start of Python is not counted."""
    os.environ["HF_HUB_OFFLINE"] = "1"
    start = time.monotonic()
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.tokens import DocumentTokenizer

    step = DocumentTokenizer(
        f"{out}/tokens", tokenizer_file, eos_token="<|endoftext|>", shuffle_documents=False
    )
    # A task for each shard, so that the files of tokens stand in the shards' order.
    tasks = len(os.listdir(folder))
    pipeline = [JsonlReader(folder), step]
    LocalPipelineExecutor(pipeline, tasks, workers=2, logging_dir=f"{out}/logs").run()
    seconds = time.monotonic() - start

    import numpy as np

    from benchmarks.peers import checksum

    files = sorted(Path(out, "tokens").glob("*.ds"))
    return {"seconds": seconds, "checksum": checksum(np.fromfile(file, "<u2") for file in files)}


def listing(folder):
    def sizes_in(path):
        sizes = []
        for entry in os.scandir(path):
            if entry.is_dir():
                sizes += sizes_in(entry.path)
            else:
                sizes.append(entry.stat().st_size)
        return sizes

    start = time.monotonic()
    sizes = sizes_in(folder)
    return {"seconds": time.monotonic() - start, "files": len(sizes), "bytes": sum(sizes)}


def opening_again(folder, other):
    """`open_corpus`, once opening something else has loaded the modules and the tokenizer."""
    from llmexplorer import open_corpus

    open_corpus(other)
    start = time.monotonic()
    corpus = open_corpus(folder)
    seconds, sizes = time.monotonic() - start, [each["bytes"] for each in corpus.facts.sources]
    return {"seconds": seconds, "files": len(sizes), "bytes": sum(sizes)}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
