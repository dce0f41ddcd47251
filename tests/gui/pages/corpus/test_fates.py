import json

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QPlainTextEdit

from llmexplorer.core.analysis.search import Query
from llmexplorer.core.recipe.outcome import Fate
from llmexplorer.core.recipe.settings import Recipe, Step
from llmexplorer.gui.pages.corpus.side_by_side import MarkedText
from llmexplorer.gui.state.running.jobs import Job
from tests.gui.pages.corpus.test_corpus_page import sort

TEXTS = [
    "<b>Accept</b> cookies",
    "Tea (hot) was served on the terrace",
    "<b>Accept</b> cookies",
    "a" * 60 + "!",
    "The others walked down towards the harbour",
    "<b>Accept</b> cookies",
]


def open_two_files(app, write, tmp_path):
    lines = [json.dumps({"text": text, "score": at}) + "\n" for at, text in enumerate(TEXTS)]
    write("".join(lines[:4]), "data/a.jsonl"), write("".join(lines[4:]), "data/b.jsonl")
    app.open(tmp_path / "data")


def listed(app):
    app.settle()
    return [int(row[0]) for row in app.cells("documents")]


def test_documents_are_filtered_and_sorted_and_tell_their_fates(app, write, tmp_path):
    open_two_files(app, write, tmp_path)
    state, copies = app.state, Step("dedupe", "exact")
    state.requests.show_documents.emit("score >= 3")  # before the tab was built
    assert listed(app) == [3, 4, 5]
    assert app["documents_summary"].text() == "3 of 6 documents"
    assert "Outcome" not in app["documents"].model().headings
    assert not app["fate"].isVisible() and not app["fate_sentence"].isVisible()
    for rule, cause in [("score", "no operator"), ("scor > 1", "The names are")]:
        app.type_into("documents_filter", rule, enter=True)
        assert len(listed(app)) == 6
        assert cause in app["documents_filter_cause"].text.text()
    app.type_into("documents_filter", "text ~ ^(a|aa)+\\1$", enter=True)
    jobs = app["documents"].parent().findChildren(Job)
    assert any(job.running for job in jobs)
    QTest.keyClick(app["documents_filter"], "x")
    assert not any(job.running for job in jobs)
    app.type_into("documents_filter", "score=3", enter=True)
    assert listed(app) == [3]
    app.click("drop_filtered")
    assert state.recipe.drop_if == ("score = 3",) and len(listed(app)) == 6

    app.click_cell("documents", 2, 1)
    state.change_recipe(dedupe="exact")
    app.settle(), app.settle()
    fates = ["train", "train", "copy of 0", "drop: score = 3", "train", "copy of 0"]
    assert [row[-1] for row in app.cells("documents")] == fates
    fonts = app.cells("documents", Qt.ItemDataRole.FontRole)
    assert [at for at, row in enumerate(fonts) if row[1] and row[1].strikeOut()] == [3, 5]
    assert app["documents"].currentIndex().row() == 2
    assert app["fate_sentence"].text() == "is dropped as a copy of"
    assert app["dropped_text"].toPlainText() == app["matched_text"].toPlainText() == TEXTS[0]
    assert app["matched_text"].isVisible() and not app.view.isVisible()
    app.click("In the corpus")
    assert app.view.isVisible() and not app["matched_text"].isVisible()
    app.click("fate_link")
    assert state.selection[0] == 0 and app["fate_sentence"].text() == "is in training"

    sort(app, "documents", 5)
    assert listed(app) == [0, 1, 4, 3, 2, 5]
    app.click("fate_dropped")
    assert listed(app) == [3, 2, 5]
    state.requests.show_documents.emit(Fate.TRAIN)
    assert listed(app) == [0, 1, 4]
    state.requests.show_documents.emit(copies)
    assert listed(app) == [2, 5]
    app.click("documents_group")
    assert len(listed(app)) == 6
    state.requests.show_documents.emit(copies)
    state.set_recipe(Recipe())
    assert listed(app) == [0, 1, 2, 3, 4, 5]
    state.change_spec(validation=0.3, split_at_document=True)
    state.change_recipe(keep_leaks=True)
    app.settle()
    state.requests.show_documents.emit("leaked")
    assert listed(app) == [5]
    app.open(write("one text"))
    assert listed(app) == [0]


