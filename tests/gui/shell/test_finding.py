from PySide6.QtCore import Qt

from llmexplorer.core.analysis import search


def find(app, text):
    app.shortcut(Qt.Key.Key_F)
    app.type_into("find", text, enter=True)
    app.settle()


def test_find_lists_and_steps_through_hits(app):
    find(app, "ter cas")
    assert (app.selected_text(), app["find_count"].text()) == (" printer cast", "1 of 1")
    assert app.state.view.page == "Sampling"
    app.click_label("find_count")
    assert app.cells("hits")[0][1:3] == ["The village", " printer cast"]
    app.click("find_ignore_case")
    find(app, "TEA")
    assert app["find_count"].text() == "1 of 2"
    app.click("previous_hit")
    assert app.selected_text() == " tea"
    assert app.state.selection.start in app.state.visible
    app.click_cell("hits", 0, 2)
    assert app.selected_text() == "Tea"
    find(app, "[7404, 20632]")
    assert app.selected_text() == " village printer"


def test_stepping_goes_past_the_listed_page(app, monkeypatch):
    monkeypatch.setattr(search, "MOST_LISTED", 2)
    monkeypatch.setattr(search.search, "__defaults__", (0, 2))
    app.type_text("a a a a a")
    find(app, "a")
    for expected in (1, 2, 3, 4, 0):
        app.click("next_hit")
        app.settle()
        assert app.state.selection.start == expected


def test_a_runaway_pattern_can_be_cancelled(app, write):
    # The hit in the first document tells us that the search has reached the trap in the next.
    filler = " x" * (search._BLOCK_TOKENS + 2 * search.PATTERN_REACH)
    app.open(write(f"hit{filler}<|endoftext|>{'a' * 80}!"))
    app.shortcut(Qt.Key.Key_F)
    app.click("find_regex")
    find(app, "(")
    assert "no regular expression" in app.labels()
    app.type_into("find", r"hit|(a|aa|a?)+(?<!!)\1\d|(a+)+\2$", enter=True)
    app.wait(lambda: app.state.search.hits.count == 1)
    assert app.window.finder.job.running
    app.click("Cancel")
    app.close()  # joins the worker, so it would hang if the search lived on
    assert not app.window.finder.job.running


def test_a_refused_search_leaves_no_count_and_the_next_withdraws_its_error(app):
    app.type_into("find", "the", enter=True)
    app.settle()
    assert app["find_count"].text().startswith("1 of ")
    app.click("find_regex")
    app.type_into("find", "(the", enter=True)
    app.settle()
    assert (app["find_count"].text(), app.state.search.hits) == ("", None)
    assert app["notice"].isVisible()
    app.type_into("find", "(the)", enter=True)
    app.settle()
    assert app["find_count"].text().startswith("1 of ")
    assert not app["notice"].isVisible()


def test_go_to(app):
    app.go_to("Line", 5)
    assert app.state.corpus.text(*(app.state.selection.start + n for n in (0, 2))) == "That was"
    app.go_to("Batch", 9)
    assert app.state.window_index == 36
    app.go_to("Percent", 100)
    assert app.state.visible.stop == len(app.state.corpus)
    app.go_to("Token", 99999)
    assert "There is no token 99999" in app.labels()
