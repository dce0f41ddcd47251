import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from tests.gui.driver import LEFT, NONE
from tests.support import (
    BERT,
    SAMPLE_TEXT,
    gpt2_ids,
)

IDS = gpt2_ids(SAMPLE_TEXT)


@pytest.mark.parametrize("name", ["cl100k_base", BERT])
@pytest.mark.parametrize("from_file", [False, True])
def test_switching_keeps_the_place(app, shared_data, from_hub, write, name, from_file):
    from_hub(BERT)
    if from_file:
        app.open(write(SAMPLE_TEXT * 150))
    ids = app.state.corpus.ids(0, 10**6)
    app.view.scroll_to(len(ids) - 1 - ids[::-1].index(gpt2_ids(" niece")[0]))
    app.choose_tokenizer("tokenizer", name)
    shown = app.state.visible
    assert app.state.corpus.tokenizer.name == name
    assert "niece" in app.state.corpus.text(shown.start, app.view.rows[1].end)
    assert len(app.state.corpus) - shown.start < 700


def test_a_tokenizer_that_fails_changes_nothing(app):
    app.choose_tokenizer("tokenizer", "nonesuch")
    assert "no tokenizer or file named" in app.labels()
    assert app["tokenizer"].currentText().startswith("gpt2")


def test_dropping_a_file_opens_it(app, write):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(write("dropped text")))])
    how = Qt.DropAction.CopyAction, data, LEFT, NONE
    QApplication.sendEvent(app.window, QDragEnterEvent(QPointF(99, 99), *how))
    QApplication.sendEvent(app.window, QDropEvent(QPointF(99, 99), *how))
    app.settle()
    assert app.painted_ids() == gpt2_ids("dropped text")


@pytest.mark.parametrize(
    ("data", "cause"), [(None, "no such file"), (b"", "empty"), (bytes(99), "binary")]
)
def test_a_bad_file_leaves_the_corpus_open(app, write, tmp_path, data, cause):
    app.open(tmp_path / "missing" if data is None else write(data))
    assert cause in app.labels()
    assert app.state.corpus.tokens.tolist() == IDS


def test_a_changed_source_offers_reload(app, write):
    app.open(write("before"))
    write("and after")
    app.wait(lambda: "has changed on disk" in app.labels())
    app.click("Reload")
    app.settle()
    assert app.painted_ids() == gpt2_ids("and after")
