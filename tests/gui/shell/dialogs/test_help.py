import configparser
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QLabel, QMessageBox

from llmexplorer.core import workspace
from llmexplorer.core.base.resources import resource
from llmexplorer.gui.shell.actions.lessons import bundled_lessons
from tests.gui.cut_off import cut_off
from tests.gui.driver import NONE
from tests.support import gpt2_ids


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


def test_every_lesson_is_whole_on_a_projector(app):
    app.state.change_display(zoom=1.6)
    app.settle()
    app.window.setGeometry(0, 0, 1280, 720)
    lessons = bundled_lessons()
    assert len(lessons) >= 6
    for number, lesson in enumerate(lessons, 1):
        open_lesson(app, number)
        assert app.state.display.zoom == 1.6
        assert app.state.corpus.name in (lesson.title, "questions.jsonl")
        assert app["lesson_note"].isVisible()
        assert app["lesson_note"].text() == lesson.note
        assert app.window.size().toTuple() == (1280, 720), lesson.title
        cut = cut_off(app.window, may_scroll_down=True)  # the test's screen is smaller than this
        assert [line for line in cut if "leaves the screen" not in line] == [], lesson.title
    assert not app.window.preferences.recent


def test_the_lessons_say_what_is_true():
    word, _, _, languages = bundled_lessons()[:4]
    assert [gpt2_ids(piece)[0] for piece in ("unk", "ind", "ly")] == gpt2_ids("unkindly")
    assert "unk, ind, ly" in word.note
    english, hindi, *_ = workspace.read(languages.path).text.splitlines()
    assert f"{len(gpt2_ids(english))} tokens; Hindi takes {len(gpt2_ids(hindi))}." in languages.note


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
    app.click("close_the_note")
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
