"""The test items under an overlap step."""

import json

from PySide6.QtWidgets import QWidget

from llmexplorer.core.recipe.settings import Recipe


def test_an_item_shows_the_documents_that_it_drops(app, write):
    items = [" ".join(f"{word}{at}" for at in range(14)) for word in ("red", "tan", "sky", "fog")]
    texts = [items[0], items[2], items[3], *(f"{items[1]} {at}" for at in range(5)), "Clean."]
    app.open(write("\n".join(json.dumps({"text": text}) for text in texts), "notes.jsonl"))
    app.tab("Documents")
    app.state.set_recipe(Recipe(decontaminate=write(json.dumps(items), "quiz.json")))
    app.settle()

    def listed():
        found = app.window.findChildren(QWidget, "overlap_item")
        return [each for each in found if each.isVisible()]

    assert [each.text()[1:] for each in listed()] == ["5", "1", "1"]
    listed()[0].click()
    app.settle()
    assert "quiz.json : 2" in app["documents_group"].text()
    chosen = app["documents_group"].parent().parent().chosen()
    assert chosen.nonzero()[0].tolist() == [3, 4, 5, 6, 7]
    app.click("more_items")
    assert len(listed()) == 1
    app.state.set_recipe(Recipe())
    app.settle()
    assert not app["documents_group"].isVisible()
