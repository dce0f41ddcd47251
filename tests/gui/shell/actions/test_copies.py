"""Nobody is left in the dark about the text inside a workspace: not who saves, nor who opens."""

import pytest
from PySide6.QtWidgets import QFileDialog

from llmexplorer import open_corpus
from tests.support import gpt2_ids

DIARY = "Dear diary, today I have told nobody my secret."


@pytest.fixture
def diary(write):
    return write(DIARY, "diary.txt")


@pytest.fixture
def saved(app, diary, tmp_path, monkeypatch):
    path = tmp_path / "view.llmx"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
    app.open(diary)
    app.menu("Save workspace…")
    return path


def test_who_saves_is_told_and_can_leave_the_copy_out(app, saved):
    assert "It holds a whole copy of diary.txt" in app.labels()
    assert DIARY in saved.read_text()
    app.click("Leave the copy out")
    assert "secret" not in saved.read_text()
    assert "It holds" not in app.labels()
    app.type_text("some typed words")
    app.menu("Save workspace…")
    assert "It holds the text itself" in app.labels()


def test_who_opens_is_told_once_that_the_copy_is_used(app, launch, saved, diary, cli):
    assert open_corpus(saved).warnings == []
    diary.unlink()
    told = "Not found: diary.txt. The copy inside view.llmx is used."
    assert open_corpus(saved).warnings == [told]
    assert cli("info", saved).err.count(told) == 1
    app.open(saved)
    assert app.state.corpus.tokens.tolist() == gpt2_ids(DIARY)
    assert told in app.labels()
    app.close()
    later = launch()
    later.settle()
    assert later.state.corpus.tokens.tolist() == gpt2_ids(DIARY)
    assert "copy" not in later.labels()


def test_a_file_that_differs_from_its_copy_wins_and_the_copy_is_offered(app, saved, diary):
    changed = DIARY.replace("Dear", "Poor")  # of the same size
    diary.write_text(changed)
    (warning,) = open_corpus(saved).warnings
    assert warning.startswith("Changed since view.llmx was saved: diary.txt.")
    app.open(saved)
    assert app.state.corpus.tokens.tolist() == gpt2_ids(changed)
    assert warning in app.labels()
    app.click("Use the copy")
    app.settle()
    assert app.state.corpus.tokens.tolist() == gpt2_ids(DIARY)
    assert (diary.read_text(), "Changed since" in app.labels()) == (changed, False)
