import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from llmexplorer import export_corpus, load_batches
from llmexplorer.cli.arguments import parse, request_of
from llmexplorer.core.base.units import parse_size
from llmexplorer.core.exports.formats.rows import batches
from tests.support import ROOT, SAMPLE_TEXT, as_lists, contents, gpt2_ids, loader_batches

IDS = gpt2_ids(SAMPLE_TEXT)
AWKWARD_NAME = '-it\'s "a" $HOME; `x` \\ é <b>'


def test_the_validation_side_is_shown_and_has_its_own_batches(app):
    app.set(validation=20)
    assert "Held out: 157 tokens, 38 windows" in app.labels() + app["held_out"].text()
    app.click("held_out")
    assert app.state.selection.start == 628
    assert "validation" in [text for text, _ in app.painted()]
    assert app.batch() == loader_batches(IDS[628:], 8, 4, 4, False, False)[0]
    app.set(validation=1)
    assert "it has 8 tokens" in app.labels()
    app.click("Hold out 1.1 %")
    assert app.state.plan.validation.count == 1


@pytest.mark.parametrize(
    ("name", "sharded"),
    [("batches", True), ("tokens", False), ("nanogpt", False), ("llmc", False), ("npy", False)],
)
def test_every_format_from_the_dialog(app, tmp_path, name, sharded):
    app.shortcut(Qt.Key.Key_E)
    app.click("export_more_formats")
    app.click(f"format_{name}")
    if sharded:
        app.click("export_sharded")
        app.type_into("export_shard_size", "9 kB")
    app.export(tmp_path / "out")
    exec(app["export_code"].toPlainText(), found := {})
    if "tokens" in found:
        assert found["tokens"].tolist() == IDS
        size = sum(file.stat().st_size for file in (tmp_path / "out").iterdir())
        assert parse_size(app[f"size_{name}"].text()) == pytest.approx(size, rel=0.1)
    else:
        assert found["targets"].tolist() == loader_batches(IDS, 8, 4, 4, False)[-1][1]
    assert (tmp_path / "out").is_dir() == (name != "tokens")


def test_the_dialog_stays_on_the_screen_as_it_grows(app, tmp_path):
    app.shortcut(Qt.Key.Key_E)
    dialog = app["export_start"].window()
    bottom = dialog.screen().availableGeometry().bottom()
    dialog.move(dialog.x(), bottom - dialog.frameGeometry().height())
    before = dialog.height()
    app.export(tmp_path / "x.pt")
    assert dialog.height() > before
    assert dialog.frameGeometry().bottom() <= bottom


def test_the_dialog_suggests_tokens_and_verifies(app, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "_LARGE_BYTES", 1000)
    app.shortcut(Qt.Key.Key_E)
    app.click("Use tokens")
    assert app["export_path"].text().endswith("-tokens.pt")
    app.export(tmp_path / "x.pt")
    app.click("Verify")
    app.settle()
    assert "Verified" in app.labels()


@pytest.mark.parametrize("source", ["file", "sample", "typed"])
def test_copied_code_makes_the_same_export(app, write, tmp_path, source):
    if source == "file":
        app.open(write(SAMPLE_TEXT, f"{AWKWARD_NAME}.txt"))
    elif source == "typed":
        app.type_text(AWKWARD_NAME * 9 + '\n"""')
    app.set(validation=30, batch_size=3)
    app.click("shuffle")
    app.click("drop_last")
    (folder := tmp_path / "out").mkdir()
    app.shortcut(Qt.Key.Key_E)
    app.click("export_range")
    app.set(export_first=1, export_last=3)
    app.export(folder / f"{AWKWARD_NAME}.pt")
    expected = contents(folder)
    assert len(expected) == 2
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for button, runner in [
        ("Copy as Python", [sys.executable, "-c"]),
        ("Copy as command", ["sh", "-c"]),
    ]:
        for file in folder.iterdir():
            file.unlink()
        app.click(button)
        if source == "typed" and runner[0] == "sh":
            assert "A command needs a file" in app.labels()
        else:
            subprocess.run(
                [*runner, QApplication.clipboard().text()], env=os.environ | path, check=True
            )
            assert contents(folder) == expected


