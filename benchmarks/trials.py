"""A trial of 300 steps, against a plain PyTorch loop and against a trial on a large corpus."""

import json
import sys

from benchmarks.harness import SHARED, Bench, in_turn, require

_WINDOWS = "--max-length", 32, "--stride", 32, "--batch-size", 16


def trials(bench: Bench):
    verdict = SHARED / "data" / "the-verdict.txt"
    text, best = verdict if verdict.exists() else bench.small, {}

    def timed(module, *arguments):
        run = bench.run(module, *arguments)
        best[module] = run.json["best_validation_loss"]
        return run.seconds

    def trial(path, *flags):
        return timed("llmexplorer", "trial", path, "--json", *flags)

    rounds = min(3, bench.repeats)
    ours, plain = in_turn(rounds, lambda: trial(text, *_WINDOWS), lambda: timed(__name__, text))
    require(abs(best["llmexplorer"] - best[__name__]) < 0.25, "the trial's loss and the loop's")
    bench.within(f"a trial of 300 steps on {text.name}, against a plain loop", ours, plain, 1.2)
    bench.run("llmexplorer", "info", bench.medium)  # tokenizing is not the trial's work
    work = f"a trial with the default windows on the corpus, against {text.name}"
    bench.within(work, trial(bench.medium), trial(text), 1.5)


def plain_loop(path):
    """The same model on the tokens that occur, with a DataLoader and nothing else of ours."""
    import torch
    from torch.nn.functional import cross_entropy

    from llmexplorer import get_tokenizer
    from llmexplorer.core.model.trial import untrained_gpt

    with open(path, encoding="utf-8") as file:
        known, ids = torch.tensor(get_tokenizer("gpt2").encode(file.read())).unique(
            return_inverse=True
        )
    cut = int(0.9 * len(ids))
    training, validation = ids[:cut].unfold(0, 33, 32), ids[cut:].unfold(0, 33, 32)
    torch.manual_seed(123)
    gpt = untrained_gpt(len(known) + 1, 32)
    optimizer = torch.optim.AdamW(gpt.parameters(), 3e-3, weight_decay=0.1)
    loader = torch.utils.data.DataLoader(training, 16, shuffle=True, drop_last=True)

    def loss_of(rows):
        return cross_entropy(gpt(rows[:, :-1]).flatten(0, 1), rows[:, 1:].flatten())

    curve, batches = [], (rows for _ in range(300) for rows in loader)
    for step, rows in zip(range(1, 301), batches, strict=False):
        optimizer.zero_grad()
        loss_of(rows).backward()
        optimizer.step()
        if step % 10 == 0:
            with torch.no_grad():
                curve.append(loss_of(validation).item())
    print(json.dumps({"best_validation_loss": min(curve)}))


if __name__ == "__main__":
    plain_loop(sys.argv[1])
