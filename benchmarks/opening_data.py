"""One text in the shapes in which datasets come: shards of records, and many small files."""

import json
import random

import pyarrow
import pyarrow.parquet
import zstandard


def records_of(text, seed=0):
    """Cuts the text at line ends, into records of about 630 characters with three fields."""
    chance, records, start = random.Random(seed), [], 0
    while start < len(text):
        length = 40 + min(int(chance.lognormvariate(5.6, 1.2)), 200_000)
        end = text.find("\n", start + length)
        end = len(text) if end < 0 else end
        fields = {
            "id": len(records),
            "source": chance.choice(["books", "news", "web"]),
            "score": round(chance.uniform(0, 5), 2),
        }
        records.append({"text": text[start:end], **fields})
        start = end + 1
    return records


def write_shards(records, folder, ending, count, first=0):
    """Returns the paths of `count` new shards, which are numbered from `first`."""
    folder.mkdir(exist_ok=True)
    size, paths = -(-len(records) // count), []
    for number in range(count):
        shard = records[number * size : (number + 1) * size]
        paths.append(folder / f"part-{first + number:05d}.{ending}")
        if ending == "parquet":
            table = pyarrow.Table.from_pylist(shard)
            pyarrow.parquet.write_table(table, paths[-1], row_group_size=1000)
        else:
            lines = "".join(json.dumps(record) + "\n" for record in shard)
            paths[-1].write_bytes(zstandard.compress(lines.encode()))
    return paths


def write_small_files(records, folder):
    """Writes each text as a file, a thousand to a folder."""
    for number, record in enumerate(records):
        path = folder / f"{number // 1000:03d}" / f"{number:06d}.txt"
        if number % 1000 == 0:
            path.parent.mkdir(parents=True)
        path.write_bytes(record["text"].encode())
