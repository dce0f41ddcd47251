"""Around the methods: the lessons, the bars of the table, and formats without windows."""

import json

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QFileDialog

from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.zoom import px
from tests.gui.driver import NONE

RECORDS = "".join(json.dumps({"text": "Rain" + " and rain" * n}) + "\n" for n in range(20))


def test_help_shows_its_last_lesson_which_leads_no_chooser_into_the_package(app, monkeypatch):
    app.shortcut(Qt.Key.Key_F1, NONE)
    app.settle()
    last = app["lesson_10"]
    assert last.visibleRegion().boundingRect() == last.rect()
    last.click()
    app.wait(lambda: app.state.corpus.request is not None)
    app.settle()

    starts = []

    def choose_nothing(parent, title, folder):
        starts.append(folder)
        return [], ""

    monkeypatch.setattr(QFileDialog, "getOpenFileNames", choose_nothing)
    app.click("Open…")
    assert starts == [""]


def test_megatron_offers_settings_that_fit_and_shows_its_cut(app, write, tmp_path):
    app.open(write(RECORDS, "a.jsonl"))
    app.state.change_spec(method="pack", truncate=True, validation=0.2)
    app.settle()
    app.shortcut(Qt.Key.Key_E)
    app.click("export_more_formats")
    app.click("format_megatron")
    app.click("Use sliding windows")
    app.settle()
    cut = app["export_at_document"]
    assert app.state.spec.method == "sliding"
    assert cut.isChecked() and not cut.isEnabled()
    app.export(tmp_path / "out")
    assert (tmp_path / "out/train.idx").exists()

    app.click("format_nanogpt")
    assert cut.isEnabled() and not cut.isChecked()


def test_the_panel_and_the_export_agree_on_a_cut_between_documents(app, write):
    app.open(write(RECORDS, "a.jsonl"))
    app.shortcut(Qt.Key.Key_E)

    def ticked_and_enabled(method, split_by):
        app.state.change_spec(method=method, validation=0.2)
        app.state.set_recipe(Recipe(split_by=split_by))
        app.settle()
        boxes = app["split_at_document"], app["export_at_document"]
        return {(box.isChecked(), box.isEnabled()) for box in boxes}

    assert ticked_and_enabled("pack", "tokens") == {(True, False)}
    assert ticked_and_enabled("sliding", "hash") == {(True, False)}
    assert ticked_and_enabled("sliding", "characters") == {(False, False)}
    assert ticked_and_enabled("sliding", "tokens") == {(False, True)}


def test_a_narrow_table_keeps_its_bars_and_heading_readable(app, write):
    app.open(write(RECORDS, "a.jsonl"))
    table = app["methods"]
    app.wait(lambda: table.is_current)
    table.setFixedWidth(table.width() - table.columnWidth(2) + px(56))
    app.settle()
    cell = table.viewport().grab(table.visualRect(table.model().index(0, 2))).toImage()
    track = QColor(theme.current().border)  # sliding windows have no padding to fill it
    longest = max(
        sum(cell.pixelColor(x, y) == track for x in range(cell.width()))
        for y in range(cell.height())
    )
    assert longest >= px(24)

    def heading():
        return table.model().headerData(2, Qt.Orientation.Horizontal)

    assert heading() == "padding"
    table.setFixedWidth(table.width() - px(16))
    app.wait(lambda: heading() == "pad")
