"""What a view shows is whole, near what it belongs to, and covers nothing."""

import pytest
from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtWidgets import QWidget

STORY = "In the heart of the city stood the old library, a relic from a bygone era. "


def box_of(widget):
    return QRect(widget.mapTo(widget.window(), QPoint()), widget.size())


@pytest.fixture
def story(app, tmp_path):
    (tmp_path / "story.txt").write_text(STORY * 20)
    app.open(tmp_path / "story.txt")
    app.state.change_spec(max_length=4, stride=4, batch_size=8, shuffle=False)
    app.settle()
    return app


@pytest.mark.parametrize("size", [(1440, 860), (1280, 690)])
def test_the_batch_of_eight_shows_eight_rows(story, size):
    story.window.resize(*size)
    story.tab("Batches")
    table = story["batch_inputs"]
    assert table.model().rowCount() == 8
    assert table.rowViewportPosition(7) + table.rowHeight(7) <= table.viewport().height()
    assert not table.verticalScrollBar().maximum()


def test_a_short_window_keeps_its_targets_near(story):
    story.tab("Predictions")
    assert story["predictions"].columnViewportPosition(3) < 600


def test_f9_plays_the_merges_where_they_are_shown(story):
    story.state.change_view(page="Words", tab="Train BPE")
    story.click("Train")
    story.settle()
    story.shortcut(Qt.Key.Key_F9, Qt.KeyboardModifier.NoModifier)
    assert (story.state.view.tab, story["train_play"].text()) == ("Train BPE", "Pause")


def test_pasted_ids_show_their_text_in_a_short_card(app):
    app.window.resize(1280, 690)
    app.type_into("word", "[15496, 11, 466, 345, 588, 8887, 30, 220, 50256]")
    app.settle()
    assert app["word_summary"].isVisible()
    assert app["word_summary"].text().startswith("“Hello, do you like tea?")


def test_the_tools_of_find_cover_no_control_and_no_card(app):
    app.window.resize(700, 450)
    app.type_into("find", "the", enter=True)
    app.settle()
    app.settle()
    tools = box_of(app["find_regex"].parentWidget())
    others = [app.window.bench, *(app.window.findChild(QWidget, n) for n in ("page", "tokenizer"))]
    assert not any(tools.intersects(box_of(each)) for each in others)


def test_a_picture_of_few_windows_has_them_all(app):
    app.type_text(STORY.strip())
    app.settle()
    app.state.change_spec(max_length=4, stride=1, batch_size=1)
    app.tab("Windows")
    diagram, count = app["window_diagram"], app.state.side.count
    assert len(diagram.axis().lanes) < count
    assert diagram.picture_size().height() > 32 * count
    assert "drawn" not in diagram.picture().settings


def test_a_picture_of_many_windows_says_how_many_it_has(story):
    story.tab("Windows")
    assert (
        f"of {story.state.side.count} windows drawn" in story["window_diagram"].picture().settings
    )


def test_with_trim_padding_ends_with_the_longest_row_of_the_batch(app, tmp_path):
    (tmp_path / "records.jsonl").write_text('{"text": "a b c"}\n{"text": "a b c d e"}\n')
    app.open(tmp_path / "records.jsonl")
    app.state.change_spec(method="document", max_length=12, batch_size=2, trim=True)
    app.tab("Windows")
    diagram = app["window_diagram"]
    image, grid = diagram.grab().toImage(), diagram.grid()

    def is_blank(column):
        box = grid.box(0, "input", range(column, column + 1)).toRect()
        return len({image.pixel(x, box.center().y()) for x in range(box.left(), box.right())}) == 1

    assert [is_blank(column) for column in (4, 5, 11)] == [False, True, True]
