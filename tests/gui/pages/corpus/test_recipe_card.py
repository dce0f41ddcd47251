"""The Recipe card and the card of values, used by mouse and keys and held to a plain loop."""

import json

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QWidget

from llmexplorer.core.recipe.settings import Recipe, Step

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
RECORDS = [
    {"text": f"Note {at % 40}." + " word" * (at % 40), "score": at % 10, "lang": "eed"[at % 3]}
    for at in range(120)
]


@pytest.fixture
def page(app, tmp_path):
    path = tmp_path / "notes.jsonl"
    path.write_text("\n".join(map(json.dumps, RECORDS)))
    app.open(path)
    app.tab("Documents")
    return app


def write_rule(app, name, operator, value):
    app["rule_name"].setCurrentText(name)
    app["rule_operator"].setCurrentText(operator)
    app["rule_value"].setText(value)
    QTest.keyClick(app["rule_value"], Qt.Key.Key_Return)


def press(app, name):
    app.click(name)
    app.settle()


def counts(app):
    found = app.window.findChildren(QWidget, "step_count")
    return [each.text().replace("\N{MINUS SIGN}", "-") for each in found if each.isVisible()]


def test_a_step_is_written_switched_edited_removed_and_undone(page):
    page.menu("Drop if…")
    for *rule, cause in [
        ("scor", "<", "3", "The names are"),
        ("score", "<", "", "no value"),
        ("score", "<", "low", "is a number"),
        ("text", "~", "(", "missing )"),
    ]:
        write_rule(page, *rule)
        page.settle()
        assert cause in page["rule_problem"].text.text()
        assert page.state.recipe == Recipe()
    write_rule(page, "score", "<", "3")
    page.settle()
    assert counts(page) == ["-36"]
    assert page["recipe_kept"].text().startswith("84 documents kept")
    asked = []
    page.state.requests.show_documents.connect(asked.append)
    press(page, "step_count")
    assert asked == [Step("drop_if", "score < 3")]

    press(page, "step_is_on")
    assert (counts(page), page.state.recipe.is_empty) == (["off"], True)
    press(page, "edit_step")
    write_rule(page, "score", ">=", "9")
    page.settle()
    assert counts(page) == ["-12"]
    press(page, "remove_step")
    assert counts(page) == []
    page.shortcut(Qt.Key.Key_Z)
    page.settle()
    assert counts(page) == ["-12"]

    page.tab("Windows")
    assert page["recipe_status"].text() == "Recipe: 108 of 120 documents kept"
    press(page, "recipe_status")
    assert page["add_step"].isVisible()
    assert not page["recipe_status"].isVisible()


def test_a_drag_keys_and_ticks_make_rules(page):
    page["values_of"].setCurrentText("score")
    page.settle()
    view = page["histogram"]
    start, end = (QPoint(round(view.x_of(edge)), 20) for edge in (1, 4))
    QTest.mousePress(view, LEFT, NONE, start)
    QTest.mouseMove(view, end)
    assert page["values_line"].text() == "drop if score < 4: 48 documents"
    QTest.mouseRelease(view, LEFT, NONE, end)
    page.settle()
    assert view.dropped.tolist() == [12] * 4 + [0] * 6
    for key in ("Right", "Right", "Return", "Left", "Return"):
        QTest.keyClick(view, getattr(Qt.Key, f"Key_{key}"))
    page.settle()
    assert page.state.recipe.drop_if == ("score < 2", "score >= 9")

    page["values_of"].setCurrentText("lang")
    page.settle()
    table = page["field_values"]
    table.setCurrentIndex(table.model().index(1, 2))
    QTest.keyClick(table, Qt.Key.Key_Space)
    page.settle()
    kept = sum(each["lang"] == "e" and 2 <= each["score"] < 9 for each in RECORDS)
    assert page.cells("field_values") == [["e", "80", str(kept)], ["d", "40", "0"]]
    QTest.keyClick(table, Qt.Key.Key_Space)
    assert page.state.recipe.drop_if == ("score < 2", "score >= 9")