def test_an_export_comes_back_with_its_settings(app, tmp_path):
    export_corpus(
        SAMPLE_TEXT, out := tmp_path / "x.pt", max_length=5, stride=5, batch_size=3, seed=7
    )
    app.type_text("something else")
    app["editor"].document().setModified(False)
    app.open(out)
    assert [app[name].value() for name in ("max_length", "stride", "batch_size", "seed")] == [
        5,
        5,
        3,
        7,
    ]
    assert app.state.corpus.text(0, 9999) == SAMPLE_TEXT
    assert app.batch() == as_lists(load_batches(out))[0]


def test_a_bare_token_file_asks_for_tokenizer_and_type(app, write):
    app.open(path := write(np.array(IDS, "<u4").tobytes(), "train.bin"))
    app["token_file_type"].setCurrentText("uint32")
    app.click("Open")
    app.settle()
    path.write_bytes(b"")  # the window maps only its own copy
    assert app.state.corpus.tokens.tolist() == IDS
    assert "Assumed" not in app.labels()


def test_copied_code_undoes_what_an_opened_export_brings(app, tmp_path):
    brought = {"max_length": 8, "stride": 4, "shuffle": False, "drop_last": False}
    export_corpus(SAMPLE_TEXT, tmp_path / "old.pt", validation=0.1, **brought)
    app.open(tmp_path / "old.pt")
    app.set(validation=0)
    app.click("shuffle")
    app.click("drop_last")
    app.export(out := tmp_path / "new.pt")
    expected = contents(tmp_path)
    for button, runner in [
        ("Copy as Python", [sys.executable, "-c"]),
        ("Copy as command", ["sh", "-c", f'PATH={Path(sys.executable).parent}; eval "$0"']),
    ]:
        out.unlink()
        app.click(button)
        subprocess.run([*runner, QApplication.clipboard().text()], check=True)
        assert contents(tmp_path) == expected


@pytest.mark.parametrize(
    ("name", "file"), [("batches", "x.val.pt"), ("tokens", "x.val.pt"), ("nanogpt", "val.bin")]
)
def test_the_validation_file_is_named_and_loaded(app, tmp_path, name, file):
    app.set(validation=20)
    app.shortcut(Qt.Key.Key_E)
    app.click("export_more_formats")
    app.click(f"format_{name}")
    app.export(tmp_path / "x.pt")
    assert file in app.labels()
    code = app["export_code"].toPlainText()
    assert file in code
    exec(code, found := {})
    assert len(found.get("validation", found.get("validation_tokens")))


def test_a_trainers_need_is_mended_by_its_button(app):
    app.shortcut(Qt.Key.Key_E)
    app.click("export_more_formats")
    app.click("format_nanogpt")
    assert "fails without a validation file" in app.labels()
    app.click("Hold out 10 %")
    assert app.state.spec.validation == 0.1
    assert "validation file" not in app.labels()


def test_flags_beside_a_workspace_win_in_the_app(app):
    folder = ROOT / "tests/formats/v1"
    wanted = request_of(
        parse([str(folder / "lesson.llmx"), "--tokenizer", "r50k_base", "--strict"])
    )
    app.window.files.open(wanted)
    app.settle()
    assert (app.state.corpus.tokenizer.name, app.state.corpus.reading.strict) == ("r50k_base", True)
    assert (app.state.spec.validation, app.state.selection) == (0.3, range(9, 11))


def test_a_chosen_path_stays_with_its_source(app, write, tmp_path):
    app.open(write(SAMPLE_TEXT, "first.txt"))
    app.export(tmp_path / "mine.pt")
    app.window.opener.reopen()
    app.settle()
    assert app["export_path"].text() == str(tmp_path / "mine.pt")
    app.open(write(SAMPLE_TEXT, "second.txt"))
    assert app["export_path"].text() == str(tmp_path / "second-batches.pt")
