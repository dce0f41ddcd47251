from PySide6.QtWidgets import QScrollArea

from llmexplorer.gui.shell.actions.pictures import Figure
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.tables import Table
from tests.gui.cut_off import cut_off
from tests.gui.shell.dialogs.test_help import open_lesson


def test_the_words_page_makes_its_point_without_scrolling(app):
    app.state.zoom_by(4)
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


def test_batches_and_embeddings_show_what_their_lessons_name(app):
    app.window.setGeometry(0, 0, 1280, 695)
    app.state.zoom_by(4)
    open_lesson(app, 10)
    app.window.lessons.step_by(1)
    app.settle()
    targets = app["batch_targets"].model()
    assert [targets.data(targets.index(0, column)) for column in (0, 6)] == ["·a", "-100"]
    open_lesson(app, 5)
    app.state.change_view(filled="")
    for is_example in (True, False):
        app.state.change_view(embedding_example=is_example)
        app.settle()
        view = app["embeddings"].viewport()
        image = view.grab().toImage()
        edge = {image.pixel(view.width() - 1, y) for y in range(view.height())}
        assert len(edge) == 1, is_example  # nothing runs over it


def test_a_narrow_table_keeps_its_names_and_leaves_lesser_columns_out(app, write):
    app.open(write("one two three " * 20))
    app.tab("Files")
    app.settle()
    (table,) = app["corpus_tabs"].currentWidget().findChildren(Table)
    assert not table.horizontalHeader().hiddenSectionCount()
    app.window.setGeometry(0, 0, 1280, 695)
    app.state.zoom_by(4)
    app.wait(table.horizontalHeader().hiddenSectionCount)
    app.settle()
    assert table.columnWidth(1) > 150 and not table.horizontalScrollBar().maximum()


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
