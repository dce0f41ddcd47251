"""Losses of a model shaped as GPT-2, against transformers. Random weights cost the same."""

import json
import sys
import time

import numpy as np

from benchmarks.harness import Bench, require

_SHAPES = [(4, 1024), (8, 32)]


def losses(bench: Bench):
    folder = bench.scratch / "gpt2-shaped"
    bench.run(__name__, "make", folder)
    run = bench.run(__name__, "ours", folder, watch_memory=True)
    theirs = bench.run(__name__, "theirs", folder).json
    for shape, (seconds, loss) in run.json.items():
        require(abs(loss - theirs[shape][1]) < 1e-4, "our loss and that of transformers")
        bench.within(f"GPT-2's losses, {shape}, against transformers", seconds, theirs[shape][0], 1)
    megabytes = f"{run.peak_bytes / 1e6:.0f} MB"
    bench.report("peak memory, GPT-2 at 4 × 1,024", megabytes, "1.5 GB", run.peak_bytes < 1.5e9)


def make(folder):
    from transformers import GPT2Config, GPT2LMHeadModel

    GPT2LMHeadModel(GPT2Config()).save_pretrained(folder)


def ours(folder):
    from llmexplorer.core.model.loading import load_model
    from llmexplorer.core.model.losses import token_losses

    model = load_model(folder, device="cpu")
    return _timed(lambda inputs, targets: token_losses(model, inputs, targets).mean())


def theirs(folder):
    import torch
    from transformers import GPT2LMHeadModel

    model = GPT2LMHeadModel.from_pretrained(folder)

    @torch.inference_mode()
    def loss(inputs, targets):
        logits = model(torch.tensor(inputs), use_cache=False).logits
        return torch.nn.functional.cross_entropy(
            logits.flatten(0, 1), torch.tensor(targets).ravel()
        )

    return _timed(loss)


def _timed(loss):
    results = {}
    for rows, length in _SHAPES:
        ids = np.random.default_rng(0).integers(50_257, size=(rows, length + 1))
        loss(ids[:1, :4], ids[:1, 1:5])  # reads the weights
        start = time.perf_counter()
        value = float(loss(ids[:, :-1], ids[:, 1:]))
        results[f"{rows} × {length:,}"] = (time.perf_counter() - start, value)
    return results


if __name__ == "__main__":
    print(json.dumps({"make": make, "ours": ours, "theirs": theirs}[sys.argv[1]](sys.argv[2])))
