"""The mix in the Recipe card, and the total under it."""

import json

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from llmexplorer.core.edits.registry import Edit
from llmexplorer.core.recipe.settings import Recipe
from tests.gui.pages.corpus.test_recipe_card import RECORDS, write_rule


@pytest.fixture
def page(app, tmp_path):
    path = tmp_path / "notes.jsonl"
    path.write_text("\n".join(map(json.dumps, RECORDS)))
    app.open(path)
    app.tab("Documents")
    return app


def type_budget(page, text):
    page["budget"].selectAll()
    QTest.keyClicks(page["budget"], text)
    QTest.keyClick(page["budget"], Qt.Key.Key_Return)
    page.settle()


def test_a_mix_is_set_as_shares_and_a_budget(page):
    page.menu("Mix…")
    write_rule(page, "lang", "=", "d")
    page.settle()
    page["mix_share"].setValue(70)
    page.settle()
    assert page["mix_rest"].text() == "30 %"
    type_budget(page, "lots")
    assert "such as 5000000" in page["budget_problem"].text.text()
    type_budget(page, "5k")
    assert page.state.recipe == Recipe(mix={"lang = d": 0.7}, budget=5000)
    assert page["recipe_total"].text() == f"{len(page.state.outcome.stream):,} tokens to train on"
    page.click("remove_share")
    page.settle()
    page.click("remove_budget")
    page.settle()
    assert page.state.recipe == Recipe()


def test_the_total_is_in_view_under_many_steps(page):
    page.window.resize(1280, 720)
    page.state.set_recipe(Recipe(drop_if=[f"record = {at}" for at in range(1, 14)], budget=900))
    page.settle()
    total = page["recipe_total"]
    assert total.visibleRegion().boundingRect() == total.rect()


def test_no_total_is_shown_while_an_edit_is_on_its_way(page):
    page.state.set_recipe(Recipe(drop_if=("record = 1",)))
    page.settle()
    page.state.add_edit(Edit("drop_lines", "e"))
    assert page["recipe_total"].text() == "Counting the tokens…"
    page.settle()
    assert page["recipe_total"].text() == f"{len(page.state.outcome.stream):,} tokens to train on"


def test_a_rule_that_is_being_written_outlasts_an_edit_but_not_other_files(page, write):
    page.state.add_edit(Edit("edit", "mask-emails"))
    page.menu("Mix…")
    page["rule_name"].setCurrentText("file ~ no")
    page.settle()
    assert page["rule_name"].isVisible()
    assert page["rule_name"].currentText() == "file ~ no"
    page.open(write("Another text.", "other.txt"))
    page.tab("Documents")
    assert not page["rule_name"].isVisible()
