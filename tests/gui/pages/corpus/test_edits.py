"""Edits in the app: added, counted, shown, undone and kept, and held to a plain loop."""

import json

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QWidget

from llmexplorer.core.edits.registry import Edit
from tests.gui.driver import CTRL, LEFT
from tests.support import gpt2_ids

SHARE = "Share (this) page"
TEXTS = [
    f"Note {at}.\n" + f"{SHARE}\n" * (at % 2) + (f"Ask ann{at}@post.org." if at % 3 else f"{at}!")
    for at in range(60)
]
MASK = Edit("edit", "mask-emails")


@pytest.fixture
def notes(tmp_path):
    path = tmp_path / "notes.jsonl"
    path.write_text("\n".join(json.dumps({"text": text}) for text in TEXTS))
    return path


@pytest.fixture
def page(app, notes):
    app.open(notes)
    app.tab("Documents")
    return app


def shown(app, name):
    return [each.text() for each in app.window.findChildren(QWidget, name) if each.isVisible()]


def whole_text(app):
    return app.state.corpus.text(0, len(app.state.corpus))


def choose(app, item):
    app.menu(item)
    app.settle()


def test_a_repeated_line_is_dropped_counted_shown_and_undone(page):
    state, original = page.state, whole_text(page)
    state.change_recipe(dedupe="exact")
    page.tab("Duplicates")
    page.click("Repeated lines")
    page.settle()
    assert [row[:2] for row in page.cells("repeated_lines")] == [[SHARE, "30"]]
    state.go_to_token(state.corpus.document(20).start)
    page.click_cell("repeated_lines", 0, 3)
    page.settle()
    assert whole_text(page) == original.replace(f"{SHARE}\n", "")
    assert (state.recipe.dedupe, state.view.tab) == ("exact", "Duplicates")
    assert state.corpus.document_of(state.visible.start) == 20
    fewer = sum(len(gpt2_ids(t)) - len(gpt2_ids(t.replace(f"{SHARE}\n", ""))) for t in TEXTS)
    assert f"Drop the line “{SHARE}”" in shown(page, "edit_step")
    assert shown(page, "edit_count") == ["30 changed"]
    assert shown(page, "edit_tokens")[0].startswith(f"{fewer} tokens fewer")
    page.click("edit_count")
    page.settle()
    assert page["text_before"].toPlainText() == TEXTS[1]
    page.click("next_change")
    page.settle()
    before = page["text_before"].toPlainText()
    assert before in TEXTS[3::2]
    assert page["text_after"].toPlainText() == before.replace(f"{SHARE}\n", "")
    page.click("undo")
    page.settle()
    assert (whole_text(page), state.recipe.dedupe) == (original, "exact")
    assert not page["text_before"].isVisible()


def test_a_pattern_is_checked_rewritten_and_removed(page):
    choose(page, "Replace…")
    page.type_into("edit_pattern", "(", enter=True)
    assert "missing )" in page["edit_problem"].text.text()
    assert not page.state.can_undo
    page.type_into("edit_pattern", "Note")
    page.type_into("edit_text", "Memo", enter=True)
    page.settle()
    page.click("edit_step")
    page.type_into("edit_text", "Slip", enter=True)
    page.settle()
    assert whole_text(page).count("Slip") == 60
    page.click("remove_edit")
    page.settle()
    assert whole_text(page).count("Note") == 60


def test_a_cancelled_edit_leaves_nothing_behind(page):
    page.menu("Mask e-mail addresses")
    page.window.opener.job.cancel()
    page.settle()
    assert (page.state.edits, page.state.can_undo) == ((), False)
    assert not shown(page, "edit_count")


def test_edits_stay_with_their_files(page, notes, write, launch, tmp_path, monkeypatch):
    page.menu("Mask e-mail addresses")
    page.window.opener.switch_tokenizer("r50k_base")  # while the edit is on its way
    page.settle()
    assert page.state.corpus.reading.edits == (MASK,)
    saved = tmp_path / "kept.llmx"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, **__: (str(saved), ""))
    choose(page, "Save workspace…")
    page.open(write("Another text."))
    assert page.state.edits == ()
    page.open(notes)
    assert page.state.edits == (MASK,)
    other = launch()
    other.window.files.open_recent(page.window.preferences.recent[0])
    other.settle()
    assert "post.org" not in whole_text(other)
    other.open(write("Yet another."))
    other.open(saved)
    assert other.state.edits == (MASK,)


def test_an_added_path_keeps_the_recipe_and_the_edits(page, tmp_path, monkeypatch):
    page.state.change_recipe(dedupe="exact")
    choose(page, "Mask e-mail addresses")
    (folder := tmp_path / "more").mkdir()
    (folder / "a.txt").write_text("From bob@post.org")
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(folder))
    choose(page, "Folder…")
    (dropped := tmp_path / "b.txt").write_text("Dropped")
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in (dropped, folder)])
    how = Qt.DropAction.CopyAction, data, LEFT, CTRL
    QApplication.sendEvent(page.window, QDragEnterEvent(QPointF(99, 99), *how))
    QApplication.sendEvent(page.window, QDropEvent(QPointF(99, 99), *how))
    page.settle()
    assert (page.state.corpus.document_count, page.state.recipe.dedupe) == (62, "exact")
    assert "From email@example.com" in whole_text(page)


def test_an_edit_that_leaves_nothing_is_refused_and_the_earlier_one_stays(page):
    choose(page, "Mask e-mail addresses")
    masked = whole_text(page)
    page.state.add_edit(Edit("drop_lines", "."))
    page.settle()
    assert (page.state.edits, whole_text(page)) == ((MASK,), masked)
    assert page.window.notices.lasting.notice
    page.click("undo")
    page.settle()
    assert (page.state.edits, page.state.can_undo) == ((), False)


def test_typed_text_keeps_its_edits_while_it_changes(app):
    app.type_text("To ann@post.org")
    app.settle()
    app.state.add_edit(MASK)
    app.settle()
    assert whole_text(app) == "To email@example.com"
    app.type_text("Cc bob@post.org")
    app.wait(lambda: whole_text(app) == "Cc email@example.com")