def test_what_a_view_shows_is_dropped_without_typing(app, write, tmp_path):
    open_two_files(app, write, tmp_path)

    def dropped_by(name):
        app.click(name)
        app.settle()
        assert not app[name].isEnabled()
        return [at for at, fate in enumerate(app.state.outcome.fates) if fate == Fate.DROPPED]

    app.tab("Hits")
    app.window.finder.find(Query("TEA (hot", ignore_case=True))
    app.settle()
    assert dropped_by("drop_hits") == [1]
    app.state.undo()
    app.window.finder.find(Query("262", "ids"))
    app.settle()
    assert not app["drop_hits"].isEnabled() and "not token IDs" in app["drop_hits_note"].text()

    app.tab("Duplicates")
    app.settle()
    assert app["drop_text"].x() < app["drop_text_note"].x() < app["keep_one_copy"].x()
    assert dropped_by("drop_text") == [0, 2, 5]
    app.state.undo()
    assert dropped_by("keep_one_copy") == [2, 5]

    app.tab("Files")
    assert [row[5] for row in app.cells("files")] == ["3", "1"]
    assert sum(int(row[6]) for row in app.cells("files")) == len(app.state.plan.stream)
    app.click_cell("files", 1, 1)
    app["files"].customContextMenuRequested.emit(QPoint(5, 5))
    menu = QApplication.activePopupWidget()
    menu.actions()[0].trigger()
    menu.close()
    app.settle()
    assert app.state.recipe.drop_if == ("file = b.jsonl",)
    assert [row[5] for row in app.cells("files")] == ["3", "0"]


def test_marks_stand_on_their_characters_far_into_a_long_text(qtbot):
    qtbot.addWidget(side := MarkedText("side", "Side"))
    before = "😀 <i>word</i>\n" * 3000
    mark = range(len(before), len(before) + 6)
    side.show()
    side.show_text("file", before + "marked" + before, [mark], QColor("red"))
    view = side.findChild(QPlainTextEdit)
    qtbot.waitUntil(lambda: view.textCursor().position() > 0)
    qtbot.waitUntil(lambda: view.viewport().rect().contains(view.cursorRect()))
    block = view.textCursor().block()
    assert block.text() == "marked😀 <i>word</i>"
    red = [
        (f.start, f.length) for f in block.textFormats() if f.format.background() == QColor("red")
    ]
    assert red == [(0, 6)]
    assert "of 84,006" in side.findChild(QLabel).text()


def test_an_indented_near_copy_shows_its_words_and_how_alike_it_is(app, write):
    text = " " * 40 + "Tea    at " + " ".join(f"w{at}" for at in range(20))
    lines = [json.dumps({"text": each}) + "\n" for each in (text, f"{text} more")]
    app.open(write("".join(lines), "near.jsonl"))
    app.state.change_recipe(dedupe="near")
    app.tab("Documents")
    app.state.select_token(app.state.corpus.document(1).start)
    app.settle()
    assert app.cells("documents")[1][1].startswith("Tea at w0")
    # 18 of the 19 runs of five words are shared.
    assert any("94 % alike" in each.text() for each in app.window.findChildren(QLabel))


def test_a_click_on_drop_counts_though_the_search_starts_again_under_it(app, write, tmp_path):
    open_two_files(app, write, tmp_path)
    app.tab("Hits")
    app.window.finder.find(Query("cookies"))
    app.settle()
    app.state.set_corpus(app.state.corpus, continues=True)  # as when the reading ends
    assert app.state.search.stage == "running" and app["drop_hits"].isVisible()
    QTest.mouseClick(app["drop_hits"], Qt.MouseButton.LeftButton)
    assert app.state.recipe.drop_if == ("text ~ cookies",)
    app.window.finder.find(Query("harbour"))
    assert not app["drop_hits"].isVisible()
    app.settle()


def test_a_selection_of_several_documents_has_no_one_fate(app, write, tmp_path):
    open_two_files(app, write, tmp_path)
    app.state.change_recipe(dedupe="exact")
    app.tab("Documents")
    app.view.setFocus()
    app.shortcut(Qt.Key.Key_A)
    assert app["fate_subject"].text() == "6 documents"
    assert app["fate_sentence"].text().startswith("are in the selection")
    app.state.select(app.state.corpus.document(0))
    assert app["fate_subject"].text() == "Document 0"
    assert app["fate_sentence"].text() == "is in training"


def test_the_step_for_a_duplicate_is_told_in_words(app, write):
    app.open(
        write((json.dumps({"text": "Accept\ncookies."}) + "\n") * 2 + '{"text": "a"}', "a.jsonl")
    )
    app.tab("Duplicates")
    words = "drop every document with exactly this text"
    assert app["drop_text_note"].text() == f"Adds the step: {words}"
    app.click("drop_text")
    app.settle()
    assert app["drop_text_note"].text() == f"In the recipe: {words}"
