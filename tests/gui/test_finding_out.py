import base64
import random

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from llmexplorer.core.analysis import search
from llmexplorer.gui.state import finder
from tests.gui.driver import LEFT, NONE
from tests.support import EOT, SAMPLE_TEXT, gpt2_ids


def find(app, text):
    app.shortcut(Qt.Key.Key_F)
    app.type_into("find", text, enter=True)
    app.settle()


def selected(app):
    return app.state.corpus.text(app.state.selection.start, app.state.selection.stop)


def test_find_lists_and_steps_through_hits(app):
    find(app, "ter cas")
    assert (selected(app), app["find_count"].text()) == (" printer cast", "1 of 1")
    assert app.cells("hits")[0][1:3] == ["The village", " printer cast"]
    app.click("find_ignore_case")
    find(app, "TEA")
    assert app["find_count"].text() == "1 of 2"
    app.click("previous_hit")
    assert selected(app) == " tea"
    assert app.state.selection.start in app.state.visible
    app.click_cell("hits", 0, 2)
    assert selected(app) == "Tea"
    find(app, "[7404, 20632]")
    assert selected(app) == " village printer"


def test_stepping_goes_past_the_listed_page(app, monkeypatch):
    monkeypatch.setattr(finder, "MOST_LISTED", 2)
    monkeypatch.setattr(search.search, "__defaults__", (0, 2))
    app.type_text("a a a a a")
    find(app, "a")
    for expected in (1, 2, 3, 4, 0):
        app.click("next_hit")
        app.settle()
        assert app.state.selection.start == expected


def test_a_runaway_pattern_can_be_cancelled(app):
    app.type_text("a" * 80 + "!")
    app.click("find_regex")
    find(app, "(")
    assert "no regular expression" in app.labels()
    app.type_into("find", r"(a|aa|a?)+(?<!!)\1\d|(a+)+\2$", enter=True)
    app.qtbot.wait(1200)
    assert app.window.finder.job.running
    app.click("Cancel")
    app.close()  # joins the worker, so it would hang if the search lived on
    assert not app.window.finder.job.running


def test_a_guessed_encoding_can_be_changed(app, write):
    app.open(write("Καλημέρα".encode("cp1253")))
    assert "Guessed the encoding" in app.labels()
    app.click("Reopen with encoding…")
    app["reading_encoding"].setCurrentText("cp1253")
    app.click("Open")
    app.settle()
    assert app.painted_ids() == gpt2_ids("Καλημέρα")
    assert "Guessed" not in app.labels()


def test_the_field_is_chosen_from_a_list(app, write):
    app.open(write('{"title": "a", "body": "b"}\n' * 20_000, "a.jsonl"))
    box = app["reading_field"]
    assert [box.itemText(at) for at in range(box.count())] == ["title", "body"]
    QTest.keyClick(box, Qt.Key.Key_Down)
    app.click("Open")
    app.settle()
    assert app.painted_ids()[:2] == [65, EOT]
    assert "a.jsonl, record 2, line 2" in app.hover(2)


def test_documents(app, write, tmp_path):
    write("short", "a.txt"), write("a longer one than the first of them", "b/c.txt")
    app.open(tmp_path)
    app.set(max_length=2, stride=1)
    assert "2 windows across documents" in app.labels()
    app.tab("Documents")
    assert [row[:3] for row in app.cells("documents")] == [
        ["0", "a.txt, line 1", "2"],
        ["1", "b/c.txt, line 1", "9"],
    ]
    header = app["documents"].horizontalHeader()
    QTest.mouseClick(header.viewport(), LEFT, NONE, QPoint(header.sectionPosition(2) + 30, 8))
    app.settle()
    app.click_cell("documents", 0, 1)
    assert app.state.selection == range(2, 3)


def test_every_statistic_leads_to_text(app, write):
    noise = base64.b64encode(random.Random(0).randbytes(900)).decode()
    app.open(write("<|endoftext|>".join([SAMPLE_TEXT, noise, SAMPLE_TEXT])))
    app.tab("Statistics")
    assert "2 duplicate documents" in app["statistics"].text()

    def click_lowest(name):
        x, y = max(app[name].pixels().tolist(), key=lambda point: point[1])
        QTest.mouseClick(app[name], LEFT, NONE, QPoint(round(x), round(y)))
        app.settle()

    click_lowest("density_plot")
    assert app.state.corpus.document_of(app.state.selection.start) == 2
    click_lowest("length_plot")
    assert selected(app).startswith("Tea is")
    click_lowest("frequency_plot")
    assert app.state.hits.count == 1
    app.click_cell("top_tokens", 0, 0)
    app.settle()
    assert str(app.state.hits.count) == app.cells("top_tokens")[0][1]
    app.tab("Duplicates", "statistics_tabs")
    app.click_cell("duplicates", 0, 0)
    first = app.state.selection
    app.click_cell("duplicates", 0, 0)
    assert app.state.selection.start > first.stop
    assert selected(app).startswith(app.state.corpus.text(first.start, first.stop - 1))
