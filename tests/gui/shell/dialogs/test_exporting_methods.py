import json
import shlex

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from transformers import GPT2Config, GPT2LMHeadModel, TrainingArguments

from llmexplorer import open_corpus


def test_the_dialog_exports_the_method_of_the_moment_and_so_do_its_copies(app, tmp_path, cli_json):
    source, out = tmp_path / "a.jsonl", tmp_path / "out.pt"
    records = [{"text": f"Story {n} goes on" + " and on" * n} for n in range(20)]
    source.write_text("".join(json.dumps(record) + "\n" for record in records))
    app.open(source)
    app.shortcut(Qt.Key.Key_E)
    app.click("export_more_formats")
    app.click("format_nanogpt")
    app.state.change_spec(method="document", max_length=16)
    app.click("Use tokens")
    assert app["format_tokens"].isChecked()

    app.type_into("export_path", str(out))
    app.state.change_spec(method="pack", bos=True, truncate=True)
    app["export_start"].click()  # at once, while the plan is the old one
    app.wait(app["export_code"].isVisible)
    assert "with_positions=True" in app["export_code"].toPlainText()
    written = out.read_bytes()

    out.unlink()
    app.click("Copy as Python")
    exec(QGuiApplication.clipboard().text(), {})
    assert out.read_bytes() == written
    out.unlink()
    app.click("Copy as command")
    cli_json(*shlex.split(QGuiApplication.clipboard().text())[1:])
    assert out.read_bytes() == written
    assert open_corpus(out).facts.made_with["method"] == "pack"


def test_a_format_without_a_size_says_what_it_cannot_hold(app):
    app.shortcut(Qt.Key.Key_E)
    usual = app["summary_jsonl"].text()
    for changes, lacking in [
        ({"method": "pack"}, "the method pack"),
        ({"method": "sliding", "bos": True}, "a token before each document"),
    ]:
        app.state.change_spec(**changes)
        app.settle()
        assert app["size_jsonl"].text() == "—"
        assert app["summary_jsonl"].text() == f"cannot hold {lacking}"
        assert "cannot" not in app["summary_tokens"].text()
    app.state.change_spec(bos=False)
    app.settle()
    assert app["summary_jsonl"].text() == usual
    app.window.dialogs.export().reject()


def test_the_loading_code_leads_into_trainer(app, tmp_path):
    app.set(validation=20)
    app.export(tmp_path / "it's.pt")
    exec(app["export_code"].toPlainText(), found := {})
    model = GPT2LMHeadModel(GPT2Config(n_embd=4, n_layer=1, n_head=1))
    arguments = TrainingArguments(tmp_path / "run", max_steps=1, use_cpu=True)
    assert found["train"](model, arguments).global_step == 1
