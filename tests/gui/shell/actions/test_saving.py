import json
import shutil
from xml.etree import ElementTree

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QFileDialog, QMessageBox

from llmexplorer.core.base.disk.folders import config_folder
from tests.support import ROOT, SAMPLE_TEXT, gpt2_ids

V1 = ROOT / "tests" / "formats" / "v1"


@pytest.fixture
def save_as(monkeypatch):
    return lambda path: monkeypatch.setattr(
        QFileDialog, "getSaveFileName", lambda *_: (str(path), "")
    )


def test_typed_text_that_cannot_be_kept_is_asked_about(app, write, tmp_path, monkeypatch, save_as):
    app.type_text("my own words")
    app.open(write("other"))
    app.click("Type text")
    assert app.painted_ids() == gpt2_ids("my own words")
    monkeypatch.setattr("llmexplorer.gui.state.keeping.store.write", lambda *_: False)  # disk full
    app.type_text("my very own words")
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Cancel)
    assert not app.window.close()
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Save)
    save_as("")
    assert not app.window.close()
    save_as(tmp_path / "kept")
    assert app.window.close()
    assert (tmp_path / "kept.txt").read_text() == "my very own words"


@pytest.mark.parametrize(
    ("item", "text"),
    [("Token view…", "7404"), ("Window diagram…", "times seen"), ("Merge tree…", "rank 33901")],
)
def test_pictures(app, tmp_path, save_as, item, text):
    for name in ("a.svg", "a.png"):
        save_as(tmp_path / name)
        app.menu(item)
    assert text in [
        each.text for each in ElementTree.parse(tmp_path / "a.svg").iterfind(".//{*}text")
    ]
    image = QImage(str(tmp_path / "a.png"))
    assert image.width() > 900
    assert len({image.pixel(x, y) for x in range(image.width()) for y in range(0, 400, 9)}) > 20


def test_a_workspace_travels_with_its_sources(launch, write, tmp_path, save_as, cli_json):
    source = write(SAMPLE_TEXT, "class/texts/a.txt")
    cli_json("train", source, "--vocab-size", 400, "-o", tmp_path / "class/t.json")
    teacher = launch()
    teacher.open(source)
    teacher.state.requests.switch_tokenizer.emit(str(tmp_path / "class/t.json"))
    teacher.settle()
    teacher.set(max_length=6, validation=10)
    teacher.state.select_token(700)
    save_as(tmp_path / "class/lesson")
    teacher.shortcut(Qt.Key.Key_S)
    teacher.export(tmp_path / "window.pt")
    expected = teacher.state.position, teacher.state.spec, teacher.batch(), teacher.painted_ids()
    teacher.close()
    shutil.rmtree(config_folder())
    lesson = (tmp_path / "class").rename(tmp_path / "handed out") / "lesson.llmx"
    assert str(tmp_path) not in lesson.read_text()
    pupil = launch()
    pupil.open(lesson)
    assert (pupil.state.position, pupil.state.spec, pupil.batch()) == expected[:3]
    assert pupil.painted_ids()[:20] == expected[3][:20]
    cli_json("export", lesson, "-o", tmp_path / "command.pt")
    assert (tmp_path / "command.pt").read_bytes() == (tmp_path / "window.pt").read_bytes()
    assert cli_json("info", lesson, "--stride", 2)["sampling"]["stride"] == 2


def test_a_workspace_holds_typed_text(launch, tmp_path, save_as, cli_json):
    first = launch()
    first.type_text("typed for a lesson")
    save_as(tmp_path / "a.llmx")
    first.menu("Save workspace…")
    assert first.window.close()  # nothing is unsaved, so nothing is asked
    app = launch()
    app.open(tmp_path / "a.llmx")
    assert app["editor"].text() == "typed for a lesson"
    assert (
        app.painted_ids()
        == cli_json("tokenize", tmp_path / "a.llmx")["ids"]
        == gpt2_ids("typed for a lesson")
    )


def test_a_workspace_of_version_1_opens_for_ever(app, cli_json, tmp_path):
    app.open(V1 / "lesson.llmx")
    assert (app.state.window_index, app.state.selection, app.state.word) == (
        2,
        range(9, 11),
        "Akwirw",
    )
    assert (
        cli_json("info", V1 / "lesson.llmx")["sampling"]
        == cli_json("info", V1 / "batches.pt")["sampling"]
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 99}, "newer llmexplorer"),
        ({"sources": ["gone.txt"]}, "gone.txt: no such file"),
        ({"sources": [3]}, "damaged"),
        ({"sampling": {"stride": 0}}, "stride must be"),
        ({"position": {"top": "x"}}, "top cannot be"),
        ({"format": "other"}, "no workspace"),
    ],
)
def test_bad_workspaces(app, cli, write, change, cause):
    path = write(json.dumps(json.loads((V1 / "lesson.llmx").read_text()) | change), "a.llmx")
    app.open(path)
    assert cause in app.labels()
    outcome = cli("info", path)
    assert outcome.status == 1
    assert cause in outcome.err
