import json
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QWidget

from tests.gui.cut_off import cut_off
from tests.gui.driver import LEFT, NONE
from tests.support import EOT, gpt2_ids

CHAT = {"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def dialogs(app):
    return [each for each in app.window.findChildren(QDialog) if each.isVisible()]


def show(app):
    app.menu("How it was read…")
    app.settle()


def previewed(app):
    app.settle()
    return app["reading_preview"].toPlainText()


def pick(app, name, caption):
    box = app[name]
    steps = box.findText(caption) - box.currentIndex()
    assert box.findText(caption) >= 0
    for _ in range(abs(steps)):
        QTest.keyClick(box, Qt.Key.Key_Down if steps > 0 else Qt.Key.Key_Up)
    app.settle()


def type_into(app, name, text):
    app[name].lineEdit().selectAll()
    QTest.keyClicks(app[name], text)
    app.settle()


def click_file(app, name, x):
    table = app["reading_files"]
    row = [cells[0] for cells in app.cells("reading_files")].index(name)
    y = table.visualRect(table.model().index(row, 0)).center().y()
    QTest.mouseClick(table.viewport(), LEFT, NONE, QPoint(x, y))


def opened_text(app):
    app.click("reading_open")
    app.settle()
    return app.state.corpus.text(0, 9999).replace("<|endoftext|>", "|")


@pytest.fixture
def hub(write):
    for split in ("test", "train", "validation"):
        write(lines({"text": f"of {split}"}), f"hub/data/{split}.jsonl")
    write(b"\x89PNG\r\n\x1a\n" + bytes(99), "hub/logo.png"), write("x", "hub/.gitattributes")
    return write("<b>card</b>", "hub/README.md").parent


def test_files_are_offered_only_where_there_is_a_choice(app, write, tmp_path):
    plain, archive = write("one"), tmp_path / "both.zip"
    with zipfile.ZipFile(archive, "w") as packed:
        packed.writestr("a.txt", "one"), packed.writestr("b.txt", "two")
    for path, is_offered in [(plain, False), (archive, True)]:
        app.open(path)
        show(app)
        (dialog,) = dialogs(app)
        assert dialog.findChild(QWidget, "reading_include").isVisible() == is_offered
        dialog.reject()


def test_plain_text_asks_nothing(app, write):
    app.open(write("one\n\ntwo"))
    assert not dialogs(app)
    show(app)
    pick(app, "reading_document_per", "Paragraph")
    assert "text.txt, line 3\ntwo" in previewed(app)
    app.click("Cancel")
    assert app.state.corpus.document_count == 1


def test_a_dataset_opens_with_its_sides(app, hub):
    app.open(hub)
    assert app.state.corpus.tokens.tolist() == [
        *gpt2_ids("of train"),
        EOT,
        *gpt2_ids("of validation"),
        EOT,
    ]
    assert app.state.plan.validation.token_count == 3


def test_files_are_listed_with_reasons_and_ticked(app, hub):
    app.open(hub)
    show(app)
    reasons = dict(app.cells("reading_files"))
    skipped = [reasons[name] for name in ("README.md", "logo.png", ".gitattributes")]
    assert skipped == ["side file", "binary file", "hidden file"]
    assert reasons["data/test.jsonl"] == "test file"
    assert "of test" not in previewed(app)
    click_file(app, "data/test.jsonl", 10)
    app.settle()
    assert "/data/test.jsonl" in app["reading_include"].text()
    assert "of test" in previewed(app)
    click_file(app, "README.md", 150)
    assert previewed(app).strip() == "README.md\n<b>card</b>"
    QTest.keyClick(app["reading_files"], Qt.Key.Key_Space)
    assert opened_text(app) == "<b>card</b>|of test|of train|of validation|"


def test_typed_globs_change_the_preview(app, hub):
    app.open(hub)
    show(app)
    app.type_into("reading_include", "nothing")
    assert not previewed(app)
    assert "No file is read" in app.labels()
    assert not app["reading_open"].isEnabled()
    app.type_into("reading_include", "val*, test*")
    assert opened_text(app) == "of test|of validation|"


def test_a_guessed_encoding_can_be_changed(app, write):
    app.open(write("Καλημέρα".encode("cp1253")))
    app.click("Name the encoding…")
    app.settle()
    assert dialogs(app)[0].focusWidget() is app["reading_encoding"]
    assert "Guessed: " in app.labels()
    type_into(app, "reading_encoding", "nonesuch")
    assert "is no character encoding" in app.labels()
    pick(app, "reading_encoding", "cp1253 (Greek)")
    assert "Καλημέρα" in previewed(app)
    assert opened_text(app) == "Καλημέρα"
    assert "Guessed" not in app.labels()


def test_answers_for_different_shards_add_up(app, write, tmp_path):
    write(lines({"title": "no", "body": "one"}), "a.jsonl")
    write(lines({"story": "no", "title": "two"}), "b.jsonl")
    app.open(tmp_path)
    assert dialogs(app)[0].focusWidget() is app["reading_field"]
    assert not app["reading_open"].isEnabled()
    box = app["reading_field"]
    for name in ("body", "title"):
        box.showPopup()
        box.view().setCurrentIndex(box.model().index(box.findText(name), 0))
        QTest.keyClick(box.view(), Qt.Key.Key_Return)
        app.settle()
    assert box.currentText() == "title, body"
    assert opened_text(app) == "one|two|"
    assert not dialogs(app)


def test_a_conversation_and_its_template(app, write):
    app.open(write(lines(CHAT | {"topic": "greeting"}), "chat.jsonl"))
    show(app)
    assert "Chosen automatically: the template chatml" in app.labels()
    assert "record 1 · topic: greeting\n<|im_start|>user\nHi" in previewed(app)
    assert "Answers are shaded" in app.labels()
    type_into(app, "reading_field", "topic")
    type_into(app, "reading_template", "About {topic}")
    assert app["reading_field"].currentText() == ""
    assert "About greeting" in previewed(app)
    pick(app, "reading_read_as", "Plain text")
    assert not app["reading_template"].isEnabled()
    app.type_into("reading_jobs", 1)
    assert opened_text(app).startswith('{"messages"')
    assert app.state.corpus.request.jobs == 1


def test_a_template_that_does_not_fit_leads_to_one_that_does(app, write):
    app.open(write(lines({"text": "Which way?", "reply": "Left"}), "a.jsonl"))
    show(app)
    type_into(app, "reading_template", "alpaca")
    assert not app["reading_open"].isEnabled()
    app["reading_encoding"].setFocus()
    app.click("Choose another")
    box = app["reading_template"]
    assert box.view().isVisible()
    box.view().setCurrentIndex(box.model().index(box.findText("Your own…"), 0))
    QTest.keyClick(box.view(), Qt.Key.Key_Return)
    app.settle()
    assert opened_text(app) == "Which way?\nLeft|"


def test_a_nested_field_is_picked(app, tmp_path):
    rows = [{"page": {"title": "A title", "body": "The body"}, "score": 3}]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "nested.parquet")
    app.open(tmp_path / "nested.parquet")
    pick(app, "reading_field", "page.body")
    assert "score: 3\nThe body" in previewed(app)
    assert opened_text(app) == "The body|"


