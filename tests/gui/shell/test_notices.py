from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QPushButton

from llmexplorer.gui.shell import notices
from llmexplorer.gui.state.requests import Notice
from tests.gui.cut_off import cut_off
from tests.gui.driver import CTRL, NONE, SHIFT
from tests.support import ROOT


def test_a_success_fades_and_an_error_stays_without_covering_anything(app, monkeypatch):
    monkeypatch.setattr(notices, "_SHORTEST_MS", 0)
    app.settle()
    pressed = []
    app.state.requests.notice.emit(
        Notice("Broken. " * 40, "error", "Mend", lambda: pressed.append(1))
    )
    app.settle()
    before = app["pages"].geometry()
    assert app["notice"].parent() is app["pages"].parent()
    assert not app["notice"].geometry().intersects(before)
    app.state.requests.notice.emit(Notice("Saved", "note"))
    assert app["corpus_facts"].text() == "Saved"
    assert app["pages"].geometry() == before
    app.wait(lambda: "tokens" in app["corpus_facts"].text())
    assert not [line for line in cut_off(app.window) if "Broken" in line or "Mend" in line]
    app.shortcut(Qt.Key.Key_N, CTRL | SHIFT)
    app.shortcut(Qt.Key.Key_Space, NONE)
    assert pressed == [1]
    app.shortcut(Qt.Key.Key_Escape, NONE)
    assert app["notice"].isHidden()


def test_an_encoding_warning_has_a_button_and_names_no_flag(app, write):
    app.open(write("Un café crème, s'il vous plaît. ".encode("cp1252") * 9))
    assert "--" not in app["notice"].text.text()
    assert app["notice"].action.text() == "Name the encoding…"


def test_copying_as_python_leaves_the_dialog_as_it_is(app):
    app.shortcut(Qt.Key.Key_E)
    app.settle()
    dialog = app.window.dialogs.export()
    parts = [dialog, *dialog.findChildren(QPushButton)]
    before = [part.geometry() for part in parts]
    app.click("Copy as Python")
    assert "Copied." in app.labels()
    assert "llmexplorer" in QApplication.clipboard().text()
    assert [part.geometry() for part in parts] == before


def test_a_start_with_a_tokenizer_file_says_so_and_offers_the_way_back(launch):
    first = launch()
    first.choose_tokenizer("tokenizer", ROOT / "tests/formats/v1/tokenizer.json")
    assert first["notice"].isHidden()
    first.close()
    app = launch()
    app.settle()
    assert "The tokenizer is still tokenizer.json" in app.labels()
    app.click("Use gpt2")
    app.settle()
    assert (app.state.corpus.tokenizer.name, app["notice"].isHidden()) == ("gpt2", True)
