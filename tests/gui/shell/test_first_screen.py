from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QComboBox,
    QFileDialog,
    QLineEdit,
    QWidget,
)

from llmexplorer.gui.shell.welcome import Welcome, is_first_start
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.widgets.messages import Banner
from tests.gui.cut_off import cut_off
from tests.gui.driver import LEFT, NONE
from tests.gui.pages.sampling.test_padded_batches import records

BOXES = (QAbstractSpinBox, QComboBox)


def controls(parent):
    return [
        each.objectName() or each.text()
        for each in parent.findChildren(QWidget)
        if isinstance(each, (QAbstractButton, QLineEdit, *BOXES))
        and each.isVisible()
        and not isinstance(each.parent(), BOXES)
    ]


def messages(app):
    return [each.notice.text for each in app.window.findChildren(Banner) if each.isVisible()]


def test_a_first_start_has_at_most_thirty_controls_and_offers_a_lesson(app):
    app.window.notices.add_on_top(Welcome(app.state, app.window.lessons))
    app.settle()
    assert len(controls(app.window)) <= 30, controls(app.window)
    assert set(controls(app["summary"].parent().parent().parent())) == {
        *("max_length", "stride", "batch_size", "shuffle", "drop_last", "validation"),
        "more_sampling",
    }
    app.click("Start the first lesson")
    app.settle()
    assert app.window.lessons.isVisible() and app["welcome"].isHidden()
    app.close()
    assert not is_first_start()


def test_the_card_unfolds_for_records_and_leaves_the_word_card_its_tree(app, write):
    app.open(records(write, ["a b c d e f g h i j k"] * 40))
    assert app["method"].isVisible() and app["methods"].isVisible()
    assert "never used" not in app.labels()  # the table counts them, before drop_last
    app.state.change_spec(method="pack", validation=0.2, max_length=2000)
    app.settle()
    assert app["word_tabs"].isVisible()
    app.window.setGeometry(0, 0, 1280, 695)
    app.state.zoom_by(4)
    app.settle()
    assert not [line for line in cut_off(app.window) if "method_pack" in line]
    assert not app["methods"].isVisible()
    app.click("Compare methods")
    app.wait(lambda: app["methods"].visibleRegion().boundingRect() == app["methods"].rect())
    assert not app["word"].isVisible()  # its card has made room, and comes when it is called
    app.window.bench.focus("word")
    assert app["word"].hasFocus() and app["word"].isVisible()
    app.state.change_view(filled="")
    app.menu("Actual size")
    app.window.resize(1440, 860)
    app.wait(app["word_tabs"].isVisible)


def test_the_short_card_of_the_model_page_offers_presets(app):
    app.tab("Loss")
    assert controls(app["short_summary"].parent().parent()) == [
        *("presets", "max_length", "stride", "batch_size", "validation", "more_sampling")
    ]


def test_one_message_shows_and_the_next_waits_for_its_turn(app):
    app.set(max_length=1025, stride=2000)
    (error,) = messages(app)
    assert "too short" in error
    app.state.requests.notice.emit(Notice("Look out.", "warning"))
    assert messages(app) == ["Look out."]
    app.state.requests.notice.emit(None)
    assert messages(app) == [error]
    app.state.requests.notice.emit(Notice("Look out.", "warning"))
    app.click("page_words")
    assert messages(app) == []


def test_the_arrow_of_open_picks_a_folder(app, write, monkeypatch):
    folder = write("one two three " * 20).parent
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(folder))
    QTest.mouseClick(app["open"], LEFT, NONE, QPoint(app["open"].width() - 5, 9))
    assert app["open_menu"].isVisible()
    app["open_menu"].close()
    app["open_menu"].actions()[1].trigger()
    app.settle()
    assert app.state.corpus.request.paths == (folder,)
