"""A plain script that finds near copies, as people do today. It prints one JSON object."""

import io
import json
import os
import re
import sys
import time
from pathlib import Path


def records_of(folder):
    """Yields the records of the shards, in the order in which llmexplorer numbers them."""
    import pyarrow.parquet
    import zstandard

    for path in sorted(Path(folder).glob("part-*")):
        if path.suffix == ".parquet":
            records = pyarrow.parquet.read_table(path).to_pylist()
        else:
            data = path.read_bytes()
            if path.suffix == ".zst":
                data = zstandard.ZstdDecompressor().stream_reader(data).read()
            records = map(json.loads, io.BytesIO(data))
        yield from (record for record in records if record["text"])


def rensa(folder):
    """MinHash of word 5-grams in 14 bands of 8. Whatever shares a band counts as a copy."""
    from rensa import RMinHash, RMinHashLSH

    index, pairs = RMinHashLSH(0.8, 112, 14), []
    for number, record in enumerate(records_of(folder)):
        words = re.findall(r"\w+", record["text"].lower())
        signature = RMinHash(112, 0)
        signature.update([" ".join(words[at : at + 5]) for at in range(max(1, len(words) - 4))])
        if others := index.query(signature):
            pairs.append((number, min(others)))
        else:
            index.insert(number, signature)
    return {"seconds": time.monotonic() - float(os.environ["BENCH_STARTED"]), "pairs": pairs}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
