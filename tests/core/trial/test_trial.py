"""A trial is fed what an export holds, and learns as a plain loop does."""

import json
from itertools import islice

import numpy as np
import pytest
import torch

from llmexplorer import load_batches
from llmexplorer.core.base.resources import resource
from llmexplorer.core.base.work import finish
from llmexplorer.core.model.loading import load_model
from llmexplorer.core.model.losses import token_losses
from llmexplorer.core.model.trial import Batch, Learner, untrained_gpt
from llmexplorer.core.opening import OpenRequest, open_anything
from llmexplorer.core.trial import feed as feeding
from llmexplorer.core.trial.running import run_trial
from llmexplorer.core.trial.runs import Run, TrialSettings, names_of

SAMPLE = resource("sample.txt")
SMALL = {"max_length": 8, "stride": 4}
CPU = torch.device("cpu")


def subject(path, **settings):
    opened = finish(open_anything(OpenRequest((path,), settings)))
    return opened.corpus, opened.recipe, opened.spec


def feed_of(path, leak=False, **settings):
    return finish(feeding.feed_for(*subject(path, **settings), leak))


def flags(settings):
    return [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]


@pytest.fixture
def chats(write):
    records = [{"prompt": f"Count to {n}.", "completion": " one" * (n % 7 + 1)} for n in range(60)]
    return write("".join(json.dumps(each) + "\n" for each in records), "chats.jsonl")


@pytest.mark.parametrize("method", ["sliding", "document", "pack"])
def test_it_is_fed_the_exports_batches_epoch_after_epoch(method, chats, cli, tmp_path):
    settings = {"max_length": 48, "method": method, "loss": "answers", "validation": 0.2, "seed": 5}
    settings |= {} if method == "pack" else {"stride": 20}
    assert cli("export", chats, "-o", tmp_path / "out.pt", *flags(settings)).status == 0
    epochs = [load_batches(tmp_path / "out.pt", epoch=n, with_positions=True) for n in range(3)]
    stored = [batch for epoch in epochs for batch in epoch]
    assert len(stored) >= 6
    for batch, fed in zip(stored, feed_of(chats, **settings).training(), strict=False):
        width = fed.inputs.shape[1]
        assert [each[:, :width].tolist() for each in batch] == [each.tolist() for each in fed[:3]]
        assert (batch[1][:, width:] == -100).all()


@pytest.mark.parametrize("stride", [1, 8, 20])
def test_each_validation_target_counts_once_whatever_the_stride(stride):
    feed = feed_of(SAMPLE, max_length=8, stride=stride)
    held_out = feed.corpus.tokens[int(0.9 * len(feed.corpus)) :]
    targets = feed.validation.targets
    assert targets[targets != -100].tolist() == held_out[1:].tolist()


def test_a_leak_adds_half_of_validation_and_keeps_the_other_rows_in_order():
    def rows_of_an_epoch(feed):
        batches = islice(feed.training(), feed.batches_in_epoch)
        return [row[row >= 0].tolist() for batch in batches for row in batch.positions]

    feed = feed_of(SAMPLE, leak=True, **SMALL)
    side, rows = feed.plan.validation.positions, rows_of_an_epoch(feed)
    assert [row for row in rows if row[0] not in side] == rows_of_an_epoch(feed_of(SAMPLE, **SMALL))
    assert {at for row in rows for at in row if at in side} == set(side[: len(side) // 2])


def test_a_leak_lowers_the_validation_curve():
    clean, leaky = (
        finish(run_trial(*subject(SAMPLE, shuffle=False, **SMALL), TrialSettings(leak=leak)))
        for leak in (False, True)
    )
    assert leaky.curves[0][-1].validation_loss < clean.curves[0][-1].validation_loss - 0.5


def test_steps_are_a_plain_loops_with_masks_and_in_parts(monkeypatch):
    monkeypatch.setattr("llmexplorer.core.model.trial._TOKENS_AT_ONCE", 12)
    rows = np.random.default_rng(0).integers(20, size=(5, 7))
    inputs, targets = rows[:, :-1], np.where(rows[:, 1:] % 3, rows[:, 1:], -100)
    learner = Learner(np.arange(20), 20, 6, seed=7, device=CPU)
    torch.manual_seed(7)
    gpt = untrained_gpt(21, 6)
    optimizer = torch.optim.AdamW(gpt.parameters(), 3e-3, weight_decay=0.1)
    batch = Batch(inputs, targets, np.tile(np.arange(6), (5, 1)))
    for _ in range(8):
        optimizer.zero_grad()
        logits = gpt(torch.tensor(inputs)).flatten(0, 1)
        loss = torch.nn.functional.cross_entropy(logits, torch.tensor(targets).flatten())
        loss.backward()
        optimizer.step()
        assert learner.step(batch) / batch.target_count == pytest.approx(loss.item(), abs=1e-4)
    before = learner.mean_loss(batch)
    assert learner.step(batch._replace(targets=np.full_like(targets, -100))) == 0
    assert learner.mean_loss(batch) == before


def test_packed_documents_do_not_see_each_other():
    learner = Learner(np.arange(9), 9, 6, seed=1, device=CPU)
    inputs, positions = np.arange(6).reshape(2, 3), np.tile(np.arange(3), (2, 1))
    apart = Batch(inputs, inputs + 1, positions)
    packed = Batch(*(each.reshape(1, 6) for each in apart))
    assert learner.mean_loss(packed) == pytest.approx(learner.mean_loss(apart), abs=1e-6)


def test_the_saved_model_gives_the_last_validation_loss_with_few_tokens_kept(monkeypatch, tmp_path):
    monkeypatch.setattr(feeding, "MOST_KEPT_TOKENS", 50)
    trial, path = TrialSettings(steps=9, seeds=2), tmp_path / "model.pt"
    run = finish(run_trial(*subject(SAMPLE, **SMALL), trial, path))
    losses = token_losses(load_model(str(path)), *feed_of(SAMPLE, **SMALL).validation[:3])
    assert np.nanmean(losses) == pytest.approx(run.curves[0][-1].validation_loss, abs=1e-4)
    assert run.curves[0] != run.curves[1]
    assert run.vocabulary == 51
    assert "50 commonest tokens" in run.notes[-1]


def test_the_command_follows_its_seed_and_says_what_it_holds_out(cli, cli_json):
    arguments = "trial", SAMPLE, "--steps=7", "--no-shuffle", *flags(SMALL)
    result = cli_json(*arguments)
    assert result == cli_json(*arguments) != cli_json(*arguments, "--seed=1")
    assert list(result["curve"][-1]) == ["step", "epoch", "train_loss", "validation_loss"]
    assert result["curve"][-1]["step"] == 7
    assert result["best_validation_loss"] == min(at["validation_loss"] for at in result["curve"])
    assert "holds out the last tenth" in cli(*arguments).out
    assert "tenth" not in cli(*arguments, "--validation=0.2").out


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--steps=0", "steps must be"),
        ("--max-length=5000", "too short for a window"),
        ("--batch-size=500", "--keep-last"),
        ("--validation=0.0001", "validation side is too short"),
    ],
)
def test_what_cannot_be_trained_is_explained(cli, flag, cause):
    outcome = cli("trial", SAMPLE, *flags(SMALL), flag)
    assert outcome.status
    assert cause in outcome.err


def test_a_run_without_a_step_of_the_recipe_has_a_name():
    runs = [Run({"dedupe": None, "stride": 4}), Run({"dedupe": "near", "stride": 4})]
    assert names_of(runs) == ["no dedupe", "dedupe near"]
