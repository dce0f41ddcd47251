"""What the dialog shows, and what closing it does."""

import threading

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QProgressBar

from llmexplorer import load_batches
from llmexplorer.core.base.work import Progress
from llmexplorer.core.edits.registry import Edit
from tests.support import as_lists


def test_other_formats_are_folded_unless_one_is_chosen(app):
    app.shortcut(Qt.Key.Key_E)
    assert app["format_tokens"].isVisible()
    assert not app["format_npy"].isVisible()
    app.click("export_more_formats")
    app.click("format_npy")
    app.click("Close")
    app.shortcut(Qt.Key.Key_E)
    assert app["format_npy"].isVisible()


def test_a_running_export_stays_in_view_and_survives_escape(app, tmp_path, monkeypatch):
    def endless(export):
        while True:
            threading.Event().wait(0.01)
            yield Progress("Writing")

    monkeypatch.setattr("llmexplorer.gui.shell.dialogs.export_dialog.write_export", endless)
    app.shortcut(Qt.Key.Key_E)
    app.click("export_more_formats")
    app.type_into("export_path", tmp_path / "x.pt")
    app.click("export_start")
    dialog = app["export_start"].window()
    QTest.keyClick(dialog, Qt.Key.Key_Escape)
    assert "still being written" in app.labels()
    dialog.resize(dialog.width(), 260)
    app.labels()
    bar = dialog.findChild(QProgressBar)
    assert bar.visibleRegion().boundingRect() == bar.rect()
    dialog.close()
    app.settle()
    assert "The export was cancelled" in app.labels()


def test_the_current_batch_is_the_one_shown_and_verify_outlasts_the_dialog(app, tmp_path):
    app.shortcut(Qt.Key.Key_E)
    app.click("Close")
    app.click("shuffle")
    app.settle()
    app.shortcut(Qt.Key.Key_E)
    holding_the_window = app.state.batches_of(app.state.side).place_of(0)[0]
    assert holding_the_window > 0
    assert app["export_current"].text() == f"The current one ({holding_the_window})"
    app.tab("Batches")
    assert app["export_current"].text() == "The current one (0)"
    app.go_to("Batch", 7)
    app.shortcut(Qt.Key.Key_E)
    assert app["export_current"].text() == "The current one (7)"
    assert app["export_first"].number() == 7
    app.state.step_batch(1)
    assert app["export_current"].text() == "The current one (8)"
    app.click("export_current")
    app.export(tmp_path / "x.pt")
    assert as_lists(load_batches(tmp_path / "x.pt")) == [app.batch()]
    app.click("Close")
    app.shortcut(Qt.Key.Key_E)
    app.click("Verify")
    app.settle()
    assert "Verified: x.pt" in app.labels()


def test_the_recipe_line_names_edits(app):
    app.state.add_edit(Edit("edit", "mask-emails"))
    app.settle()
    app.shortcut(Qt.Key.Key_E)
    assert app["export_recipe"].isVisible()
    assert app["export_recipe"].text() == "Mask e-mail addresses"
