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
