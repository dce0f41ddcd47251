import base64
import json
import random

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from llmexplorer.core.analysis.search import Query
from llmexplorer.core.columns import registry
from llmexplorer.core.columns.column import computed, of_each_text
from llmexplorer.core.opening import OpenRequest
from tests.gui.driver import LEFT, NONE
from tests.support import EOT, SAMPLE_TEXT


def sort(app, name, position):
    header = app[name].horizontalHeader()
    point = QPoint(header.sectionViewportPosition(position) + 30, 8)
    QTest.mouseClick(header.viewport(), LEFT, NONE, point)
    app.settle()


def test_places_stay_whole_and_a_search_says_that_it_runs(app, write):
    name = "a-rather-long-name-of-a-shard-00003.jsonl"
    app.open(write('{"text": "tea"}\n' * 19, name))
    app.tab("Hits")
    app.window.finder.find(Query("coffee"))
    assert app["hits"].empty_hint() == app["find_count"].text() == "Searching…"
    app.window.finder.job.cancel()
    assert app["hits"].empty_hint() == "No hits so far."
    app.window.finder.find(Query("coffee"))
    app.settle()
    assert app["hits"].empty_hint() == "No hits."
    app.window.finder.find(Query("tea"))
    app.settle()
    for title, position in [("Hits", 4), ("Documents", 3)]:
        app.tab(title)
        table, place = app[title.lower()], app.cells(title.lower())[18][position]
        assert place == f"{name} : 19"
        assert table.columnWidth(position) > table.fontMetrics().horizontalAdvance(place) + 12


def test_a_signal_joins_the_table_while_the_filter_names_it(app, write, monkeypatch):
    size = computed("size", "", "number", lambda corpus: of_each_text(corpus, "", len, int))
    monkeypatch.setattr(registry, "SIGNALS", [size])
    app.open(write('{"text": "abcde"}\n{"text": "a"}\n{"text": "abc"}\n', "a.jsonl"))
    app.tab("Documents")
    app["documents_filter"].setText("size > 1")
    QTest.keyClick(app["documents_filter"], Qt.Key.Key_Return)
    app.settle()
    sort(app, "documents", 4)
    assert [row[4:] for row in app.cells("documents")] == [["3"], ["5"]]
    app["documents_filter"].clear()
    app.settle()
    assert [(row[0], len(row)) for row in app.cells("documents")] == [("0", 4), ("1", 4), ("2", 4)]


def test_the_tabs_on_two_files(app, write, tmp_path):
    write("short", "a.txt"), write("a longer one than the first of them", "b/c.txt")
    app.open(tmp_path)
    app.set(max_length=2, stride=1)
    app.settle()
    assert app.cells("methods")[0][3] == "2"  # windows across documents
    app.tab("Documents")
    assert app.cells("documents") == [
        ["0", "short<|endoftext|>", "1", "a.txt : line 1"],
        ["1", "a longer one than the first of them<|endoftext|>", "8", "b/c.txt : line 1"],
    ]
    sort(app, "documents", 2)
    app.click_cell("documents", 0, 1)
    assert app.state.selection == range(2, 3)
    app.state.select_token(0)
    assert app["documents"].currentIndex().row() == 1

    app.tab("Files")
    sort(app, "files", 4)
    assert app.cells("files") == [
        ["1", "b/c.txt", "1", "9", "81.8 %", "training"],
        ["0", "a.txt", "1", "2", "18.2 %", "training"],
    ]
    app.click_cell("files", 0, 1)
    assert app.state.selection == range(2, 3)
    app.tab("Duplicates")
    assert app["duplicates"].empty_hint() == "No two documents are the same."
    app.tab("Statistics")
    for max_length, shares in [(2, ["50.0 %", "18.2 %"]), (9, ["100 %", "100 %"])]:
        app.state.change_spec(max_length=max_length)
        assert [app[f"figure_{n}_that_fit"].text() for n in ("documents", "tokens")] == shares
    assert "minimum" in app["density_plot"].accessibleDescription()
    for title in ("Documents", "Files", "Duplicates", "Statistics", "Hits"):
        app.tab(title)
        assert app.window.bench.page.panel(title).picture().subject.isVisible()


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
    assert app.selected_text().startswith("Tea is")
    click_lowest("frequency_plot")
    assert app.state.search.hits.count == 1
    app.click_cell("top_tokens", 0, 0)
    app.settle()
    assert str(app.state.search.hits.count) == app.cells("top_tokens")[0][1]
    app.tab("Duplicates")
    assert "2 duplicate documents in 2 groups" in app["duplicates_summary"].text()
    app.click_cell("duplicates", 0, 0)
    first = app.state.selection
    app.click_cell("duplicates", 0, 0)
    assert app.state.selection.start > first.stop
    assert app.selected_text().startswith(app.state.corpus.text(first.start, first.stop - 1))
    app.click_cell("copies", 0, 1)
    assert app.state.selection == first


def test_documents_show_their_fields(app, write):
    records = [{"text": "a", "year": 2024, "tag": "<b>\n", "ok": True}, {"text": "b", "year": "?"}]
    app.open(write("\n".join(map(json.dumps, records)), "a.jsonl"))
    app.tab("Documents")
    assert [row[4:] for row in app.cells("documents")] == [["2024", "<b>↵", "true"], ["?", "", ""]]
    alignments = app.cells("documents", Qt.ItemDataRole.TextAlignmentRole)
    assert [bool(row[4] & Qt.AlignmentFlag.AlignRight) for row in alignments] == [True, False]
    sort(app, "documents", 4), sort(app, "documents", 4)
    assert [row[4] for row in app.cells("documents")] == ["?", "2024"]
    app.open(write(json.dumps({"text": "a"} | {f"f{n}": n for n in range(64)}), "b.jsonl"))
    assert app.cells("documents")[0][4:] == [str(n) for n in range(64)]
    assert app["documents"].columnWidth(1) >= 200
    app.open(write("plain"))
    assert len(app.cells("documents")[0]) == 4
    assert not app["documents"].horizontalScrollBar().maximum()


def test_rows_break_where_a_templated_record_ends(app, write):
    record = {"question": "a<|endoftext|>b", "answer": "c"}
    path = write((json.dumps(record) + "\n") * 2, "a.jsonl")
    app.window.files.open(OpenRequest((path,), {"template": "{question} {answer}"}))
    app.settle()
    assert app.state.corpus.tokens.tolist().count(EOT) == 4
    assert [row.end for row in app.view.rows] == [3, 5, 8, 10]  # and where an answer starts


def test_one_document_is_not_compared_with_itself(app, write):
    for text, is_shown in [("one", False), ("one<|endoftext|>two more", True), ("two", False)]:
        app.open(write(text))
        app.tab("Statistics")
        assert app["frequency_plot"].isVisible()
        for name in ("values_of", "length_plot", "figure_documents_that_fit"):
            assert app[name].isVisible() == is_shown
