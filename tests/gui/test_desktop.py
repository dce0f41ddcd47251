import json
import shutil
import sys
from dataclasses import astuple
from xml.etree import ElementTree

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction, QColor, QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QFileDialog,
    QLabel,
    QMenu,
    QMessageBox,
    QScrollArea,
    QWidget,
)

from llmexplorer import __version__
from llmexplorer.core.base.folders import config_folder
from llmexplorer.core.base.visible import visible
from llmexplorer.gui.app import report_unexpected_errors
from llmexplorer.gui.widgets import theme
from tests.gui.driver import CTRL, NONE
from tests.support import ROOT, SAMPLE_TEXT, gpt2_ids

V1 = ROOT / "tests" / "formats" / "v1"


@pytest.fixture
def save_as(monkeypatch):
    return lambda path: monkeypatch.setattr(
        QFileDialog, "getSaveFileName", lambda *_: (str(path), "")
    )


def visit_every_tab(app):
    tabs = app["tabs"]
    for position in range(tabs.count()):
        app.tab(tabs.tabText(position))


def contrast(*colours):
    def luminance(colour):
        linear = [
            c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4
            for c in QColor(colour).getRgbF()
        ]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    return max(map(luminance, colours)) / min(map(luminance, colours))


@pytest.mark.parametrize("t", [theme.LIGHT, theme.DARK], ids=["light", "dark"])
def test_text_has_the_contrast_that_wcag_asks(t):
    grounds = [t.surface, t.window, t.accent_soft, t.warning, t.error]
    pairs = [(ink, ground) for ink in (t.text, t.muted, t.link) for ground in grounds]
    pairs += [(t.text, tint) for tint in t.tints] + [("white", t.primary)]
    pairs += [(t.on_bar, bar) for bar in (t.accent, t.target, t.validation)]
    pairs += [(t.on_special, t.special), (t.on_special, t.unknown)]
    assert [pair for pair in pairs if contrast(*pair) < 4.5] == []


def test_the_theme_follows_the_system_or_the_menu(app, monkeypatch):
    def ground():
        return app.view.grab().toImage().pixelColor(3, 3).name()

    hints = QApplication.styleHints()
    monkeypatch.setattr(type(hints), "colorScheme", lambda _: Qt.ColorScheme.Dark)
    hints.colorSchemeChanged.emit(Qt.ColorScheme.Dark)
    assert ground() == theme.DARK.surface
    app.menu("Light")
    assert ground() == theme.LIGHT.surface


def test_all_fits_1280_by_720(app):
    app.window.resize(1280, 720)
    app.set(stride=11)
    visit_every_tab(app)
    assert app.window.size().toTuple() == (1280, 720)
    assert app["tabs"].tabBar().sizeHint().width() <= app["tabs"].width()
    areas = [area for area in app.window.findChildren(QScrollArea) if area.isVisible()]
    assert not any(area.horizontalScrollBar().maximum() for area in areas)
    for control in app.window.findChildren(QAbstractButton):
        if control.isVisible():
            assert control.visibleRegion().boundingRect() == control.rect(), control.text()


def left_to_right(app):
    return [cell.text.strip() for cell in sorted(app.view.rows[0].cells, key=lambda cell: cell.x)]


def test_right_to_left_text_reads_in_order_and_words_stay_joined(app):
    app.type_text("مرحبا بالعالم 2024 one two هنا.")
    assert left_to_right(app) == [".", "هنا", "one", "two", "2024", "بالعالم", "مرحبا"]
    assert app.view.token_rect(0).x() > app.view.token_rect(1).x()
    app.type_text("He said שלום עולם and left")
    assert left_to_right(app) == ["He", "said", "עולם", "שלום", "and", "left"]


def test_invisible_characters_can_be_seen():
    assert visible("\ufeffa\u200bb\xa0\x1b\x00\u202e\u200d") == "‹BOM›a‹ZWSP›b‹NBSP›␛␀‹RLO›‹ZWJ›"
    for whole in ("👨\u200d👩\u200d👧", "❤\ufe0f\u200d🔥", "1\ufe0f\u20e3", "می\u200cخواهم"):
        assert visible(whole) == whole


def test_corpus_text_is_never_markup(app, write):
    app.open(write("<img src=x><b>bold</b> &amp;", "<i>name&.txt"))
    app.click_token(0)
    visit_every_tab(app)
    assert "<i>name&.txt" in app.labels()
    assert app.window.windowTitle().startswith("<i>name&.txt")
    assert "<i>name&.txt" in app.hover(0)
    app.shortcut(Qt.Key.Key_E)
    labels = [
        each
        for each in app.window.findChildren(QLabel)
        if "<" in each.text() and not each.isWindow()
    ]
    assert {each.textFormat() for each in labels} == {Qt.TextFormat.PlainText}


