import tiktoken.model
from PySide6.QtTest import QTest

from llmexplorer.core.tokenizers.registry import BUILT_IN, MODELS
from llmexplorer.core.tokenizers.tiktoken_encodings import ENCODINGS
from tests.support import gpt2_ids


def test_the_merge_tree_steps_from_bytes_to_fragments(app):
    tree = app["merge_tree"]

    def standing():
        return [node.piece for node in sorted(tree.forest.standing(tree.step), key=lambda n: n.x)]

    app.type_into("word", "Akwirw ier")
    assert standing() == [b"Ak", b"w", b"ir", b"w", b" ", b"ier"]
    assert {"rank 33901", "rank 343", "rank 263", "rank 959"} <= {
        text for text, _ in app.painted(tree)
    }
    assert len(tree.forest.borders) == 1
    for _ in range(3):
        app.click("previous_merge")
    assert standing() == [b"A", b"k", b"w", b"ir", b"w", b" ", b"i", b"e", b"r"]
    assert app["merge_step"].text() == "merge 1 of 4: i + r, rank 343"


def test_variants_and_pasted_ids(app):
    app.type_into("word", "tea")
    app["word_tabs"].setCurrentIndex(2)
    assert app.cells("word_variants") == [["tea", " tea"], ["Tea", " Tea"], ["TEA", " TEA"]]
    app["word_tabs"].setCurrentIndex(1)
    app.type_into("word", "[15496, 11]")
    assert app.cells("word_variants")[0] == ["Hello,", " Hello,"]
    assert [row[0] for row in app.cells("word_bytes")] == ["Hello", ","]
    app.type_into("word", "[99999]")
    assert "has no token 99999" in app.labels()


def test_a_typed_word_shows_fragments_ids_and_bytes(app):
    app.type_into("word", "Akwirw ier")
    app["word_tabs"].setCurrentIndex(1)
    assert [row[0] for row in app.cells("word_bytes")] == ["Ak", "w", "ir", "w", " ", "ier"]
    assert app.cells("word_bytes")[0] == ["Ak", "33901", r"\x41\x6b"]


def test_a_word_after_ids_is_a_word_on_the_card_and_in_the_tab(app):
    for word in ("tea", "2024"):
        app.type_into("word", "[15496, 11]")
        app.type_into("word", word)
        assert app["word_fragments"].ids == gpt2_ids(word)
    app.type_into("word", "[15496, 11]")
    app.tab("Word")
    assert app["page_word_fragments"].ids == [15496, 11]
    app["page_word"].setText("tea")  # as a paste over the selection does
    app["page_word"].textEdited.emit("tea")
    assert app["page_word_fragments"].ids == app["word_fragments"].ids == gpt2_ids("tea")


def test_a_click_gives_the_whole_word_with_its_boundaries(app, write):
    app.open(write("say नमस्ते now"))
    app.click_token(3)
    assert app["word"].text() == " नमस्ते"
    assert len(app["merge_tree"].forest.borders) == 3
    assert {r"\xe0", r"\xe0\xa4"} <= {text for text, _ in app.painted(app["merge_tree"])}


def test_the_tree_grows_with_the_zoom_and_a_long_word_scrolls(app):
    app.window.resize(1280, 720)
    for tab, name in [("Windows", "merge_tree"), ("Word", "page_merge_tree")]:
        app.state.change_display(zoom=1.0)
        app.state.set_word("Akwirw ier")
        app.tab(tab)
        before = app[name].scale
        app.state.zoom_by(4)
        app.settle()
        assert app[name].scale > before
        app.state.set_word("Donaudampfschifffahrt" * 8)
        app.settle()
        assert app[name].scale > 0.85 * app.state.display.zoom
        assert app[name].width() > app[name].parentWidget().width()
    picture = app.window.bench.page.panel("Word").picture()
    assert picture.subject is app["page_merge_tree"]
    assert "168 bytes" in picture.settings


def test_tokenizers_are_listed_with_the_models_that_tiktoken_names(app):
    assert app["tokenizer"].currentText() == "gpt2 · GPT-2"
    assert ("gpt2", "r50k_base", *ENCODINGS) == BUILT_IN
    api_names = {"GPT-3": "davinci", "Codex": "davinci-codex", "gpt-oss": "gpt-oss-20b"}
    for name, models in MODELS.items():
        for model in models:
            assert (
                tiktoken.model.encoding_name_for_model(api_names.get(model, model.lower())) == name
            )


def test_the_card_regains_its_height_after_a_squeeze(app):
    bench = app.window.bench
    stack = bench.sampling.splitters["right"]

    def heights_after(step):
        step()
        app.settle()
        app.settle()
        return stack.sizes()

    usual = heights_after(app.settle)
    saved = bench.saved_layout()["right"]
    assert heights_after(lambda: app.state.change_spec(method="pack"))[1] < usual[1]
    assert bench.saved_layout()["right"] == saved  # or the next start would be squeezed
    assert heights_after(lambda: app.state.change_spec(method="sliding")) == usual
    dragged = heights_after(lambda: stack.moveSplitter(usual[0] + 40, 1))
    assert dragged == [usual[0] + 40, usual[1] - 40]
    assert heights_after(lambda: app.window.resize(1000, 560))[1] < dragged[1]
    assert heights_after(lambda: app.window.resize(1440, 860)) == dragged


def test_a_selected_line_end_does_not_join_what_is_typed(app):
    app.state.set_word("\n")
    assert (app["word"].text(), app["word"].placeholderText()) == ("", "↵")
    assert app["word_summary"].text() == "1 token · 1 byte"
    QTest.keyClicks(app["word"], "tea")
    assert app.state.word == "tea"
