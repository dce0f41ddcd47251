import json

from PySide6.QtCore import Qt

from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.gui.shell.actions import file_actions

TEXTS = [" ".join(f"{letter}word{place}" for place in range(20)) for letter in "abcdef"]


def write(path, texts):
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))


def test_a_changed_test_set_is_followed_again(app, tmp_path, monkeypatch):
    source, quiz, state = tmp_path / "a.jsonl", tmp_path / "quiz.jsonl", app.state

    def dropped():
        return state.outcome and state.outcome.filtered.removals[0].documents

    write(source, TEXTS)
    write(quiz, TEXTS[:1])
    monkeypatch.setattr(file_actions, "_INTERVAL_MS", 600_000)
    app.open(source)
    state.set_recipe(Recipe(decontaminate=str(quiz)))
    app.wait(lambda: dropped() == 1)

    app.shortcut(Qt.Key.Key_E)
    app.click("export_more_formats")
    app.click("format_jsonl")
    app.type_into("export_path", str(tmp_path / "out"))
    write(quiz, TEXTS[1:3])
    monkeypatch.setattr(file_actions, "_INTERVAL_MS", 20)
    app["export_start"].click()  # before the watch has looked
    app.wait(lambda: list((tmp_path / "out").glob("*.jsonl")))
    app.wait(app["export_start"].isEnabled)
    (shard,) = (tmp_path / "out").glob("*.jsonl")
    exported = [json.loads(line)["text"] for line in shard.read_text().splitlines()]
    assert exported == [TEXTS[0], *TEXTS[3:]]

    write(tmp_path / "draft", TEXTS[:3])
    (tmp_path / "draft").replace(quiz)
    app.wait(lambda: dropped() == 3)

    quiz.unlink()
    app.wait(lambda: state.recipe_runner.problem)
    assert "The test set cannot be used" in state.recipe_runner.problem.message
    assert state.outcome is None