def test_every_control_has_a_name_and_tab_reaches_it(app):
    tabs = app["tabs"]
    for position in range(tabs.count()):
        app.tab(tabs.tabText(position))
        reached = set()
        for _ in range(70):
            QTest.keyClick(app.window.focusWidget(), Qt.Key.Key_Tab)
            reached.add(app.window.focusWidget())
        controls = [each for each in app.window.findChildren(QAbstractButton) if each.isVisible()]
        assert {each for each in controls if each.isEnabled()} | {app.view} <= reached
        for widget in reached:
            name = widget.accessibleName() or widget.parent().accessibleName()
            assert name or (isinstance(widget, QAbstractButton) and widget.text()), widget
    for name in (
        "max_length",
        "stride",
        "batch_size",
        "shuffle",
        "seed",
        "drop_last",
        "validation",
    ):
        assert len(app[name].toolTip()) > 60


def test_shortcuts(app):
    keys = [
        key.toString() for action in app.window.findChildren(QAction) for key in action.shortcuts()
    ]
    assert len(keys) == len(set(keys))
    assert {"Ctrl+O", "Ctrl+F", "Ctrl+G", "Ctrl+E", "Ctrl+Q", "Ctrl++", "Ctrl+-"} <= set(keys)
    usual = app.view.row_height
    for _ in range(9):
        app.shortcut(Qt.Key.Key_Plus)
    assert app.view.row_height > 2.7 * usual
    app.shortcut(Qt.Key.Key_0)
    assert app.view.row_height == usual
    app.shortcut(Qt.Key.Key_Down, Qt.KeyboardModifier.AltModifier)
    assert app.state.batch_index == 1


def test_about_and_version(app, cli):
    app.shortcut(Qt.Key.Key_F1, NONE)
    assert f"llmexplorer {__version__}" in app["details"].toPlainText()
    assert "tiktoken 0." in app["details"].toPlainText()
    assert cli("--version").out == f"llmexplorer {__version__}\n"
    assert not app.window.windowIcon().pixmap(32).isNull()


def test_settings_come_back_and_reset_layout_undoes_them(launch, write):
    first = launch()
    usual = first.window.bench.sizes()
    first.open(write("recent words", "a&b.txt"))
    first.set(max_length=5)
    first.menu("Dark")
    first.shortcut(Qt.Key.Key_2, CTRL)
    first.window.bench.setSizes([950, 462])
    first.close()
    app = launch()
    assert (app["max_length"].value(), app["tabs"].currentIndex(), theme.current()) == (
        5,
        1,
        theme.DARK,
    )
    assert app.window.bench.sizes()[1] > usual[1] + 50
    next(
        menu for menu in app.window.findChildren(QMenu) if "recent" in menu.title()
    ).aboutToShow.emit()
    app.menu(f"ab.txt  ({write('', 'x').parent})")
    app.settle()
    assert app.painted_ids() == gpt2_ids("recent words")
    app.menu("Reset layout")
    app.window.resize(1440, 860)
    app.settle()
    assert app["tabs"].currentIndex() == 0
    assert app.window.bench.sizes()[1] == pytest.approx(usual[1], abs=15)


def test_settings_of_version_1_open_for_ever(launch):
    config_folder().mkdir()
    shutil.copy(V1 / "settings.json", config_folder())
    app = launch()
    assert (app["max_length"].value(), app["tabs"].currentIndex(), theme.current()) == (
        16,
        1,
        theme.DARK,
    )
    assert astuple(app.state.display) == (False, True, False, 1.33)
    assert app.window.preferences.recent[0].reading.field == "body"


@pytest.mark.parametrize(
    "damaged",
    [
        b"\xff\0\1",
        b"[1, 2]",
        b'{"theme": [], "sampling": {"stride": 0}, "display": {"zoom": 1e99}, "recent": [3]}',
        b'{"tokenizer": "gone.json", "layout": {"window": "@@", "left": "-1 x", "tab": "None"}}',
        b'{"tokenizer": 5, "layout": {"columns": 7}, "recent": [{"paths": [], "reading": {}}]}',
    ],
)
def test_damaged_settings_never_stop_a_start(launch, damaged):
    config_folder().mkdir()
    (config_folder() / "settings.json").write_bytes(damaged)
    app = launch()
    assert app.painted_ids()[:2] == [464, 7404]
    app.close()
    assert json.loads((config_folder() / "settings.json").read_text())["sampling"]["stride"] == 4


