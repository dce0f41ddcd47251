"""Thresholds, signals and presets in the app, held to plain loops over the records."""

import json

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QFontMetrics
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from llmexplorer.core.recipe.outcome import Fate
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.gui.pages.corpus.documents.model import fitted
from llmexplorer.gui.widgets.theme import LIGHT
from tests.gui.test_painting import chip, tokens_with

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
RECORDS = [
    {"text": "The note" + " word" * (at % 30), "score": at * 37 % 60 / 6, "lang": "eed"[at % 3]}
    for at in range(60)
]


@pytest.fixture
def page(app, write):
    app.open(write("\n".join(map(json.dumps, RECORDS)), "notes.jsonl"))
    app.tab("Documents")
    return app


def follow(app, recipe):
    app.state.set_recipe(recipe)
    app.settle()


def test_the_nearest_documents_follow_a_drag_and_the_keys(page):
    page["values_of"].setCurrentText("score")
    page.settle()
    view, shown = page["histogram"], page["either_side"]
    ranked = sorted(range(60), key=lambda at: RECORDS[at]["score"])

    def check(edge, dropped):
        below = [at for at in ranked if RECORDS[at]["score"] < view.histogram.edges[edge]]
        expected = below[::-1], ranked[len(below) :]
        assert shown.isVisible()
        assert [side.is_dropped for side in shown.sides] == dropped
        for side, documents in zip(shown.sides, expected, strict=True):
            assert f" {len(documents)} documents" in side.heading
            assert [(each.document, each.text) for each in side.excerpts] == [
                (at, RECORDS[at]["text"]) for at in documents[: max(2, len(side.excerpts))]
            ]

    QTest.mousePress(view, LEFT, NONE, QPoint(round(view.x_of(1)), 20))
    for edge in (8, 5):
        QTest.mouseMove(view, QPoint(round(view.x_of(edge)), 20))
        check(edge, [True, False])
    QTest.mouseRelease(view, LEFT, NONE, QPoint(round(view.x_of(5)), 20))
    assert not shown.isVisible()
    for filled in ("values", ""):
        page.state.change_view(filled=filled)
        page.settle()
        for _ in range(2):
            QTest.keyClick(view, Qt.Key.Key_Left)
        check(len(view.histogram.counts) - 2, [False, True])
        QTest.keyClick(view, Qt.Key.Key_Escape)
        assert not shown.isVisible()


def test_one_click_keeps_only_one_value(page):
    page["values_of"].setCurrentText("lang")
    page.settle()
    page.click("Keep only e")
    page.settle()
    assert page.state.recipe.keep_if == ("lang = e",)
    page.click_cell("field_values", 1, 1)
    page.click("Keep only d")
    page.settle()
    assert page.cells("field_values") == [["e", "40", "0"], ["d", "20", "20"]]
    ticks = page.cells("field_values", Qt.ItemDataRole.CheckStateRole)
    assert [row[0] for row in ticks] == [Qt.CheckState.Unchecked, Qt.CheckState.Checked]


def test_a_signal_is_added_to_the_table_sorted_by_and_taken_away(page):
    box, table = page["signal_columns"], page["documents"]
    box.activated.emit(box.findData("words"))
    page.settle()
    place = table.model().headings.index("words")
    table.horizontalHeader().sectionClicked.emit(place)
    page.settle()
    words = sorted(len(each["text"].split()) for each in RECORDS)
    assert [int(row[place]) for row in page.cells("documents")] == words
    box.activated.emit(box.findData("words"))
    page.settle()
    assert "words" not in table.model().headings
    page["values_of"].setCurrentText("words")
    page.settle()
    assert page["values_meaning"].isVisible()
    assert page["histogram"].histogram.counts.sum() == 60


