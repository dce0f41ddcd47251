from PySide6.QtWidgets import QScrollArea

from llmexplorer.gui.shell.actions.pictures import Figure
from llmexplorer.gui.widgets import theme
from tests.gui.cut_off import cut_off
from tests.gui.shell.dialogs.test_help import open_lesson


def test_the_words_page_makes_its_point_without_scrolling(app):
    app.state.change_display(zoom=1.6)
    app.settle()
    app.window.setGeometry(0, 0, 1280, 695)  # under a title bar
    open_lesson(app, 11)
    assert len(app["compare_lines"].sheet(whole_rows=True).rows) == 5
    open_lesson(app, 2)
    (words,) = app["train_story"].findChildren(QScrollArea)
    for step in range(9):
        app["train_step"].setValue(step)
        app.settle()
        assert words.verticalScrollBar().maximum() == 0, step
    app.state.set_word("unkindly")
    app.tab("Word")
    assert not [line for line in cut_off(app.window) if "merge" in line]


def test_pictures_leave_text_fields_out(app):
    open_lesson(app, 2)
    for tab, name in [("Train BPE", "train_sample"), ("Word-level", "word_level_filter")]:
        app.tab(tab)
        panel = app["words_tabs"].currentWidget()
        while not hasattr(panel, "picture"):
            panel = next(each for each in panel.children() if each.isWidgetType())
        svg = Figure(tab, panel, app.state.corpus, theme.DARK).as_svg().decode()
        assert "256" in svg or "Its vocabulary" in svg
        assert app[name].isVisible()
        assert app[name].placeholderText() not in svg