def test_typed_text_is_not_lost_without_asking(app, write, tmp_path, monkeypatch, save_as):
    app.type_text("my own words")
    app.open(write("other"))
    app.click("Type text")
    assert app.painted_ids() == gpt2_ids("my own words")
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Cancel)
    assert not app.window.close()
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Save)
    save_as("")
    assert not app.window.close()
    save_as(tmp_path / "kept")
    assert app.window.close()
    assert (tmp_path / "kept.txt").read_text() == "my own words"


def test_an_unexpected_error_shows_details_and_the_window_lives_on(app, monkeypatch):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    report_unexpected_errors(app.window)
    QTimer.singleShot(0, lambda: 1 / 0)
    app.wait(lambda: app.window.findChild(QWidget, "unexpected"))
    app.click("Copy details")
    assert "ZeroDivisionError" in QApplication.clipboard().text()
    app.click("next_window")
    assert app.state.window_index == 1


@pytest.mark.parametrize(
    ("item", "text"),
    [("Token view…", "7404"), ("Window diagram…", "times seen"), ("Merge tree…", "33901")],
)
def test_pictures(app, tmp_path, save_as, item, text):
    for name in ("a.svg", "a.png"):
        save_as(tmp_path / name)
        app.menu(item)
    assert text in [
        each.text for each in ElementTree.parse(tmp_path / "a.svg").iterfind(".//{*}text")
    ]
    image = QImage(str(tmp_path / "a.png"))
    assert image.width() > 900
    assert len({image.pixel(x, y) for x in range(image.width()) for y in range(0, 400, 9)}) > 20


def test_a_workspace_travels_with_its_sources(launch, write, tmp_path, save_as, cli_json):
    source = write(SAMPLE_TEXT, "class/texts/a.txt")
    cli_json("train", source, "--vocab-size", 400, "-o", tmp_path / "class/t.json")
    teacher = launch()
    teacher.open(source)
    teacher.state.requests.switch_tokenizer.emit(str(tmp_path / "class/t.json"))
    teacher.settle()
    teacher.set(max_length=6, validation=10)
    teacher.state.select_token(700)
    save_as(tmp_path / "class/lesson")
    teacher.shortcut(Qt.Key.Key_S)
    teacher.export(tmp_path / "window.pt")
    expected = teacher.state.position, teacher.state.spec, teacher.batch(), teacher.painted_ids()
    teacher.close()
    shutil.rmtree(config_folder())
    lesson = (tmp_path / "class").rename(tmp_path / "handed out") / "lesson.llmx"
    assert str(tmp_path) not in lesson.read_text()
    pupil = launch()
    pupil.open(lesson)
    assert (pupil.state.position, pupil.state.spec, pupil.batch()) == expected[:3]
    assert pupil.painted_ids()[:20] == expected[3][:20]
    cli_json("export", lesson, "-o", tmp_path / "command.pt")
    assert (tmp_path / "command.pt").read_bytes() == (tmp_path / "window.pt").read_bytes()
    assert cli_json("info", lesson, "--stride", 2)["sampling"]["stride"] == 2


def test_a_workspace_holds_typed_text(launch, tmp_path, save_as, cli_json):
    first = launch()
    first.type_text("typed for a lesson")
    save_as(tmp_path / "a.llmx")
    first.menu("Save workspace…")
    assert first.window.close()  # nothing is unsaved, so nothing is asked
    app = launch()
    app.open(tmp_path / "a.llmx")
    assert app["editor"].text() == "typed for a lesson"
    assert (
        app.painted_ids()
        == cli_json("tokenize", tmp_path / "a.llmx")["ids"]
        == gpt2_ids("typed for a lesson")
    )


def test_a_workspace_of_version_1_opens_for_ever(app, cli_json, tmp_path):
    app.open(V1 / "lesson.llmx")
    assert (app.state.window_index, app.state.selection, app.state.word) == (
        2,
        range(9, 11),
        "Akwirw",
    )
    assert (
        cli_json("info", V1 / "lesson.llmx")["sampling"]
        == cli_json("info", V1 / "batches.pt")["sampling"]
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "newer llmexplorer"),
        ({"sources": ["gone.txt"]}, "gone.txt: no such file"),
        ({"sources": [3]}, "damaged"),
        ({"sampling": {"stride": 0}}, "stride must be"),
        ({"position": {"top": "x"}}, "top cannot be"),
        ({"format": "other"}, "no workspace"),
    ],
)
def test_bad_workspaces(app, cli, write, change, cause):
    path = write(json.dumps(json.loads((V1 / "lesson.llmx").read_text()) | change), "a.llmx")
    app.open(path)
    assert cause in app.labels()
    outcome = cli("info", path)
    assert outcome.status == 1
    assert cause in outcome.err