def test_a_bare_token_file_is_previewed(app, write):
    app.open(write(np.array(gpt2_ids("Some plain words"), "<u4").tobytes(), "train.bin"))
    assert dialogs(app)[0].focusWidget() is app["token_file_tokenizer"]
    assert "Some plain words" in previewed(app)
    pick(app, "token_file_type", "uint16")
    assert "Some! plain!" in previewed(app)
    pick(app, "token_file_type", "uint32")
    assert "Some plain words" in previewed(app)
    assert opened_text(app) == "Some plain words"


def test_a_typed_token_file_is_previewed_and_a_vocabulary_pointed_out(app, write, tmp_path):
    ids = np.array(gpt2_ids("Some plain words"), "<u2")
    np.save(tmp_path / "shard.npy", ids.astype("<i4"))
    write(b"", "chars/meta.pkl")
    for path in (tmp_path / "shard.npy", write(ids.tobytes(), "chars/train.bin").parent):
        app.open(path)
        assert "Some plain words" in previewed(app)
        assert opened_text(app) == "Some plain words"
    assert "own vocabulary" in app.labels()


def test_the_dialog_fits_a_small_screen(app, hub, write):
    write("Καλημέρα".encode("cp1253"), "hub/greek.txt"), write(lines(CHAT), "hub/chat.jsonl")
    app.open(hub)
    show(app)
    dialog = dialogs(app)[0]
    dialog.resize(1200, 620)
    QApplication.processEvents()
    assert dialog.size().toTuple() == (1200, 620)
    assert [each for each in cut_off(dialog, True) if "leaves the screen" not in each] == []


@pytest.mark.parametrize(
    ("content", "way_in", "offered"),
    [
        (b"\x89PNG\r\n\x1a\n" + bytes(99), "How it was read…", []),
        (bytes(range(9)) * 99, "If it is text, name its encoding…", ["encoding"]),
    ],
    ids=["image", "binary"],
)
def test_a_refused_file_offers_only_what_could_mend_it(app, write, content, way_in, offered):
    app.open(write(content))
    app.click(way_in)
    app.settle()
    assert "not text" in app["reading_problem"].text.text()
    names = ("field", "template", "encoding", "read_as", "jobs")
    assert [name for name in names if app[f"reading_{name}"].isVisible()] == offered
    app.click("Show all options")
    assert all(app[f"reading_{name}"].isVisible() for name in names)


def test_a_failed_open_keeps_its_options(app, write):
    app.open(write(lines(*[{"text": "fine"}] * 3000) + "{broken\n", "a.jsonl"))
    show(app)
    app.click("strict")
    assert opened_text(app).startswith("fine|")
    assert not app.state.corpus.reading.strict
    show(app)
    assert app["strict"].isChecked()
