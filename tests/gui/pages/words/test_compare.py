import tiktoken
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from llmexplorer.gui.pages.words.compare.lines import HEADER, ROW
from tests.core.words.test_lines_and_words import ENGLISH_ONLY
from tests.gui.driver import LEFT, NONE
from tests.support import gpt2_ids

LINES = ["good day", "नमस्ते दुनिया", "صباح الخير يا", "good 早上好"]


def click_line(app, position):
    point = QPoint(80, HEADER + position * ROW + 5)
    QTest.mouseClick(app["compare_lines"].viewport(), LEFT, NONE, point)
    app.settle()


def test_lines_are_counted_under_each_tokenizer_that_loads(app, write, shared_data):
    app.open(write("\n".join(LINES)))
    app.state.change_view(compared=("missing",))
    app.tab("Compare")
    app.choose_tokenizer("compare_with", "cl100k_base")
    assert app.state.view.compared == ("missing", "cl100k_base")
    assert "Not loaded" in app["compared_1"].warning
    encode = tiktoken.get_encoding("cl100k_base").encode
    assert app["compared_2"].figures.startswith(f"{len(encode(chr(10).join(LINES)))} tokens")
    sheet = app["compare_lines"].sheet()
    for row, line in zip(sheet.rows, LINES, strict=True):
        count = len(encode(line))
        ratios = count / len(encode(LINES[0])), count / len(gpt2_ids(line))
        assert sheet.figures(row, 1) == [str(count), *(f"{ratio:.2f}×" for ratio in ratios)]
    assert len(app.window.bench.page.panel("Compare").picture().legend) == 2

    click_line(app, 2)
    assert app.selected_text() == LINES[2] + "\n"
    (arabic,) = app["comparison"].lines(1400)
    assert [group.text.strip() for group in sorted(arabic, key=lambda group: -group.x)] == LINES[
        2
    ].split()
    app.click("remove_compared_1")
    assert app.state.view.compared == ("cl100k_base",)


def test_a_tokenizer_that_loses_text_does_not_win(app, write, tmp_path):
    app.open(write("\n".join(LINES)))
    app.tab("Compare")
    lossy = write(ENGLISH_ONLY, "english.json")
    app.choose_tokenizer("compare_with", lossy)
    assert "% unknown · " in app["compared_1"].warning
    assert "gpt2 needs the fewest" in app["compare_totals"].text()
    sheet = app["compare_lines"].sheet()
    assert sheet.figures(sheet.rows[3], 1) == ["2", "50 % unknown"]

    app.choose_tokenizer("tokenizer", lossy)  # the lines still come from the source
    app.settle()
    assert [row.line.text for row in app["compare_lines"].sheet().rows] == LINES
    app.shortcut(Qt.Key.Key_E)
    assert "only its unknown token" in app.labels()


def test_a_larger_panel_shows_more_lines_and_all_can_be_reached(app, write):
    app.open(write("".join(f"line {number}\n" for number in range(1, 501))))
    app.window.resize(1280, 600)
    app.tab("Compare")
    view = app["compare_lines"]
    few = len(view.sheet().rows)
    app.window.resize(1280, 900)
    app.settle()
    assert len(view.sheet().rows) > few
    bar = view.verticalScrollBar()
    for action, first in [
        (bar.SliderAction.SliderSingleStepAdd, 2),
        (bar.SliderAction.SliderSingleStepSub, 1),
    ]:
        bar.triggerAction(action)
        assert view.sheet().rows[0].number == first
    bar.setValue(bar.maximum())
    assert view.sheet(whole_rows=True).rows[-1].number == 500
    QTest.keyClick(view, Qt.Key.Key_Home)
    QTest.keyClick(view, Qt.Key.Key_Down)
    assert app.selected_text() == "line 2\n"
