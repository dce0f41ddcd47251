import pytest
import torch
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog

from llmexplorer import load_batches
from tests.gui.driver import LEFT, NONE
from tests.support import (
    BOOK_INPUTS,
    BOOK_TARGETS,
    SAMPLE_TEXT,
    as_lists,
    contents,
    gpt2_ids,
    loader_batches,
)

IDS = gpt2_ids(SAMPLE_TEXT)


def test_it_starts_on_the_sample(app):
    assert [app[name].value() for name in ("max_length", "stride", "batch_size")] == [8, 4, 4]
    assert app.batch() == loader_batches(IDS, 8, 4, 4, shuffle=False)[0]
    assert "2 documents" in app.labels()
    assert "195 windows → 48 batches of (4,\xa08)" in app.labels()


def test_the_books_first_batch_from_opening_to_torch_load(app, verdict, tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(verdict)], ""))
    app.click("Open…")
    app.settle()
    app.set(max_length=4, stride=4, batch_size=8)
    assert app.batch() == (BOOK_INPUTS, BOOK_TARGETS)
    assert "the-verdict.txt" in app.window.windowTitle()
    app.export(tmp_path / "it's.pt")
    data = torch.load(tmp_path / "it's.pt")
    assert (data["inputs"][:8].tolist(), data["targets"][:8].tolist()) == (
        BOOK_INPUTS,
        BOOK_TARGETS,
    )
    exec(app["export_code"].toPlainText(), found := {})
    assert found["inputs"].shape == (8, 4)


def test_painted_ids_table_cells_and_exported_rows_agree(app, tmp_path):
    app.click("shuffle")
    app.export(tmp_path / "x.pt")
    exported = as_lists(load_batches(tmp_path / "x.pt"))
    assert exported == loader_batches(IDS, 8, 4, 4)
    app.tab("Batches")
    for batch_index in range(5):
        assert app.batch() == exported[batch_index]
        for row in range(4):
            app.click_cell("batch_inputs", row, 0)
            start = app.state.selection.start
            app.view.scroll_to(start)
            offset = start - app.state.visible.start
            assert app.painted_ids()[offset : offset + 8] == exported[batch_index][0][row]
        app.click("next_batch")


def test_a_token_leads_to_its_window_batch_and_word(app):
    app.tab("Batches")
    app.click_token(index := IDS.index(33901))
    assert index in app.state.side.spans(app.state.window_index)[0].inputs
    assert app["batch_inputs"].currentIndex().data(Qt.ItemDataRole.UserRole) == 33901
    assert app["word"].text() == "Akwirw"
    assert app["word_fragments"].ids == [33901, 86, 343, 86]


def test_a_typed_word_shows_fragments_ids_and_bytes(app):
    app.type_into("word", "Akwirw ier")
    assert [row[0] for row in app.cells("word_bytes")] == ["Ak", "w", "ir", "w", " ", "ier"]
    assert app.cells("word_bytes")[0] == ["Ak", "33901", "41 6b"]


def test_cells_show_pieces_on_request(app):
    app.tab("Batches")
    QTest.keyClick(app["batch_cells"], Qt.Key.Key_Down)
    assert app.cells("batch_targets")[0][:2] == ["·village", "·printer"]


def test_predictions(app):
    app.tab("Predictions")
    rows = app.cells("predictions")
    assert len(rows) == 8
    assert rows[2][1:] == ["The village printer", "→", " cast"]
    app.click_cell("predictions", 7, 3)
    assert (app.state.selection, app.state.window_index) == (range(8, 9), 0)


def test_the_three_numbers_can_be_typed_in_one_go(app):
    app.shortcut(Qt.Key.Key_M)
    for character in "5\t6\t7":
        QTest.keyClick(app.window.focusWidget(), character)
    assert [app[name].value() for name in ("max_length", "stride", "batch_size")] == [5, 6, 7]


def test_shortcuts_and_the_preset(app):
    for name, stride in [("1", 1), ("no overlap", 8), ("half", 4)]:
        app.click(name)
        assert app["stride"].value() == stride
    app.click("Book defaults")
    assert [app[name].value() for name in ("max_length", "stride", "batch_size")] == [256, 128, 4]


@pytest.mark.parametrize(
    ("settings", "problem", "fix"),
    [
        ({"max_length": 900}, "too short for a window", "Use max_length 784"),
        ({"batch_size": 900}, "No full batch", "Keep the last batch"),
        ({"stride": 11}, "skips 3 tokens", "Use stride 8"),
        ({"max_length": 1025}, "beyond GPT-2's context", "Use max_length 1024"),
    ],
)
def test_each_problem_has_a_one_click_fix(app, settings, problem, fix):
    app.set(**settings)
    assert problem in app.labels()
    app.click(fix)
    assert problem not in app.labels()


def test_the_window_moves_by_click_drag_key_and_play(app):
    diagram = app["window_diagram"]
    QTest.mouseClick(diagram, LEFT, NONE, diagram.lane_centre(2).toPoint())
    assert app.state.window_index == 2
    QTest.mousePress(diagram, LEFT, NONE, start := diagram.lane_centre(2).toPoint())
    QTest.mouseMove(diagram, start + QPoint(120, 0))
    QTest.mouseRelease(diagram, LEFT, NONE, start + QPoint(120, 0))
    assert app.state.window_index == 5
    QTest.keyClick(diagram, Qt.Key.Key_Left)
    app.click("previous_window")
    assert app.state.window_index == 3
    app.type_into("window_number", 193, enter=True)
    assert 193 * 4 in app.state.visible
    app.click("Play")
    app.wait(lambda: app.state.window_index == 194)
    assert app["play"].text() == "Play"


@pytest.mark.parametrize(
    ("length", "stride"), [(4, 1), (4, 900), (1024, 1), (1024, 512), (1024, 1024)]
)
def test_the_diagram_shows_the_shift_at_any_size(app, write, length, stride):
    app.open(write(SAMPLE_TEXT * 12))
    app.set(max_length=length, stride=stride)
    app.state.go_to_window(3)
    axis, side = app["window_diagram"].axis(), app.state.side
    assert len(axis.lanes) >= 3
    assert axis.column_width >= 37
    for tokens in (side.spans(3)[0].inputs, side.spans(3)[0].targets):
        assert {range(end, end + 1) for end in (tokens[0], tokens[-1])} <= set(axis.columns)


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


def test_the_dialog_exports_a_range_or_the_current_batch_and_asks_before_replacing(app, tmp_path):
    out, expected = tmp_path / "x.pt", loader_batches(IDS, 8, 4, 4, shuffle=False)
    app.state.go_to_batch(6)
    app.shortcut(Qt.Key.Key_E)
    app.click("export_current")
    assert "1 batch of (4, 8)" in app["export_size"].text()
    app.export(out)
    assert as_lists(load_batches(out)) == [expected[6]]
    app.click("export_range")
    app.set(export_first=2, export_last=4)
    before = contents(tmp_path)
    app.export(out)
    assert "Replace it?" in app.labels()
    assert contents(tmp_path) == before
    app.click("Replace")
    app.settle()
    assert as_lists(load_batches(out)) == expected[2:5]


def test_the_dialog_never_overwrites_a_source(app, write):
    app.open(source := write(SAMPLE_TEXT))
    app.export(source)
    assert "is a source" in app.labels()
    assert source.read_text(encoding="utf-8") == SAMPLE_TEXT
