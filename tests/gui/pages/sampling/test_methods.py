from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QFileDialog, QScrollArea, QTabWidget, QWidget

from llmexplorer.core.base.resources import is_shipped
from llmexplorer.core.base.work import finish
from llmexplorer.core.building.builder import corpus_of_text
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.gui.pages.sampling.diagram.grid import Spot
from llmexplorer.gui.pages.sampling.diagram.panel import spot_details
from llmexplorer.gui.widgets import theme
from tests.gui.pages.sampling.test_padded_batches import VALUES, records
from tests.gui.pixels import Pixels
from tests.gui.shell.dialogs.test_help import open_lesson


def costs(app):
    app.settle()
    return [row[1:] for row in app.cells("methods", VALUES)]


def test_the_first_screen_stays_plain_and_whole(app):
    app.window.setGeometry(0, 0, 1280, 720)
    app.settle()
    assert not app.window.findChildren(QWidget, "methods")
    assert not [name for name in ("truncate", "bos", "loss") if app[name].isVisible()]
    areas = [each for each in app.window.findChildren(QScrollArea) if each.isVisible()]
    assert {area.verticalScrollBar().maximum() for area in areas} == {0}
    assert app.window.bench.page.word.findChild(QTabWidget).isVisible()  # the merge tree
    app.state.change_spec(bos=True)
    assert app["bos"].isVisible()


def test_the_methods_stand_side_by_side_and_a_row_chooses_one(app, write):
    app.open(records(write, ["a b c d e f", "a b", "a", "a b c"]))  # 16 tokens with their ends
    app.set(max_length=4, stride=2)
    assert costs(app)[1:] == [[5, 8, 0, 0], [3, 0, 0, 0]]
    assert costs(app)[0][:2] == [app.state.plan.training.count, 0]
    app.click_cell("methods", 1, 2)
    assert (app["method"].value, app["stride"].value()) == ("document", 4)
    app.click("truncate")
    assert costs(app)[1:] == [[4, 6, 0, 2], [3, 2, 0, 2]]
    assert app.cells("methods")[1] == ["document", "4", "38 %", "0", "2"]
    app.click("method_pack")
    assert not app["stride"].isEnabled()
    assert "not used in packing" in app.labels()

    app.click("loss_answers")
    assert "this text has none" in app.labels()
    app.click("How it was read…")
    app.settle()
    (dialog,) = (w for w in QApplication.topLevelWidgets() if w.windowTitle() == "How it was read")
    dialog.reject()

    app["chapter_5"].click()
    app["chapter_7"].click()
    chapter_7 = SamplingSpec(1024, 1024, 8, method="document", truncate=True, trim=True)
    assert (app.state.spec, app.state.recipe.split_by) == (chapter_7, "tokens")
    app["packed_pretraining"].click()
    assert app.state.spec == replace(chapter_7, method="pack", truncate=False, trim=False)
    app["book_defaults"].click()
    assert app.state.spec == SamplingSpec()


def test_each_row_names_its_stride_and_counts_what_choosing_it_gives(app, write):
    app.open(records(write, ["a b c d e f g h i j k", "a b", "a b c"]))
    for row, stride in enumerate([2, 4]):
        app.state.change_spec(method="pack", max_length=4, stride=2)
        promised = costs(app)[row][0]
        assert app["method_strides"].text() == "Stride: 2 for sliding, 4 for document"
        app.click_cell("methods", row, 1)
        assert (app.state.spec.stride, app.state.plan.training.count) == (stride, promised)
    app.settle()
    assert app["method_strides"].text() == "Stride: 4 for sliding and document"
    app.state.change_spec(truncate=True)
    app.settle()
    assert app["method_strides"].text() == "Stride: 4 for sliding"


