"""Moving between pages, filling the app, zooming, and what comes back of it."""

import json

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.cards import Card
from tests.gui.driver import NONE

ALT, Key = Qt.KeyboardModifier.AltModifier, Qt.Key


def cards(app):
    return sorted(card.name for card in app.window.findChildren(Card) if card.isVisible())


def places(app):
    app.settle()
    parts = [app[name] for name in ("open", "tokenizer", "page", "find", "token_view")]
    return [(part.mapTo(app.window, QPoint()), part.size()) for part in parts]


def test_each_card_fills_the_app_and_the_keys_work_from_everywhere(app):
    everything = ["sampling", "tabs", "text", "word"]
    for key, card in [(Key.Key_L, "text"), (Key.Key_M, "sampling"), (Key.Key_I, "word")]:
        app.shortcut(key)
        app.shortcut(Key.Key_F12, NONE)
        assert cards(app) == [card]
    app.shortcut(Key.Key_F12, NONE)
    assert cards(app) == everything
    app.shortcut(Key.Key_L)
    app.click("fill_tabs")
    assert app.window.focusWidget().isVisible()
    app.shortcut(Key.Key_2)
    assert (cards(app), app.state.view.tab) == (["tabs"], "Batches")
    app.shortcut(Key.Key_Escape, NONE)
    assert cards(app) == everything

    app.shortcut(Key.Key_L)
    app.click("fill_text")
    app.state.select_token(3)
    app.shortcut(Key.Key_Escape, NONE)
    assert (cards(app), len(app.state.selection)) == (["text"], 0)
    app.shortcut(Key.Key_Escape, NONE)
    assert cards(app) == everything

    for key, name in [(Key.Key_M, "max_length"), (Key.Key_I, "word"), (Key.Key_L, "token_view")]:
        app.shortcut(Key.Key_3, ALT)
        assert app.state.view.page == "Corpus"
        app.click("fill_tabs")
        app.shortcut(key)
        assert app.window.focusWidget() is app[name]
        assert app[name].isVisible()
    for key, look in [(Key.Key_F6, "text"), (Key.Key_F7, "pieces"), (Key.Key_F8, "ids")]:
        app.shortcut(key, NONE)
        assert app.state.view.look == look

    app.shortcut(Key.Key_K)
    app.shortcut(Key.Key_Down, ALT)
    assert app["tokenizer"].view().isVisible()
    assert app.state.batch_index == 0
    app["tokenizer"].hidePopup()


def test_a_search_moves_nothing_and_leaves_only_a_page_without_text(app):
    before = places(app)
    assert abs(app["page"].geometry().center().x() - app.window.toolbar.width() / 2) < 3
    assert not app["find_regex"].isVisible()
    app.shortcut(Key.Key_F)
    assert app["find_regex"].isVisible()
    app.type_into("find", "printer", enter=True)
    assert places(app) == before
    assert (app.state.view.page, app.selected_text()) == ("Sampling", " printer")
    app.tab("Word")
    app.type_into("find", "village", enter=True)
    app.settle()
    assert (app.state.view.tab, app.selected_text()) == ("Hits", " village")
    app.type_into("find", "")
    app.shortcut(Key.Key_L)
    assert not app["find_regex"].isVisible()


def test_zoom_scales_controls_as_far_as_they_fit_and_never_enlarges_the_app(app):
    def measures():
        app.settle()
        parts = [app[name] for name in ("open", "max_length", "page_words", "fill_tabs")]
        parts += [app.window.statusBar(), app.window.menuBar()]
        return [part.height() for part in parts] + [app["editor"].font().pixelSize()]

    def ratios():
        return [large / small for large, small in zip(measures(), usual, strict=True)]

    usual, size = measures(), app.window.size()
    app.state.change_display(zoom=3.0)
    *controls, text = ratios()
    assert 1.3 < min(controls) <= max(controls) < 1.8 and text == 3
    assert app.window.size() == size
    toolbar = app.window.toolbar
    for part in filter(QWidget.isVisible, toolbar.findChildren(QWidget)):
        assert toolbar.rect().contains(part.mapTo(toolbar, part.rect().bottomRight()))
    app.window.resize(2800, 1500)
    assert 2 < min(ratios()) <= max(ratios()) < 3.3
    app.menu("Actual size")
    assert measures() == usual
    with theme.painting_in(theme.DARK):
        assert theme.current() is theme.DARK
    assert theme.current() is theme.LIGHT


def test_a_workspace_restores_the_view_and_survives_a_bad_one(app, tmp_path, monkeypatch):
    path = tmp_path / "class.llmx"
    for name in ("getSaveFileName", "getOpenFileName"):
        monkeypatch.setattr(QFileDialog, name, lambda *_: (str(path), ""))

    def shown():
        view = app.state.view
        return app.window.bench.page.title, view.tab, cards(app), view.look, view.zoom

    def reopen(**changes):
        path.write_text(json.dumps(saved | {"view": saved["view"] | changes}))
        app.menu("Open workspace…")
        app.settle()

    app.tab("Vocabulary")
    app.click("fill_tabs")
    app.menu("Pieces")
    app.menu("Zoom in")
    app.menu("Save workspace…")
    saved = json.loads(path.read_text())
    app.menu("Reset layout")
    app.menu("Text")
    reopen()
    assert shown() == ("Words", "Vocabulary", ["tabs"], "pieces", 1.15)
    reopen(page="Nowhere", tab="Nothing", filled="none")
    assert shown()[:3] == ("Sampling", "Windows", ["sampling", "tabs", "text", "word"])
    assert (app.state.view.page, app.state.view.filled) == ("Sampling", "")
    for key, value in [("zoom", float("nan")), ("zoom", "big"), ("look", "bold"), ("page", 3)]:
        reopen(**{key: value})
        assert f"{key} cannot be {value!r}" in app.labels()


def test_quitting_while_a_card_fills_the_app_keeps_the_proportions(launch):
    first = launch()
    usual = places(first)
    first.click("fill_tabs")
    first.settle()
    first.close()
    app = launch()
    assert app.state.view.filled == "tabs"
    app.click("fill_tabs")
    app.settle()
    *_, (_, size) = places(app)
    assert abs(size.height() - usual[-1][1].height()) < 10
    assert abs(size.width() - usual[-1][1].width()) < 10
