import torch
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog

from llmexplorer import load_batches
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
    assert "x.pt already exists" in app.labels()
    assert contents(tmp_path) == before
    app.click("Replace")
    app.settle()
    assert as_lists(load_batches(out)) == expected[2:5]


def test_the_dialog_never_overwrites_a_source(app, write):
    app.open(source := write(SAMPLE_TEXT))
    app.export(source)
    assert "is a source" in app.labels()
    assert source.read_text(encoding="utf-8") == SAMPLE_TEXT
