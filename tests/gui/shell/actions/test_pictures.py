from xml.etree import ElementTree

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QImage
from PySide6.QtWidgets import QApplication, QFileDialog

from llmexplorer.gui.pages.contents import PAGE_OF_TAB
from llmexplorer.gui.shell.actions.pictures import Figure
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import label
from llmexplorer.gui.widgets.painting.picture import Key, Picture
from tests.gui.driver import CTRL, SHIFT


def texts(svg):
    return [each.text or "" for each in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def colours_in(svg):
    drawn = [
        each
        for each in ElementTree.fromstring(svg).iterfind(".//{*}g")
        if each.find("*") is not None
    ]
    return {each.get(key) for each in drawn for key in ("fill", "stroke")}


def test_every_view_is_pictured_in_the_other_theme_and_the_app_stays_as_it_is(app):
    app.window.appearance.choose_theme("light")
    pictures = app.window.pictures
    pictures.chosen_colours = theme.DARK
    only_light = {theme.LIGHT.text, theme.LIGHT.muted, theme.LIGHT.accent_soft, *theme.LIGHT.tints}
    seen = set()
    for tab in PAGE_OF_TAB:
        app.tab(tab)
        assert tab in pictures.views()
        for title, panel in pictures.views().items():
            if title != tab and title in seen:
                continue
            seen.add(title)
            app.settle()
            before = panel.grab().toImage(), app.state.position
            figure = pictures.figure(title, panel)
            svg, image = figure.as_svg(), figure.as_image(0.25)
            assert (panel.grab().toImage(), app.state.position) == before, title
            assert figure.caption.startswith(f"{title} · sample.txt · tokenizer gpt2")
            assert "sample.txt" in "".join(texts(svg))
            assert not colours_in(svg) & only_light, title
            assert image.scaled(1, 1, mode=Qt.SmoothTransformation).pixelColor(0, 0).value() < 128
    assert seen == {"Text", "Recipe", "Values", "Model", *PAGE_OF_TAB}


def test_a_legend_and_settings_stay_text(app):
    panel = label("subject")
    panel.resize(900, 900)
    keys = [Key(f"<b>key {number}", lambda colours: colours.target) for number in range(9)]
    panel.picture = lambda: Picture(panel, "stride 3", keys)
    figure = Figure("A", panel, app.state.corpus, theme.DARK)
    assert {key.label for key in keys} < set(texts(figure.as_svg()))
    assert theme.DARK.target in colours_in(figure.as_svg())
    assert figure.caption == "A · sample.txt · tokenizer gpt2 · stride 3"
    assert figure.size.height() < 200  # the empty part is left out
    panel.deleteLater()


def test_the_keys_act_on_the_view_in_front(app, tmp_path, monkeypatch):
    app.window.appearance.choose_theme("light")
    app["word"].setFocus()
    app.shortcut(Qt.Key.Key_P, CTRL | SHIFT)
    assert "Copied a picture of Word." in app.labels()
    assert QApplication.clipboard().image().pixelColor(0, 0) == QColor(theme.LIGHT.surface)
    app["stride"].setFocus()
    app.shortcut(Qt.Key.Key_P)
    assert app["picture_view"].value == "Windows"
    app.click("picture_view_text")
    app.click("picture_theme_dark")
    chosen = str(tmp_path / "slide.1"), "PNG image (*.png)"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: chosen)
    app.click("picture_save")
    image = QImage(str(tmp_path / "slide.1.png"))
    assert image.pixelColor(0, 0) == QColor(theme.DARK.surface)
    assert image.width() > 2 * app.view.viewport().width()
    QApplication.clipboard().clear()


def test_every_save_adds_a_missing_ending(app, tmp_path, monkeypatch):
    app.type_text("a few words")
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "v1.2"), ""))
    for item in ("Save workspace…", "Save typed text…", "Token view…"):
        app.menu(item)
    assert {each.name for each in tmp_path.glob("v1*")} == {"v1.2.llmx", "v1.2.txt", "v1.2.svg"}
