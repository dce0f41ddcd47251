from PySide6.QtWidgets import QFileDialog

from llmexplorer import open_corpus
from llmexplorer.gui.shell.actions.saving import Saving


def test_the_app_saves_the_report_that_the_command_writes(
    app, qtbot, cli_json, write, tmp_path, monkeypatch
):
    app.open(write("One two.<|endoftext|>" * 3 + "Three four five."))
    app.state.change_recipe(dedupe="exact")
    saving, saved = app.window.findChild(Saving), tmp_path / "app.html"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(saved), ""))
    saving.save_report()
    qtbot.waitUntil(saved.exists)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "w.llmx"), ""))
    saving.save_workspace()
    cli_json("report", tmp_path / "w.llmx", "-o", tmp_path / "command.html")
    assert "exact copies" in saved.read_text("utf-8")
    assert saved.read_bytes() == (tmp_path / "command.html").read_bytes()


def test_a_child_process_reports_on_edits(app, qtbot, write, tmp_path, monkeypatch):
    monkeypatch.setattr("llmexplorer.gui.state.running.jobs._FEW_TOKENS", 0)
    source, saved = write("One   two three four five six."), tmp_path / "app.html"
    app.state.set_corpus(open_corpus(source, edit="tidy-spaces"))
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(saved), ""))
    app.window.findChild(Saving).save_report()
    qtbot.waitUntil(saved.exists, timeout=20_000)
    assert "Tidy spaces" in saved.read_text("utf-8")
