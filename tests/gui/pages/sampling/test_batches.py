import numpy as np
import pytest
import torch
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from llmexplorer.core.sampling.batches import tensor_literal
from llmexplorer.gui.pages.sampling.batches.table import FLAT_ROW_HEIGHT
from tests.gui.geometry import lane_centre
from tests.support import SAMPLE_TEXT, gpt2_ids, loader_batches

IDS = gpt2_ids(SAMPLE_TEXT)


@pytest.fixture
def printed():
    torch.set_printoptions(threshold=10**9)
    yield lambda rows: str(torch.tensor(rows))
    torch.set_printoptions(profile="default")


def test_a_literal_is_what_torch_prints(printed):
    random = np.random.default_rng(0)
    for highest in (2, 100, 50_257, 200_000):
        for shape in [(1, 1), (8, 4), (2, 10), (3, 11), (4, 300)]:
            rows = random.integers(random.choice([0, -100]), highest, shape)
            assert tensor_literal(rows) == printed(rows)


def test_the_form_follows_the_length_and_the_tables_always_give_ids(app):
    app.tab("Batches")
    assert app.cells("batch_targets")[0][0] == f"·village\n{IDS[1]}"
    app["batch_cells"].setCurrentText("Pieces")
    assert app.cells("batch_targets")[0][:2] == ["·village", "·printer"]
    app.state.change_spec(max_length=64, stride=64)
    assert (app["batch_text"].isVisible(), app["batch_inputs"].isVisible()) == (True, False)
    assert app.cells("batch_text")[0][0].startswith("The village printer")
    assert app.batch() == loader_batches(IDS, 64, 64, 4, shuffle=False)[0]
    app.click_cell("batch_text", 2, 0)
    assert app.state.window_index == 2
    app["batch_cells"].setCurrentText("IDs")
    assert app["batch_inputs"].isVisible()
    assert app.cells("batch_inputs")[0][0] == str(IDS[0])
    assert "shape (4, 64)" in app["batch_cells"].parent().parent().picture().settings


def test_each_row_names_its_source(app, write):
    app.open(path := write("one two\nthree four\nfive six\nseven"))
    app.state.change_spec(max_length=3, stride=3, batch_size=3)
    model = app["batch_inputs"].model()
    for row in range(3):
        tip = model.headerData(row, Qt.Orientation.Vertical, Qt.ItemDataRole.ToolTipRole)
        assert f"{path.name}, line {row + 1}" in tip


def test_a_batch_is_copied_whole_or_refused(app, printed):
    clipboard = QApplication.clipboard()
    app.state.change_spec(max_length=300, stride=1)
    app.tab("Batches")
    app["batch_cells"].setCurrentText("IDs")
    expected = loader_batches(IDS, 300, 1, 4, shuffle=False)[0]
    for name, rows in zip(("batch_inputs", "batch_targets"), expected, strict=True):
        app.click_cell(name, 0, 1)
        app[name].setFocus()
        app.shortcut(Qt.Key.Key_A)
        app.shortcut(Qt.Key.Key_C)
        assert clipboard.text() == printed(rows)
    app.click_cell("batch_targets", 0, 0)
    app.shortcut(Qt.Key.Key_C)
    assert clipboard.text() == " village"
    app.click("copy_batch")
    exec(clipboard.text(), found := {"tensor": list})
    assert (found["inputs"], found["targets"]) == expected
    clipboard.setText("kept")
    app.state.change_spec(batch_size=300)
    app.click("copy_batch")
    assert clipboard.text() == "kept"
    assert "at most 65,536 IDs" in app.labels()


def test_another_batch_scrolls_to_column_0_or_the_selection(app):
    app.state.change_spec(max_length=100, stride=100, batch_size=2)
    app.tab("Batches")
    app["batch_cells"].setCurrentText("IDs")
    table = app["batch_inputs"]
    app.click_cell("batch_inputs", 0, 90)
    assert table.columnAt(0) > 50
    app.click("next_batch")
    assert table.columnAt(0) == app["batch_targets"].columnAt(0) == 0
    app.state.select_token(480)
    assert table.currentIndex().column() == 80
    assert table.viewport().rect().contains(table.visualRect(table.currentIndex()).center())


def test_go_to_shows_the_side_and_lets_one_choose(app):
    app.state.change_spec(validation=0.5)
    app.state.select_token(700)
    app.shortcut(Qt.Key.Key_G)
    app["go_to_kind"].setCurrentText("Batch")
    assert "on the validation side" in app.labels()
    app.click("go_to_side_training")
    assert "on the training side" in app.labels()
    app.type_into("go_to_value", 3, enter=True)
    assert (app.state.side, app.state.batch_index) == (app.state.plan.training, 3)


def test_hidden_tabs_wait_until_they_are_shown(app):
    app.tab("Predictions")
    app.tab("Windows")
    app.state.change_spec(max_length=5)
    assert app["predictions"].model().rowCount() == 8
    app.tab("Predictions")
    assert app["predictions"].model().rowCount() == 5


def test_four_zoom_steps_on_a_projector_make_everything_grow(app):
    def sizes():
        app.tab("Windows")
        diagram = app["window_diagram"]
        found = [lane_centre(diagram, 0).y()]
        for tab, name in [("Batches", "batch_inputs"), ("Predictions", "predictions")]:
            app.tab(tab)
            table, model = app[name], app[name].model()
            table.scrollTo(last := model.index(model.rowCount() - 1, model.columnCount() - 1))
            assert table.viewport().rect().contains(table.visualRect(last).center())
            found.append(table.rowHeight(0))
        return np.array(found)

    app.window.resize(1280, 720)
    before = sizes()
    app.state.zoom_by(4)
    before[1] = FLAT_ROW_HEIGHT  # a batch's row may go from two lines to one
    assert (sizes() > 1.8 * before).all()
    assert app.window.size().toTuple() == (1280, 720)
    app.tab("Windows")
    assert len(app["window_diagram"].axis().lanes) >= 2  # the fewest that show the stride
