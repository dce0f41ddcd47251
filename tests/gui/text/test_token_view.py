import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from llmexplorer.core.base.visible import visible
from tests.gui.driver import CTRL, LEFT, NONE, SHIFT
from tests.gui.geometry import token_rect
from tests.support import SAMPLE_TEXT, gpt2_ids


def left_to_right(app):
    return [cell.text.strip() for cell in sorted(app.view.rows[0].cells, key=lambda cell: cell.x)]


def test_text_is_tokenized_as_it_is_typed(app):
    app.type_text("Hello")
    QTest.keyClicks(app["editor"], ",")
    assert app.painted_ids() == [15496, 11]
    app.type_text("a\xa0b\n\n\nc")
    assert app.painted_ids() == gpt2_ids("a\xa0b\n\n\nc")
    app.type_text("")
    assert app.batch() == ([], [])


def test_a_split_character_is_drawn_once_over_its_ids(app):
    app.type_text("“x”")
    assert app.painted_text() == ["“", "x", "”"]
    assert app.painted_ids() == [447, 250, 87, 447, 251]


def test_clicks_count_tokens_not_utf16_units(app):
    app.type_text("a🙂b")
    for index in (3, 2, 1):
        app.click_token(index)
        assert app.state.selection == range(index, index + 1)


def test_ids_and_whitespace_marks_can_be_switched_off(app):
    app.type_text("a b\n")
    assert "".join(app.painted_text()) == "a·b↵"
    app.click("Pieces")
    app.menu("Whitespace")
    assert app.painted_ids() == []
    assert "".join(app.painted_text()).split() == ["a", "b"]


def test_hover_is_plain_text_and_complete(app):
    app.type_text("if a<b and <img src=x><|endoftext|> and so on and on")
    app.set(max_length=8, stride=4)
    assert app.hover(11).startswith("<|endoftext|>\nID 50256 (special)")
    details = app.hover(5)
    for part in ("·<\n", "ID 1279", r"bytes \x20\x3c", "token 5", "line 1", "input of windows 0–1"):
        assert part in details


def test_select_and_copy(app):
    app.click_token(1)
    app.click_token(3, SHIFT)
    QTest.keyClick(app.view, Qt.Key.Key_Right, SHIFT)
    app.shortcut(Qt.Key.Key_C)
    assert QApplication.clipboard().text() == " village printer cast his"
    app.shortcut(Qt.Key.Key_C, CTRL | SHIFT)
    assert QApplication.clipboard().text() == "[7404, 20632, 3350, 465]"
    QTest.mousePress(app.view.viewport(), LEFT, NONE, app.point_of(25))
    QTest.mouseMove(app.view.viewport(), app.point_of(6))
    QTest.mouseRelease(app.view.viewport(), LEFT, NONE, app.point_of(6))
    assert app.state.selection == range(6, 26)


def test_keys_reach_both_ends(app):
    count = len(app.state.corpus)
    QTest.keyClick(app.view, Qt.Key.Key_End, CTRL)
    assert (app.state.selection[0], app.state.visible.stop) == (count - 1, count)
    QTest.keyClick(app.view, Qt.Key.Key_Home, CTRL)
    QTest.keyClick(app.view, Qt.Key.Key_Down)
    assert app.state.selection[0] in range(app.view.rows[1].first, app.view.rows[1].end)
    QTest.keyClick(app.view, Qt.Key.Key_PageDown)
    assert app.state.selection[0] in app.state.visible
    assert app.state.visible.start > 0


@pytest.mark.parametrize(
    "text",
    [
        SAMPLE_TEXT * 5,
        SAMPLE_TEXT.replace("\n", " ") * 5,
        "潮水每天来两次" * 500,
        "e" + "\u0301" * 3000,
    ],
    ids=["lines", "one line", "no spaces", "one grapheme"],
)
def test_rows_tile_the_text_and_are_the_same_in_both_directions(app, write, text):
    app.open(write(text))
    count = len(app.state.corpus)
    down = app.view.flow.rows_from(0, count)
    assert [each for row in down for cell in row.cells for each in cell.ids] == gpt2_ids(text)
    assert "".join(cell.text for row in down for cell in row.cells) == text.replace("\r", "")
    assert all(cell.x + cell.width <= app.view.flow.width for row in down for cell in row.cells)
    app.state.redisplay()  # forgets the layout
    up = [app.view.flow.row_at(count - 1)]
    while up[-1].first:
        up.append(app.view.flow.step(up[-1].first, -1))
    assert [row.first for row in reversed(up)] == [row.first for row in down]


def test_the_wheel_and_the_scroll_bar(app):
    fourth_row = app.view.rows[3].first
    app.wheel(1)
    assert app.state.visible.start == fourth_row
    app.wheel(-1)
    assert app.state.visible.start == 0
    bar = app.view.verticalScrollBar()
    bar.setValue(bar.maximum())
    assert app.state.visible.stop == len(app.state.corpus)


def test_right_to_left_text_reads_in_order_and_words_stay_joined(app):
    app.type_text("مرحبا بالعالم 2024 one two هنا.")
    assert left_to_right(app) == [".", "هنا", "one", "two", "2024", "بالعالم", "مرحبا"]
    assert token_rect(app.view, 0).x() > token_rect(app.view, 1).x()
    app.type_text("He said שלום עולם and left")
    assert left_to_right(app) == ["He", "said", "עולם", "שלום", "and", "left"]


def test_invisible_characters_can_be_seen():
    assert visible("\ufeffa\u200bb\xa0\x1b\x00\u202e\u200d") == "‹BOM›a‹ZWSP›b‹NBSP›␛␀‹RLO›‹ZWJ›"
    for whole in ("👨\u200d👩\u200d👧", "❤\ufe0f\u200d🔥", "1\ufe0f\u20e3", "می\u200cخواهم"):
        assert visible(whole) == whole
