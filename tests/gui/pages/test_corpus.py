import base64
import json
import random

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from llmexplorer.core.opening import Wanted
from tests.gui.driver import LEFT, NONE
from tests.support import EOT, SAMPLE_TEXT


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
    assert app.selected_text().startswith("Tea is")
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
    assert app.selected_text().startswith(app.state.corpus.text(first.start, first.stop - 1))


def test_documents_show_their_fields(app, write):
    records = [{"text": "a", "year": 2024, "tag": "<b>\n", "ok": True}, {"text": "b", "year": "?"}]
    app.open(write("\n".join(map(json.dumps, records)), "a.jsonl"))
    app.tab("Documents")
    assert [row[4:] for row in app.cells("documents")] == [["2024", "<b>↵", "true"], ["?", "", ""]]
    alignments = app.cells("documents", Qt.ItemDataRole.TextAlignmentRole)
    assert [bool(row[4] & Qt.AlignmentFlag.AlignRight) for row in alignments] == [True, False]
    app.open(write(json.dumps({"text": "a"} | {f"f{n}": n for n in range(64)}), "b.jsonl"))
    assert app.cells("documents")[0][4:] == [str(n) for n in range(64)]
    assert app["documents"].columnWidth(3) >= 200
    app.open(write("plain"))
    assert len(app.cells("documents")[0]) == 4
    assert not app["documents"].horizontalScrollBar().maximum()


def test_rows_break_where_a_templated_record_ends(app, write):
    record = {"question": "a<|endoftext|>b", "answer": "c"}
    path = write((json.dumps(record) + "\n") * 2, "a.jsonl")
    app.window.files.open(Wanted((path,), {"template": "{question} {answer}"}))
    app.settle()
    assert app.state.corpus.tokens.tolist().count(EOT) == 4
    assert [row.end for row in app.view.rows] == [5, 10]
