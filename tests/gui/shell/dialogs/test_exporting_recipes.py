import json

from PySide6.QtCore import Qt

from llmexplorer.core.edits.registry import Edit
from llmexplorer.core.recipe.settings import Recipe


def test_the_dialog_exports_the_recipe_of_the_moment(app, tmp_path):
    records = [{"text": f"Story {n} goes on and on.", "n": n} for n in range(20)]
    source = tmp_path / "a.jsonl"
    source.write_text("".join(json.dumps(record) + "\n" for record in records))
    app.open(source)
    app.set(validation=22)
    app.shortcut(Qt.Key.Key_E)
    app.click("export_more_formats")
    app.click("format_llmc")
    app.click("Shuffle the documents")
    assert app["export_recipe"].text() == "shuffle documents"

    app.click("format_jsonl")
    app.type_into("export_path", str(tmp_path / "out"))
    dialog = app["export_start"].window()
    app.state.set_recipe(Recipe(keep_if=("colour = red",)))
    app.click("export_start")
    app.wait(lambda: app.state.recipe_runner.problem)
    assert "colour" in app["export_size"].text()
    assert not (tmp_path / "out").exists()

    app.state.set_recipe(Recipe(keep_if=("n < 10",)))
    assert app.state.recipe_runner.is_behind
    app["export_start"].click()  # at once, while the plan is the old one
    app.wait(app["export_code"].isVisible)
    lines = [path.read_text().splitlines() for path in sorted(tmp_path.glob("out/*.jsonl"))]
    assert [list(map(json.loads, side)) for side in lines] == [records[:8], records[8:10]]
    exec(app["export_code"].toPlainText(), found := {})
    assert found["documents"] == records[8:10]
    assert dialog.isVisible()


def export_before_the_mask_is_on(app, write, target):
    app.open(write('{"text": "Write to ann@example.com today."}\n' * 3, "mail.jsonl"))
    app.shortcut(Qt.Key.Key_E)
    app.click("export_more_formats")
    app.click("format_jsonl")
    app.type_into("export_path", str(target))
    app.state.add_edit(Edit("edit", "mask-emails"))
    app["export_start"].click()


def test_an_export_that_waits_for_an_edit_is_written_with_it(app, write, tmp_path):
    export_before_the_mask_is_on(app, write, tmp_path / "out")
    app.settle()
    app.settle()
    written = "".join(path.read_text() for path in tmp_path.glob("out/*.jsonl"))
    assert "Write to" in written
    assert "ann@" not in written


def test_an_export_does_not_go_ahead_without_the_edit_that_it_waited_for(app, write, tmp_path):
    export_before_the_mask_is_on(app, write, tmp_path / "out")
    app.window.opener.job.cancel()
    app.settle()
    app.settle()
    assert app.state.edits == ()
    assert not (tmp_path / "out").exists()
    assert "Nothing was exported" in app.labels()


def test_the_dialog_names_a_preset_once(app):
    app.state.set_recipe(Recipe(quality=("gopher",), shuffle_documents=True))
    app.shortcut(Qt.Key.Key_E)
    assert app["export_recipe"].text() == "apply the Gopher quality rules · shuffle documents"
