from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from llmexplorer import load_batches
from llmexplorer.core.workspace import View

TEXT = "\n".join(["low"] * 5 + ["lower"] * 2 + ["newest"] * 6 + ["widest"] * 3)


def train(app, path):
    app.open(path)
    app.tab("Train BPE")
    assert "256 bytes + 255 merges + end-of-text" in app.labels()
    app.click("Train")
    app.settle()


def test_each_step_describes_itself(app, write):
    train(app, write(TEXT))
    assert "Every byte is a token, so the text has 94 tokens" in app.labels()
    assert "256 bytes + 0 merges + end-of-text = 257 entries" in app.labels()
    assert "No pair is left" not in app.labels()
    assert app.cells("leading_pairs")[:2] == [["es", "9"], ["st", "9"]]
    app.type_into("train_sample", "lowest")
    app.click("next_step")
    assert "seen 9 times, becomes token 256. The text shrinks from 94 to 85" in app.labels()
    assert app["train_tokens"].ids == [*b"low", 256, *b"t"]
    assert ([*b"new", 256, *b"t"], 6) in app["train_words"].examples
    app["train_speed"].setCurrentText("20×")
    app.click("train_play")
    app.wait(lambda: app["train_play"].text() == "Play")
    assert "256 bytes + 12 merges + end-of-text = 269 entries. No pair is left" in app.labels()
    assert app["train_tokens"].ids == [259, 257]
    app.click_cell("train_merges", 3, 0)
    assert app["train_merge"].accessibleDescription() == "lo + w → low"
    assert (app.state.view.vocabulary_size, app.state.view.training_step) == (512, 4)
    QTest.keyClick(app["train_merges"], Qt.Key.Key_Down)
    app.click("previous_step")
    assert app.cells("train_merges")[2:] == [["258: l + o → lo, 7 ×"], ["259: lo + w → low, 7 ×"]]
    assert "merge 4 of 12" in app.window.bench.page.panel("Train BPE").picture().settings


def test_save_and_use_adds_the_suffix_and_keeps_the_training(app, write, tmp_path, monkeypatch):
    train(app, write(TEXT))
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "tiny"), ""))
    app.click("Save and use…")
    app.settle()
    assert [path.name for path in tmp_path.glob("tiny*")] == ["tiny.json"]
    assert app["train_story"].isVisible()
    app.export(tmp_path / "x.pt")
    assert load_batches(tmp_path / "x.pt")[0][0][0, :2].tolist() == [259, 10]


def test_the_view_restores_a_step_and_another_text_drops_it(app, write):
    def is_trained():
        shown = [app["train_story"].isVisible(), app["train_save"].isVisible()]
        assert shown == [app.state.view.vocabulary_size > 0] * 2
        return shown[0]

    app.open(write(TEXT))
    app.state.restore_view(View("Words", "Train BPE", vocabulary_size=260, training_step=99))
    app.settle()
    assert is_trained()
    assert app["train_position"].text() == "merge 3 of 3"
    assert "The vocabulary is full" in app.labels()
    app.open(write("another text", "another.txt"))
    assert not is_trained()
    app.click("Train")
    app.settle()
    assert is_trained()
    app.type_text("typed")
    app.settle()
    assert not is_trained()
