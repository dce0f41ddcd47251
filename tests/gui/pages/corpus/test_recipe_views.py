"""The text, the strip and the tables under a recipe, against a plain loop over its documents."""

import json

import numpy as np
import pytest
from PySide6.QtCore import QRectF
from PySide6.QtWidgets import QApplication

from llmexplorer.core.recipe.outcome import Fate
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.batches import fill_rows, tensor_literal
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.gui.state.descriptions import selection_line
from llmexplorer.gui.widgets.theme import LIGHT
from tests.gui.geometry import token_rect
from tests.gui.pixels import Pixels
from tests.gui.test_painting import chip, gap_below, tokens_with
from tests.support import SAMPLE_TEXT

TEXTS = ["one two three", "buy now", "red green blue", "cat dog", "click here", "sun moon star"]
KINDS = ["twice", "spam", "plain", "twice", "spam", "plain"]
DROP = Recipe(drop_if=("kind = spam",))
MIX = Recipe(drop_if=DROP.drop_if, weight=(("kind = twice", 2),), shuffle_documents=True)


@pytest.fixture
def app(app, write):
    records = [{"text": text, "kind": kind} for text, kind in zip(TEXTS, KINDS, strict=True)]
    app.menu("Light")
    app.open(write("\n".join(map(json.dumps, records)), "mixed.jsonl"))
    app.state.choose_look("pieces")
    app.state.change_spec(max_length=5, stride=3, batch_size=2, shuffle=False, drop_last=False)
    return app


def follow(app, recipe, **changes):
    app.state.change_spec(**changes)
    app.state.set_recipe(recipe)
    app.settle()


def test_marks_cells_and_rows_agree_under_drops_weights_and_shuffling(app):
    follow(app, MIX)
    state, corpus = app.state, app.state.corpus
    order = state.outcome.training.documents.tolist()
    assert sorted(order) == [0, 0, 2, 3, 3, 5] != order
    places, ids = [], []  # an end-of-text that the recipe adds has no place in the text
    for document in order:
        places += corpus.document(document)
        ids += corpus.tokens[corpus.document(document)].tolist()
        if ids[-1] != 50256:
            places, ids = [*places, None], [*ids, 50256]
    assert state.side.count == len(range(0, len(ids) - 5, 3))
    for window in range(state.side.count):
        state.go_to_window(window)
        start, row = 3 * window, window % 2
        inputs, targets = slice(start, start + 5), slice(start + 1, start + 6)
        for part, ink in [(inputs, LIGHT.accent), (targets, LIGHT.target)]:
            assert set(tokens_with(app, gap_below, ink)) == set(places[part]) - {None}
        assert [table[row] for table in app.batch()] == [ids[inputs], ids[targets]]
        spans = state.side.spans_of(np.array([window]))
        streamed = state.plan.stream.read(range(len(ids)))
        assert fill_rows(streamed, spans, 5, 0).tolist() == [app.batch()[0][row]]

    state.go_to_window(2)
    app.tab("Predictions")
    model = app["predictions"].model()
    assert (model.cell(4, 1).ids, model.cell(4, 3).ids) == (ids[6:11], [ids[11]])
    app.tab("Batches")
    app.click("copy_batch")
    assert tensor_literal(np.array([ids[7:12], ids[10:15]])).split("\n")[0] in (
        QApplication.clipboard().text()
    )
    app.click_cell("batch_inputs", 1, 0)
    assert (state.window_index, state.selected_positions) == (3, [9])
    saved = state.position
    state.go_to_window(0)
    state.go_to_position(saved)
    assert state.window_index == 3
    assert "used 2 times" in app.hover(0)
    assert app["recipe_keeps"].text() == "Recipe: 4 of 6 documents"


def test_dropped_text_is_struck_out_and_says_why(app):
    state, corpus = app.state, app.state.corpus
    plain_strip = Pixels.of(app["overview"])
    assert tokens_with(app, chip, LIGHT.unknown) == []
    follow(app, DROP)
    dropped = [*corpus.document(1), *corpus.document(4)]
    state.go_to_window(1)
    app.click_token(dropped[0])
    assert (state.selection[0], state.window_index) == (dropped[0], 1)
    for said in (selection_line(state), app.hover(dropped[0])):
        assert "in no window (drop: kind = spam)" in said
    state.select(range(0))
    for look in ("text", "pieces", "ids"):
        state.choose_look(look)
        assert tokens_with(app, chip, LIGHT.unknown) == dropped
        assert not Pixels.of(app.view).inside(chip(app, dropped[0])).count(LIGHT.text, 60)
    strip = Pixels.of(app["overview"])
    lines = np.flatnonzero(strip.where(LIGHT.unknown, 30).any(axis=1))
    tokens = (lines + 0.5 - 6) / (len(strip.rows) - 12) * len(corpus)
    assert set(tokens[abs(tokens % 1 - 0.5) < 0.3].astype(int)) == set(dropped)
    follow(app, Recipe())
    state.go_to_window(0)
    state.choose_look("pieces")
    assert Pixels.of(app["overview"]) == plain_strip
    follow(app, DROP)
    app.tab("Documents")
    assert dropped[0] in tokens_with(app, chip, LIGHT.unknown)


def test_scattered_validation_documents_are_marked(app):
    follow(app, Recipe(split_by="hash"), validation=0.5)
    corpus, is_held = app.state.corpus, (app.state.outcome.fates == Fate.VALIDATION).tolist()
    assert is_held != sorted(is_held)
    text, strip = Pixels.of(app.view), Pixels.of(app["overview"])
    for document, expected in enumerate(is_held):
        tokens = corpus.document(document)
        margin = QRectF(0, token_rect(app.view, tokens[0]).center().y(), 8, 2)
        assert bool(text.inside(margin).count(LIGHT.validation)) == expected
        y = 6 + (len(strip.rows) - 12) * (tokens.start + tokens.stop) / 2 / len(corpus)
        assert bool(strip.inside(QRectF(0, y, 30, 1)).count(LIGHT.validation, 30)) == expected


def test_the_card_tells_of_a_failure_and_a_fix_reaches_both_kinds_of_setting(app):
    follow(app, Recipe(drop_if=("tokens > 0",)))
    assert "keeps no document" in app.labels()
    assert not app["summary"].isEnabled()
    app.state.change_settings({"drop_if": [], "stride": 2})
    app.settle()
    assert (app.state.recipe, app.state.spec.stride) == (Recipe(), 2)
    assert app["summary"].isEnabled()
    assert app["recipe_keeps"].isHidden()


def test_the_presets_and_the_folding_word_card(app, write):
    app.open(write(SAMPLE_TEXT * 8))
    app["chapter_5"].click()
    app.settle()
    assert app.state.spec == SamplingSpec(256, 256, 2, validation=0.1)
    assert app.state.outcome.recipe.split_by == "characters"
    app["book_defaults"].click()
    assert (app.state.spec, app.state.recipe) == (SamplingSpec(), Recipe())

    assert app["word_tabs"].isVisible()
    app.window.resize(1280, 720)
    app.state.zoom_by(4)
    app.wait(lambda: not app["word_tabs"].isVisible())
    app.state.change_view(filled="word")
    app.wait(app["word_tabs"].isVisible)