def test_the_context_menu_drops_one_document_and_not_its_copy(page):
    page.menu("Light")
    table = page["documents"]
    page.click_cell("documents", 2, 1)
    table.customContextMenuRequested.emit(table.visualRect(table.currentIndex()).center())
    menu = page["document_menu"]
    menu.actions()[0].trigger()
    menu.close()
    page.settle()
    assert [at for at, fate in enumerate(page.state.outcome.fates) if fate == Fate.DROPPED] == [2]
    # It is read as it stands while it is selected, and struck out after that.
    assert not table.model().is_struck_out(2, 1)
    assert tokens_with(page, chip, LIGHT.unknown) == []
    page.state.select(range(0))
    assert table.model().is_struck_out(2, 1)
    assert tokens_with(page, chip, LIGHT.unknown)


def test_statistics_stand_before_and_after(page):
    page.tab("Statistics")
    assert not page["figure_tokens_after"].isVisible()
    corpus = page.state.corpus
    for least in (3, 7):
        follow(page, Recipe(drop_if=(f"score < {least}",)))
        kept = [at for at, each in enumerate(RECORDS) if each["score"] >= least]
        tokens = sum(len(corpus.document(at)) for at in kept)
        assert page["figure_tokens"].text() == f"{len(corpus):,}"
        assert page["figure_tokens_after"].text() == f"→ {tokens:,}"
        assert page.cells("top_tokens")[0][1] == f"{sum(at % 30 for at in kept):,}"
    page.click("statistics_of_before")
    assert page.cells("top_tokens")[0][1] == f"{sum(at % 30 for at in range(60)):,}"
    follow(page, Recipe())
    assert not page["figure_tokens_after"].isVisible()


def test_a_narrow_fate_keeps_its_twins_number(qtbot):
    text = fitted("near copy of 1,234,567", QFontMetrics(QApplication.font()), 110)
    assert text.endswith("… 1,234,567")


def test_a_preset_is_one_row_whose_rules_are_counted_changed_and_switched(page):
    def all_of(name):
        return [each for each in page.window.findChildren(QWidget, name) if each.isVisible()]

    def count_under(least):
        return f"\N{MINUS SIGN}{sum(len(each['text'].split()) < least for each in RECORDS)}"

    page.menu("Gopher quality rules")
    page.settle()
    assert [each.text() for each in all_of("preset_count")] == [count_under(50)]
    assert not all_of("preset_threshold")
    page.click("unfold_preset")
    page.settle()
    assert len(all_of("preset_threshold")) == len(list(page.state.recipe.steps()))
    all_of("preset_threshold")[0].setValue(10)
    page.settle()
    assert all_of("preset_rule_count")[0].text() == count_under(10)

    all_of("preset_rule")[0].click()
    page.settle()
    view = page["histogram"]
    for key in (Qt.Key.Key_Right, Qt.Key.Key_Right, Qt.Key.Key_Return):
        QTest.keyClick(view, key)
    page.settle()
    assert (view.histogram.name, page.state.recipe.drop_if) == ("words", ())
    assert all_of("preset_threshold")[0].value() == view.histogram.edges[2]
    assert all_of("preset_rule_count")[0].text() == count_under(view.histogram.edges[2])

    all_of("rule_is_on")[0].click()
    page.settle()
    assert all_of("preset_rule_count")[0].text() == "off"
    page.click("preset_is_on")
    assert page.state.recipe.is_empty
    follow(page, Recipe(quality=("gopher: signal.words >= 5", "gopher: signal.words <= 29")))
    page.click("preset_count")
    listed = [int(row[0]) for row in page.cells("documents")]
    assert listed == [at for at in range(60) if not 3 <= at % 30 <= 27]
    page.click("remove_preset")
    assert page.state.recipe == Recipe()


def test_a_preset_warns_once_of_text_that_it_is_not_made_for(app, write):
    lines = [json.dumps({"text": f"Das ist kein englischer Satz, {at}. " * 20}) for at in range(9)]
    app.open(write("\n".join(lines), "german.jsonl"))
    app.tab("Documents")
    follow(app, Recipe(quality=("gopher", "fineweb")))
    assert app.labels().count("not English prose") == 1  # also where nothing is kept
    follow(app, Recipe(quality=("gopher: signal.words >= 5", "fineweb: signal.words >= 5")))
    assert app.labels().count("not English prose") == 1
