"""A real `DataLoader` over our datasets, against one over a plain `np.memmap`."""

import json
import shutil
import statistics
import sys
import time
import zlib
from itertools import islice
from pathlib import Path

from benchmarks.harness import Bench, require

BATCH_SIZE, LENGTH = 32, 256
_BATCHES_A_TURN = 100
_EXPORTS = {
    "`tokens`": {"format": "tokens"},
    "`tokens` in shards": {"format": "tokens", "shard_size": "5MB"},
    "`batches`": {"format": "batches"},
    "`batches` in shards": {"format": "batches", "shard_size": "50MB"},
}


def loaders(bench: Bench):
    folder = bench.scratch / "loaders"
    folder.mkdir()
    found = bench.run(__name__, bench.medium, folder, bench.repeats).json
    shutil.rmtree(folder)
    peer = found.pop("peer")
    for name, ours in found.items():
        require(ours["checksum"] == peer["checksum"], f"the batches of {name} and the memmap's")
        ratio = ours["rate"] / peer["rate"]
        measured = f"{ours['rate']:,.0f} batches a second against {peer['rate']:,.0f}: {ratio:.1f}×"
        work = f"a shuffled `DataLoader` over {name}, against one over a plain `np.memmap`"
        bench.report(work, measured, "2×", ratio >= 2)


def _datasets(text, folder):
    """Returns datasets that have the same rows in the same order."""
    import numpy as np
    import torch

    from llmexplorer import ExportDataset, GPTDatasetV1, export_corpus, open_corpus

    corpus = open_corpus(text)
    corpus.tokens.tofile(folder / "tokens.bin")
    tokens = np.memmap(folder / "tokens.bin", corpus.tokens.dtype, "r")

    class Plain(torch.utils.data.Dataset):
        def __len__(self):
            return (len(tokens) - 1) // LENGTH

        def __getitem__(self, index):
            start = index * LENGTH
            window = torch.from_numpy(tokens[start : start + LENGTH + 1].astype(np.int64))
            return window[:-1], window[1:]

    datasets = {"peer": Plain(), "`GPTDatasetV1`": GPTDatasetV1(corpus, None, LENGTH, LENGTH)}
    sampling = {"max_length": LENGTH, "stride": LENGTH, "shuffle": False, "drop_last": False}
    for number, (name, layout) in enumerate(_EXPORTS.items()):
        export_corpus(corpus, folder / f"{number}.pt", **sampling, **layout)
        datasets[f"`ExportDataset` of {name}"] = ExportDataset(folder / f"{number}.pt")
    return datasets


def _epoch(dataset, seed):
    import torch

    generator = torch.Generator().manual_seed(seed)
    return iter(torch.utils.data.DataLoader(dataset, BATCH_SIZE, shuffle=True, generator=generator))


def _rates(datasets, seed):
    """Returns the batches a second in one whole epoch. They take turns: a machine's pace drifts."""
    epochs = {name: _epoch(dataset, seed) for name, dataset in datasets.items()}
    seconds, batch_count = dict.fromkeys(datasets, 0.0), len(epochs["peer"])
    for _ in range(0, batch_count, _BATCHES_A_TURN):
        for name, epoch in epochs.items():
            start = time.perf_counter()
            for _batch in islice(epoch, _BATCHES_A_TURN):
                pass
            seconds[name] += time.perf_counter() - start
    return {name: batch_count / each for name, each in seconds.items()}


def _checksum(dataset):
    crc = 0
    for inputs, targets in _epoch(dataset, 0):
        crc = zlib.crc32(targets.numpy(), zlib.crc32(inputs.numpy(), crc))
    return crc


def _measure(text, folder, repeats):
    datasets = _datasets(text, Path(folder))
    epochs = [_rates(datasets, seed) for seed in range(int(repeats))]
    return {
        name: {
            "rate": statistics.median(rates[name] for rates in epochs),
            "checksum": _checksum(dataset),
        }
        for name, dataset in datasets.items()
    }


if __name__ == "__main__":
    print(json.dumps(_measure(*sys.argv[1:])))
