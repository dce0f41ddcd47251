import csv

from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from tests.gui.driver import LEFT, NONE
from tests.support import SAMPLE_TEXT, gpt2_ids


def test_split_words_sort_filter_lead_to_their_places_and_save(app, write, tmp_path, monkeypatch):
    app.open(write("a zorp, the logbooks. zorply zorp zorp"))
    app.tab("Split words")
    assert app.cells("split_words")[0][::2] == ["·zorp", "3"]
    header = app["split_words"].horizontalHeader()
    QTest.mouseClick(header.viewport(), LEFT, NONE, QPoint(30, 8))
    app.settle()
    assert [row[0] for row in app.cells("split_words")] == ["·logbooks", "·zorp", "·zorply"]
    app.type_into("split_words_filter", "ZOR")
    app.settle()
    app.click_cell("split_words", 0, 0)
    app.settle()
    assert app["find_count"].text() == "1 of 3"  # " zorply" starts with the same tokens
    assert app.state.selection.start == 1
    app.click("mark_split_words")
    assert app.state.display.split_words
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "w.csv"), ""))
    app.click("Save CSV…")
    app.settle()
    with (tmp_path / "w.csv").open(encoding="utf-8-sig") as file:
        assert [row["word"] for row in csv.DictReader(file)] == [" zorp", " zorply"]


def test_the_word_level_contrast(app):
    app.tab("Word-level")
    app.type_into("word_level_text", "the printer, Zyx")
    words, fragments = app["word_level"].spellings
    assert [words.vocabulary.spelling(each) for each in words.ids] == [
        "the",
        "printer",
        ",",
        "<|unk|>",
    ]
    assert fragments.ids == gpt2_ids("the printer, Zyx")


def test_the_vocabulary(app):
    app.tab("Vocabulary")
    assert app["vocabulary"].model().rowCount() == 50257
    app.type_into("vocabulary_search", "262")
    app.settle()
    count = str(gpt2_ids(SAMPLE_TEXT).count(262))
    assert app.cells("vocabulary")[0] == ["262", " the", r"\x20\x74\x68\x65", "·t  +  he", count]
    app.type_into("vocabulary_search", "village")
    app.settle()
    app.click_cell("vocabulary", 0, 1)
    app.settle()
    assert app.state.selection == range(1, 2)


def test_the_word_level_vocabulary_is_listed_and_leads_to_the_text(app, write):
    app.open(write("then the cat--the end.<|endoftext|>the Cat"))
    app.tab("Word-level")
    words = ["--", ".", "Cat", "cat", "end", "the", "then", "<|endoftext|>", "<|unk|>"]
    assert [row[:2] for row in app.cells("word_level_list")] == [
        [str(token_id), word] for token_id, word in enumerate(words)
    ]
    app.type_into("word_level_filter", "the")
    app.settle()
    assert app.cells("word_level_list") == [["5", "the", "3"], ["6", "then", "1"]]
    app.click_cell("word_level_list", 0, 1)
    app.settle()
    assert app.state.search.hits.count == 3
    assert app.selected_text() == " the"
    for title, settings in [
        ("Word-level", "9 entries"),
        ("Vocabulary", "50,257 tokens"),
        ("Split words", "words"),
    ]:
        app.tab(title)
        picture = app.window.bench.page.panel(title).picture()
        assert picture.subject.isVisible()
        assert settings in picture.settings
