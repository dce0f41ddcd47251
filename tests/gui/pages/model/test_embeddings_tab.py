"""What the Embeddings tab draws is what its copied code computes."""

import torch
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from llmexplorer.core.model.checkpoints import save_trial_model
from llmexplorer.core.model.gpt import GPT, GPTConfig
from llmexplorer.gui.pages.model.embeddings.marks import mono

TABLES = "token_embeddings", "position_embeddings", "input_embeddings"


def written(app):
    return [details[1] for paint, _, details in app["embeddings"].marks() if paint is mono]


def run_copied(app):
    app.click("copy_embeddings")
    names = {}
    exec(QApplication.clipboard().text(), names)
    return names


def check_against_copied_code(app):
    app.settle()
    names, state, scene = run_copied(app), app.state, app["embeddings"].scene
    row = state.batches_of(state.side).place_of(state.window_index)[1]
    first, text = app["embeddings"].first_column, written(app)
    assert [scene.ids.shape] + [block.shape for block in scene.blocks] == [
        str(tuple(names[name].shape)) for name in ("inputs", *TABLES)
    ]
    for place in range(scene.count):
        line = scene.line_at(place)
        assert line.token.id == names["inputs"][row, place]
        for found, name in zip(line.rows, TABLES, strict=True):
            table = names[name][row] if names[name].dim() == 3 else names[name]
            assert found.tolist() == table[place, scene.first_known :][:16].tolist()
    decimals = 2 if scene.spread >= 0.1 else 3
    assert f"{names['input_embeddings'][row, 0, first].item():z.{decimals}f}" in text
    return names


def test_the_tab_shows_what_the_copied_code_computes(app, tmp_path):
    """One test, since each app starts a process that imports torch."""
    app.state.change_spec(max_length=4, stride=4, batch_size=8)
    app.click("page_model")
    QApplication.processEvents()
    assert {"(8, 4)", "(8, 4, 256)", "(4, 256)"} <= set(written(app))  # before any number
    check_against_copied_code(app)

    app.state.step_window(3)
    assert app["embeddings"].scene.line_at(0).rows[2] is not None  # without waiting
    QTest.mouseClick(
        app["embeddings"].viewport(), Qt.MouseButton.LeftButton, pos=app["embeddings"].point_of(2)
    )
    assert app.state.selection == range(14, 15)
    app.set(embedding_width=21, embedding_seed=7)
    app["embeddings"].horizontalScrollBar().setValue(15)
    names = check_against_copied_code(app)
    table = names["token_layer"].weight
    assert table.shape == (50257, 21) and torch.initial_seed() == 7
    best = torch.cosine_similarity(table, table[names["inputs"][3, 2]][None]).topk(4).indices
    assert [token.id for token, _ in app["nearest_tokens"].found[:3]] == best[1:].tolist()
    assert "means nothing" in app["nearest_note"].text()

    app.click("embedding_subject_example")
    app.settle()
    assert {"0.3374", "-0.1778", "-0.1690", "-0.4015", "0.9666", "-1.1481"} <= set(written(app))
    assert run_copied(app)["input_ids"].tolist() == [2, 3, 5, 1]
    app.click("embedding_subject_window")

    folder = tmp_path / "texts"
    folder.mkdir()
    for number, text in enumerate(["one two three", "four five", "six seven eight nine", "ten"]):
        (folder / f"{number}.txt").write_text(text)
    app.open(folder)
    app.state.choose_method("pack")
    app.state.change_spec(max_length=8, batch_size=2, drop_last=False)
    assert check_against_copied_code(app)["positions"][0].tolist().count(0) > 1

    gpt = GPT(GPTConfig(vocab_size=4, context=8, width=16, layers=1, heads=1))
    save_trial_model(tmp_path / "trial.pt", gpt, [505, 734, 14337], 50257, "gpt2", "tiny")
    app.state.model.choose(str(tmp_path / "trial.pt"))
    names = check_against_copied_code(app)
    assert torch.equal(names["token_table"][734], gpt.token_table[1])
    assert not app["embedding_width"].isVisible()
