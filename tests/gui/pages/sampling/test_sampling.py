import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from llmexplorer.core.sampling.spec import SamplingSpec
from tests.gui.driver import LEFT, NONE
from tests.gui.geometry import lane_centre
from tests.support import SAMPLE_TEXT, gpt2_ids, loader_batches

IDS = gpt2_ids(SAMPLE_TEXT)


def test_it_starts_on_the_sample(app):
    assert [app[name].value() for name in ("max_length", "stride", "batch_size")] == [8, 4, 4]
    assert app.batch() == loader_batches(IDS, 8, 4, 4, shuffle=False)[0]
    assert "2 documents" in app.labels()
    assert "195 windows → 48 batches of (4,\xa08)" in app.labels()


def test_a_token_leads_to_its_window_batch_and_word(app):
    app.tab("Batches")
    app.click_token(index := IDS.index(33901))
    assert index in app.state.side.spans(app.state.window_index)[0].inputs
    assert app["batch_inputs"].currentIndex().data(Qt.ItemDataRole.UserRole) == 33901
    assert app["word"].text() == "Akwirw"
    assert app["word_fragments"].ids == [33901, 86, 343, 86]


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
    app.state.change_spec(drop_last=False, validation=0.1, seed=1)
    app.click("presets")
    app.click("book_defaults")
    assert app.state.spec == SamplingSpec(256, 128, 4, shuffle=True, seed=123, drop_last=True)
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
def test_each_problem_has_a_one_click_fix(app, write, settings, problem, fix):
    if "context" in problem:  # the sample would be too short, which is graver
        app.open(write(SAMPLE_TEXT * 12))
    app.set(**settings)
    assert problem in app.labels()
    app.click(fix)
    assert problem not in app.labels()


def test_one_fix_gives_a_short_text_a_batch(app):
    app.type_text("one two three four five six seven eight nine ten")
    app.click("presets")
    app.click("book_defaults")
    app.click("Use max_length 9")
    app.settle()
    assert app.batch()[0] == [gpt2_ids("one two three four five six seven eight nine")]


def test_the_diagram_grows_when_it_fills_the_app(app):
    diagram = app["window_diagram"]
    lanes, top = len(diagram.axis().lanes), lane_centre(diagram, 0).y()
    app.click("fill_tabs")
    app.settle()
    assert len(diagram.axis().lanes) >= lanes
    assert lane_centre(diagram, 0).y() > 1.25 * top


def test_the_window_moves_by_click_drag_key_and_play(app):
    diagram = app["window_diagram"]
    QTest.mouseClick(diagram, LEFT, NONE, lane_centre(diagram, 2).toPoint())
    assert app.state.window_index == 2
    QTest.mousePress(diagram, LEFT, NONE, start := lane_centre(diagram, 2).toPoint())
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


@pytest.mark.parametrize("preset", ["chapter_7", "packed_pretraining"])
def test_a_preset_of_a_method_keeps_only_the_users_own_validation(app, preset):
    app.state.change_settings({"validation": 0.01, "split_by": "hash"})
    app[preset].click()
    assert (app.state.spec.validation, app.state.recipe.split_by) == (0.01, "hash")
    app["chapter_5"].click()
    app[preset].click()
    assert (app.state.spec.validation, app.state.recipe.split_by) == (0, "tokens")