def test_a_leak_is_mended_and_weights_and_a_test_set_are_added(page, tmp_path, monkeypatch):
    page["recipe_validation"].setValue(25)
    page.settle()
    assert page["dropped_leaks"].isVisible()
    press(page, "keep_leaks")
    assert not page["dropped_leaks"].isVisible()
    assert "also in training" in page["recipe_warning"].text.text()
    press(page, "Drop exact copies")
    press(page, "keep_leaks")
    assert counts(page) == ["-80"]
    assert "No validation document is also in training." in page["recipe_sides"].text()
    press(page, "split_by_hash")
    press(page, "shuffle_documents")
    page.menu("Weight…")
    write_rule(page, "lang", "=", "d")
    page.settle()
    page["weight"].setValue(3)
    page.settle()
    assert page.state.outcome.recipe == Recipe(
        dedupe="exact", split_by="hash", shuffle_documents=True, weight=(("lang = d", 3),)
    )
    missing = str(tmp_path / "quiz.txt")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *given: (missing, ""))
    page.menu("Drop overlap with a test set…")
    page.settle()
    assert "quiz.txt" in page["recipe_failure"].text.text()
    press(page, "Undo")
    assert not page["recipe_failure"].isVisible()


def test_a_runaway_pattern_is_cancelled_and_mended(page):
    page.menu("Drop if…")
    write_rule(page, "text", "~", r"^(.|..|\w|\s)+\1{9}$")
    page.wait(page["cancel_recipe"].isVisible)
    press(page, "cancel_recipe")
    assert "cancelled" in page["recipe_failure"].text.text()
    press(page, "edit_step")
    write_rule(page, "tokens", ">", "0")
    page.settle()
    assert "keeps no document" in page["recipe_failure"].text.text()
    press(page, "remove_step")
    assert not page["recipe_failure"].isVisible()


def test_the_editor_suggests_an_operator_and_takes_a_whole_rule(page):
    page.menu("Drop if…")
    page["rule_name"].lineEdit().deselect()
    page.menu("Drop if…")
    assert page["rule_name"].lineEdit().selectedText() == "tokens"
    page["rule_name"].setCurrentText("text")
    assert page["rule_operator"].currentText() == "~"
    write_rule(page, "score >= 9", "<", "")
    page.settle()
    assert page.state.recipe.drop_if == ("score >= 9",)


def test_the_stage_stands_clear_of_its_bar(page):
    page.state.change_recipe(dedupe="near")
    cancel = page["cancel_recipe"]
    progress = cancel.parentWidget()
    progress.text.setText("Looking for near copies: 40 %, 12 s left")
    for each in (progress.parentWidget(), progress):
        each.show()
        each.layout().activate()
    stage = progress.text.mapToGlobal(progress.text.rect().bottomLeft())
    assert stage.y() <= progress.mapToGlobal(QPoint()).y()


def test_undo_takes_back_the_share_that_a_step_set_and_a_later_one_by_itself(page):
    state = page.state
    press(page, "split_by_hash")
    assert state.spec.validation == 0.1
    press(page, "Undo")
    assert (state.recipe, state.spec.validation, state.plan.validation) == (Recipe(), 0, None)
    press(page, "split_by_hash")
    state.change_spec(validation=0.3)
    press(page, "Undo")
    assert (state.recipe.split_by, state.spec.validation) == ("hash", 0.1)


def test_another_rule_changes_the_table_as_a_fresh_listing_would_and_is_announced_once(page):
    state, table, announced = page.state, page["documents"], []
    state.set_recipe(Recipe(drop_if="score < 2"))
    page.settle()
    table.verticalScrollBar().setValue(33)
    page.settle()
    state.sampling_changed.connect(lambda: announced.append(state.outcome.kept_count))
    state.set_recipe(Recipe(drop_if="score > 6"))
    page.settle(), page.settle()
    assert announced == [84] and table.rowAt(0) == 33
    on_screen = table.screen().grabWindow(page.window.winId()).toImage()
    table.refresh_cells()
    page.settle()
    assert on_screen == table.screen().grabWindow(page.window.winId()).toImage()
    fates = ["drop: score > 6" if each["score"] > 6 else "train" for each in RECORDS]
    assert [row[-1] for row in page.cells("documents")] == fates
