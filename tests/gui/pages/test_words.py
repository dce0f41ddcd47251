import csv

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from llmexplorer import get_tokenizer, load_batches
from tests.gui.driver import LEFT, NONE
from tests.support import SAMPLE_TEXT, gpt2_ids


def test_the_merge_tree_steps_from_bytes_to_fragments(app):
    tree = app["merge_tree"]

    def standing():
        return [node.piece for node in sorted(tree.forest.standing(tree.step), key=lambda n: n.x)]

    app.type_into("word", "Akwirw ier")
    assert standing() == [b"Ak", b"w", b"ir", b"w", b" ", b"ier"]
    assert {"33901", "343", "263", "959"} <= {text for text, _ in app.painted(tree)}
    assert len(tree.forest.borders) == 1
    for _ in range(3):
        app.click("previous_merge")
    assert standing() == [b"A", b"k", b"w", b"ir", b"w", b" ", b"i", b"e", b"r"]
    assert app["merge_step"].text() == "merge 1 of 4: i + r, rank 343"


def test_variants_and_pasted_ids(app):
    app.type_into("word", "tea")
    assert app.cells("word_variants") == [["tea", " tea"], ["Tea", " Tea"], ["TEA", " TEA"]]
    app.type_into("word", "[15496, 11]")
    assert [row[0] for row in app.cells("word_bytes")] == ["Hello", ","]
    app.type_into("word", "[99999]")
    assert "has no token 99999" in app.labels()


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
    assert app.cells("vocabulary")[0] == ["262", " the", "20 74 68 65", "·t  +  he", count]
    app.type_into("vocabulary_search", "village")
    app.settle()
    app.click_cell("vocabulary", 0, 1)
    app.settle()
    assert app.state.selection == range(1, 2)


def test_train_step_save_and_use(app, write, tmp_path, monkeypatch):
    app.open(write("\n".join(["low"] * 5 + ["lower"] * 2 + ["newest"] * 6 + ["widest"] * 3)))
    app.tab("Train BPE")
    app.click("Train")
    app.settle()
    assert "No pair is left" in app.labels()
    assert app.cells("leading_pairs")[:2] == [["es", "9"], ["st", "9"]]
    app.type_into("train_sample", "lowest")
    app.click("next_step")
    assert app["train_tokens"].ids == [*b"low", 256, *b"t"]
    app.click("train_play")
    app.wait(lambda: app["train_step"].value() >= 2)
    QTest.keyClick(app["train_step"], Qt.Key.Key_End)
    assert app["train_tokens"].ids == [259, 257]
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "t.json"), ""))
    app.click("Save and use…")
    app.settle()
    assert app.painted_ids()[:2] == [259, 10]
    app.export(tmp_path / "x.pt")
    assert load_batches(tmp_path / "x.pt")[0][0][0, :2].tolist() == [259, 10]


def test_compare(app, shared_data):
    app.tab("Compare")
    app.choose_tokenizer("compare_with", "cl100k_base")
    count = len(get_tokenizer("cl100k_base").encode(SAMPLE_TEXT, allowed_special="all"))
    assert f"cl100k_base: {count} tokens" in app["compare_totals"].text()
    upper, lower = (each.vocabulary.bytes_of(each.ids) for each in app["comparison"].spellings)
    assert upper == lower
    assert upper.startswith(b"The village")


def test_a_typed_word_shows_fragments_ids_and_bytes(app):
    app.type_into("word", "Akwirw ier")
    assert [row[0] for row in app.cells("word_bytes")] == ["Ak", "w", "ir", "w", " ", "ier"]
    assert app.cells("word_bytes")[0] == ["Ak", "33901", "41 6b"]
