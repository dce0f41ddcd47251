from llmexplorer import get_tokenizer
from tests.support import SAMPLE_TEXT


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
