"""Go to lists a batch's rows in any epoch, and each leads to its window."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from llmexplorer.core.plan.origins import origins_of
from llmexplorer.core.sampling.shuffle import epoch_order


def test_a_row_of_a_later_epoch_leads_to_its_window(app):
    state = app.state
    side = state.plan.training
    windows = epoch_order(side.row_count, side.spec.seed, 2)[12:16].tolist()
    app.shortcut(Qt.Key.Key_G)
    table, epoch = app["go_to_rows"], app["go_to_epoch"]
    assert not table.isVisible()
    assert not epoch.isVisible()
    app["go_to_kind"].setCurrentText("Batch")
    epoch.setValue(2)
    model = table.model()
    for nonsense in ("x", "-1", "9" * 5000, "0" * 5000):
        app["go_to_value"].setText(nonsense)
        assert model.rowCount() == 0
    app["go_to_value"].setText("3")
    assert [model.cell(row, 1) for row in range(model.rowCount())] == windows
    (origin,) = origins_of(state.corpus, state.plan, side, windows[2])
    assert (model.cell(2, 2), model.cell(2, 3)) == (origin.source, f"line {origin.line}")
    centre = table.visualRect(model.index(2, 4)).center()
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=centre)
    assert state.window_index == windows[2]
    assert f"Window {windows[2]} is in batch 3 of epoch 2." in app.labels()


def test_a_line_of_a_packed_row_leads_to_its_own_document(app, write):
    app.open(write("one two<|endoftext|>three four five<|endoftext|>six<|endoftext|>"))
    app.state.change_spec(method="pack", max_length=16, batch_size=1)
    app.settle()
    app.shortcut(Qt.Key.Key_G)
    app["go_to_kind"].setCurrentText("Batch")
    app["go_to_value"].setText("0")
    texts = [cells[4] for cells in app.cells("go_to_rows")]
    assert len(texts) == 3
    app.click_cell("go_to_rows", 2, 4)
    assert app.selected_text() == texts[2].split()[0]
