import configparser
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QLabel, QMessageBox

from llmexplorer.core.base.resources import resource
from tests.gui.driver import NONE


def open_lesson(app, number):
    app.shortcut(Qt.Key.Key_F1, NONE)
    app[f"lesson_{number}"].click()
    app.settle()
    app.settle()


def test_help_lists_every_shortcut(app):
    app.shortcut(Qt.Key.Key_F1, NONE)
    listed = {
        key for each in app["help_keys"].findChildren(QLabel) for key in each.text().split(",  ")
    }
    real = {
        key.toString(QKeySequence.SequenceFormat.NativeText)
        for action in app.window.findChildren(QAction)
        for key in action.shortcuts()
    }
    assert {"Ctrl+E", "Ctrl+1", "F1"} < real < listed
    assert {"Next window", "Ctrl+Home", "Shift", "Esc"} < listed


def test_a_note_stays_with_its_text_and_typed_text_is_kept(app, monkeypatch, write):
    app.type_text("my own words")
    open_lesson(app, 3)
    note, text = app["lesson_note"], app.state.corpus.source_text
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Cancel)
    app.click("lesson_edit")
    assert app["editor"].text() == "my own words"
    app.choose_tokenizer("tokenizer", resource("lessons/bytes.json"))
    assert app.state.corpus.ids(0, 999) == list(text.encode())
    assert note.isVisible()
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Discard)
    app.click("lesson_edit")
    assert app["editor"].text() == text
    app.type_text("changed")
    assert note.isVisible()
    app.open(write("another"))
    assert not note.isVisible()
    open_lesson(app, 3)
    app.click("close_the_lesson")
    assert (note.isVisible(), app.state.view.note) == (False, "")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has desktop entries")
def test_a_desktop_entry(app, tmp_path, monkeypatch, write):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "my data"))
    monkeypatch.setattr(sys, "executable", '/a b/"c"/$d/e\\f/5%/python')
    app.menu("Add to the applications menu")
    parser = configparser.ConfigParser(interpolation=None)
    parser.read(tmp_path / "my data/applications/llmexplorer.desktop")
    entry = parser["Desktop Entry"]
    assert entry["Exec"] == r'"/a b/\\"c\\"/\\$d/e\\\\f/5%%/python" -P -m llmexplorer %F'
    with open(entry["Icon"], "rb") as icon:
        assert icon.read() == resource("icons/llmexplorer.svg").read_bytes()
    monkeypatch.setenv("XDG_DATA_HOME", str(write("a file, and no folder")))
    app.menu("Add to the applications menu")
    assert "Cannot create" in app.labels()
