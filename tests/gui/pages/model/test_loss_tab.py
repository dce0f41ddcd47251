"""The Loss tab, and the losses in Batches and Predictions, against a plain forward pass."""

import json

import pytest
import torch
from torch.nn.functional import cross_entropy

from llmexplorer.core.model.checkpoints import save_trial_model
from llmexplorer.core.model.gpt import GPT, GPTConfig
from llmexplorer.core.plan.rows import rows_of
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.painting.heat import heat
from tests.gui.geometry import token_rect

KEPT = list(range(400))
WORDS = "cat", "to", "and", "he", "on", "be", "at", "as"
TEXT = " ".join(f"the {word} is in a box of it," for word in WORDS)


class Tiny:
    def __init__(self, path):
        torch.manual_seed(0)
        self.path = path
        self.gpt = GPT(GPTConfig(len(KEPT) + 1, 32, 16, 1, 2)).eval()
        for weights in self.gpt.parameters():
            torch.nn.init.normal_(weights, std=0.6)
        save_trial_model(path, self.gpt, KEPT, 50257, "gpt2", "tiny")

    def logits(self, ids):
        with torch.no_grad():
            return self.gpt(torch.as_tensor(ids).clamp(max=len(KEPT))[None])[0]

    def losses(self, ids):
        """Returns the loss of each token but the first."""
        targets = torch.as_tensor(ids[1:]).clamp(max=len(KEPT))
        return cross_entropy(self.logits(ids[:-1]), targets, reduction="none").tolist()


def settle(app):
    """Waits until nothing more is asked for."""
    for _ in range(3):
        app.settle()
        app.qtbot.wait(10)


def fill_of(app, token_index):
    box = token_rect(app.view, token_index)
    picture = app.view.viewport().grab().toImage()
    return picture.pixelColor(round(box.center().x()), round(box.top()) + 1).name()


def check_colours(app, tiny, ids):
    light = theme.current()
    assert fill_of(app, 0) == light.surface
    assert fill_of(app, 11) == heat(light, tiny.losses(ids[8:12])[-1])
    app.set(max_length=16, stride=2)
    settle(app)
    assert fill_of(app, 11) == heat(light, tiny.losses(ids[:12])[-1])
    assert fill_of(app, 21) == heat(light, tiny.losses(ids[6:22])[-1])  # most context
    app.state.go_to_window(10)
    settle(app)
    assert fill_of(app, 21) == heat(light, tiny.losses(ids[20:22])[-1])  # the current window
    app.state.go_to_window(0)


def check_selection(app, tiny, ids):
    app.click_token(21)
    settle(app)
    assert app.state.window_index == 3
    logits, said = tiny.logits(ids[6:21])[-1], app["expected"].accessibleDescription()
    rank = 1 + int((logits > logits[min(ids[21], len(KEPT))]).sum())
    assert f"choice no. {rank}" in said
    assert said.endswith(f"= {tiny.losses(ids[6:22])[-1]:.2f}")
    app.click_cell("surprises", 0, 0)
    worst = app.state.losses.board.surprises[0]
    assert (app.state.selection[0], app.state.window_index) == (worst.token_index, worst.window[1])


def check_other_tabs(app, tiny, ids):
    app.state.go_to_window(0)
    app.tab("Predictions")
    settle(app)
    wanted = tiny.losses(ids[:17])
    assert [row[6] for row in app.cells("predictions")] == [f"{loss:.2f}" for loss in wanted]
    best = float(tiny.logits(ids[:1])[0].softmax(0).max())
    assert app.cells("predictions")[0][5] == f"{100 * best:.1f} %"
    app.tab("Batches")
    settle(app)
    table = app["batch_targets"]
    corner = table.visualRect(table.model().index(1, 1)).topLeft()
    painted = table.viewport().grab().toImage().pixelColor(corner.x() + 2, corner.y() + 1).name()
    assert painted == heat(theme.current(), tiny.losses(ids[2:5])[-1])
    app.tab("Loss")


def check_all_windows(app, tiny):
    state = app.state
    state.change_spec(stride=16, validation=0.2, shuffle=True, batch_size=7)
    settle(app)
    assert 0 < state.losses.board.window_count < state.plan.training.row_count  # only those in view
    assert "about" in app["score_all_cost"].text()
    app.click("Score all windows")
    app.click("Stop")
    settle(app)
    assert not state.losses.whole.is_complete
    app.click("Score all windows")
    app.wait(app["score_all_results"].isVisible)
    assert state.plan.training.row_count < state.plan.training.count
    for side, line in zip(
        state.plan.sides, app["score_all_results"].text().split("\n"), strict=True
    ):
        rows = rows_of(
            state.corpus, state.plan, state.batches_of(side).spans(range(side.row_count))
        )
        windows = [
            [*a, b[-1]] for a, b in zip(rows.inputs.tolist(), rows.targets.tolist(), strict=True)
        ]
        losses = [loss for window in windows for loss in tiny.losses(window)]
        assert float(line.split()[2]) == pytest.approx(sum(losses) / len(losses), abs=2e-4)
        assert f"{len(losses):,} targets" in line


def check_masks(app, tiny, path):
    turns = [("user", "Is it in a box?"), ("assistant", "It is on the mat.")]
    chat = {"messages": [{"role": role, "content": said} for role, said in turns]}
    path.write_text((json.dumps(chat) + "\n") * 2)
    app.open(path)
    app.state.change_spec(method="pack", loss="answers", max_length=32, validation=0, batch_size=1)
    settle(app)
    targets = app.state.losses.targets_among(range(len(app.state.corpus)))
    answer = next(at for at, target in targets.items() if not target.is_masked)
    given = app.state.corpus.ids(answer - targets[answer].context, answer + 1)
    assert fill_of(app, answer) == heat(theme.current(), tiny.losses(list(given))[-1])
    app.click_token(answer - 1)
    settle(app)
    assert "masked" in app["expected"].accessibleDescription()
    counted = sum(not target.is_masked for target in targets.values())
    assert app.state.losses.board.totals.targets == counted


def test_losses_all_through_the_app(app, tmp_path):
    """One test, since the model's process takes seconds to start."""
    tiny, text = Tiny(tmp_path / "tiny.pt"), tmp_path / "text.txt"
    text.write_text(" ".join([TEXT] * 40))
    app.open(text)
    app.state.change_spec(max_length=8, stride=8)
    app.tab("Loss")
    assert "GPT-2" in app["loss_hint"].text()
    app.state.model.choose(tiny.path)
    settle(app)
    ids = list(app.state.corpus.ids(0, 40))
    check_colours(app, tiny, ids)
    check_selection(app, tiny, ids)
    check_other_tabs(app, tiny, ids)
    check_all_windows(app, tiny)
    check_masks(app, tiny, tmp_path / "chats.jsonl")
    app.state.change_spec(max_length=33)
    settle(app)
    assert "context" in app["loss_hint"].text()
