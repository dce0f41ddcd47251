import sys

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction, QColor, QFont
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QLabel,
    QScrollArea,
    QWidget,
)

from llmexplorer import __version__
from llmexplorer.gui.app import report_unexpected_errors
from llmexplorer.gui.widgets import theme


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
    app.visit_every_tab()
    assert app.window.size().toTuple() == (1280, 720)
    assert app["tabs"].tabBar().sizeHint().width() <= app["tabs"].width()
    areas = [area for area in app.window.findChildren(QScrollArea) if area.isVisible()]
    assert not any(area.horizontalScrollBar().maximum() for area in areas)
    for control in app.window.findChildren(QAbstractButton):
        if control.isVisible():
            assert control.visibleRegion().boundingRect() == control.rect(), control.text()


def test_corpus_text_is_never_markup(app, write):
    app.open(write("<img src=x><b>bold</b> &amp;", "<i>name&.txt"))
    app.click_token(0)
    app.visit_every_tab()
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


def test_tab_passes_the_tools_of_find_and_shift_tab_goes_back(app):
    app["find"].setFocus()
    there = []
    for _ in range(6):
        there.append(app.window.focusWidget())
        QTest.keyClick(there[-1], Qt.Key.Key_Tab)
    names = [each.objectName() or each.text() for each in there[:5]]
    assert names == ["find", "find_ignore_case", "find_regex", "find_ids", "Export…"]
    there[0].setFocus()  # the tools come back
    there[3].setFocus()
    for earlier in there[2::-1]:
        QTest.keyClick(app.window.focusWidget(), Qt.Key.Key_Backtab)
        assert app.window.focusWidget() is earlier


def test_a_ring_shows_the_view_that_tab_has_reached_until_the_focus_leaves(app):
    diagram = app["window_diagram"]
    app["max_length"].setFocus()
    QTest.keyClick(app.window.focusWidget(), Qt.Key.Key_Backtab)
    ring = app["focus_ring"]
    assert (app.window.focusWidget(), ring.isVisible()) == (diagram, True)
    assert ring.geometry().center() == diagram.mapTo(app.window, diagram.rect().center())
    app["word"].setFocus()
    app.wait(ring.isHidden)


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
    app.menu("About llmexplorer")
    assert f"llmexplorer {__version__}" in app["details"].toPlainText()
    assert "tiktoken 0." in app["details"].toPlainText()
    assert cli("--version").out == f"llmexplorer {__version__}\n"
    assert not app.window.windowIcon().pixmap(32).isNull()


def test_an_unexpected_error_shows_details_and_the_window_lives_on(app, monkeypatch):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    report_unexpected_errors(app.window)
    QTimer.singleShot(0, lambda: 1 / 0)
    app.wait(lambda: app.window.findChild(QWidget, "unexpected"))
    app.click("Copy details")
    assert "ZeroDivisionError" in QApplication.clipboard().text()
    app.click("next_window")
    assert app.state.window_index == 1


def test_labels_draw_each_character_as_itself(qapp):
    before = QApplication.font()
    try:
        theme.choose_application_font()
        font, contextual = QLabel("1920x1080 -> out").font(), QFont.Tag("calt")
        assert font.isFeatureSet(contextual)
        assert font.featureValue(contextual) == 0
    finally:
        QApplication.setFont(before)