def test_no_window_is_missed_while_the_corpus_is_still_opening(app):
    app.tab("Windows")
    app.set(max_length=100_000)
    whole = app.state.corpus
    before_a_launch = finish(corpus_of_text("", whole.tokenizer, name=""))
    for corpus in (before_a_launch, replace(whole, complete=False), whole):
        app.state.set_corpus(corpus)
        ((hint, _),) = app.painted(app["window_diagram"])
        assert hint.startswith("No window fits" if corpus is whole else "Opening")
        assert ("no window fits" in app["window_place"].text()) == (corpus is whole)
        assert ("Opening" in app["batch_inputs"].empty_hint()) == (corpus is not whole)


def test_the_lessons_on_packing_and_masks_do_what_they_say(app, monkeypatch):
    open_lesson(app, 9)
    _, document, pack = costs(app)
    assert (document[0], pack[0]) == (app.state.corpus.document_count, 4)
    open_lesson(app, 10)
    assert not app["sampling_problems"].isVisible()
    assert app.batch()[1][0][:3] == [-100] * 3
    app.set(max_length=4)
    app.settle()
    assert "cut before" in app.labels()
    visited = set()
    for _ in range(4):
        app.click("Next window")
        visited.add(app.state.window_index)
    assert len(visited) > 1
    app.click("Use max_length 7")
    app.settle()
    assert not app["sampling_problems"].isVisible()

    suggested = []
    monkeypatch.setattr(
        QFileDialog, "getSaveFileName", lambda *given: suggested.append(given[2]) or ("", "")
    )
    app.menu("Save workspace…")
    app.click("Export…")
    suggested.append(app["export_path"].text())
    app.window.dialogs.export().reject()
    assert is_shipped(app.state.corpus.request.paths[0])
    assert [is_shipped(Path(path)) for path in suggested] == [False, False]


def test_a_stride_follows_max_length_until_the_user_sets_it(app):
    def stride_at(max_length):
        app.set(max_length=max_length)
        assert app["stride"].value() == app.state.spec.stride
        return app.state.spec.stride

    assert stride_at(16) == 4  # the book's windows keep theirs
    app.click("method_document")
    assert [stride_at(64), stride_at(5)] == [64, 5]
    app.state.change_settings({"max_length": 7})  # as a warning's button does
    assert app.state.spec.stride == 7
    app.click("method_pack")
    app.click("method_sliding")
    assert stride_at(12) == 12
    app.click("method_document")
    app.set(stride=8)
    assert [stride_at(80), stride_at(8)] == [8, 8]  # typing 80 passes through 8
    app.click("method_document")
    assert stride_at(9) == 8
    app["chapter_7"].click()
    app.click("truncate")
    assert stride_at(32) == 32
    app["chapter_5"].click()
    assert stride_at(32) == 256


def test_the_bar_under_padding_is_as_full_as_the_share_of_padding(app, write):
    app.open(records(write, ["a"] * 8))
    app.state.change_spec(method="pack", max_length=8, stride=8)
    app.settle()
    assert [row[2] for row in app.cells("methods")] == ["0 %", "88 %", "0 %"]
    table = app["methods"]
    cells = [table.visualRect(table.model().index(row, 2)) for row in range(3)]
    filled = [Pixels.of(table).inside(cell).count(theme.current().accent) for cell in cells]
    assert filled[0] == filled[2] == 0 < filled[1]


def test_pack_says_why_nothing_crosses(app, write):
    app.open(records(write, ["a b", "c", "d e f", "g"]))
    why = "no target crosses a boundary"
    app.settle()
    assert why not in app.labels()
    assert why in app.cells("methods", Qt.ItemDataRole.ToolTipRole)[2][3]
    app.click("method_pack")
    assert why in app.labels()


def test_padding_says_why_it_has_positions(app, write):
    app.open(records(write, ["a b", "c"]))
    app.set(max_length=8)
    app.click("method_document")
    app.tab("Windows")
    details = spot_details(app.state, app["window_diagram"].grid(), Spot(0, "position", 7))
    assert details.endswith("Positions start again at 0, as in position_ids.")
