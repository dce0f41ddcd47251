"""What the app repaints piece by piece, against the same app painted afresh."""

import json
import random

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QImage, QRegion
from PySide6.QtWidgets import QApplication, QWidget

from llmexplorer.core.analysis.search import Query
from llmexplorer.gui.widgets.controls import STRETCH, column, label
from llmexplorer.gui.widgets.labels import SteadyLabel
from tests.support import SAMPLE_TEXT


class Watcher(QObject):
    def __init__(self, widget):
        super().__init__(widget)
        self.painted, self.layouts = QRegion(), 0
        widget.installEventFilter(self)

    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Paint:
            self.painted += event.region()
        self.layouts += event.type() == QEvent.Type.LayoutRequest
        return False


def next_frame():
    QApplication.processEvents()
    QApplication.processEvents()


def is_current(app, widget):
    """Tells whether the screen, which is read first, has what a full painting gives."""
    box = widget.rect().translated(widget.mapTo(app.window, widget.rect().topLeft()))
    pictures = app.window.screen().grabWindow(app.window.winId()), app.window.grab()
    one, other = (
        each.copy(box).toImage().convertToFormat(QImage.Format.Format_RGB32) for each in pictures
    )
    return one == other


def test_the_screen_is_never_stale(app, write):
    records = [{"text": SAMPLE_TEXT[start:], "kind": str(start % 2)} for start in range(0, 60, 5)]
    app.window.resize(1100, 760)
    app.open(write("\n".join(map(json.dumps, records)), "texts.jsonl"))
    state, chance = app.state, random.Random(1)
    actions = [
        lambda: app["max_length"].stepBy(1),
        lambda: app["stride"].stepBy(1),
        lambda: app["batch_size"].stepBy(3),
        lambda: state.change_spec(max_length=chance.choice([4, 70, 9000, 9])),
        lambda: state.change_spec(validation=chance.choice([0, 0.9, 0.95])),
        lambda: state.change_spec(shuffle=not state.spec.shuffle),
        lambda: state.step_window(1),
        lambda: state.select_token(state.visible.start + chance.randrange(20)),
        lambda: state.choose_method(chance.choice(["sliding", "sliding", "pack"])),
        lambda: state.change_recipe(drop_if=(f"kind = {chance.randrange(3)}",)),
        lambda: app.window.finder.find(Query(chance.choice("aeo"))),
        lambda: app.menu(chance.choice(["Light", "Dark"])),
        lambda: state.change_display(zoom=chance.choice([1.0, 1.25])),
        lambda: state.choose_look(chance.choice(["text", "pieces", "ids"])),
        lambda: app.view.scroll_rows(1),
        lambda: app.open(write(SAMPLE_TEXT * chance.randrange(2, 9), "other.txt")),
    ]
    often, once = actions[:-1] + actions[:8], actions[-1]
    for step, action in enumerate([*often, *chance.sample(often, len(often)), once, *often[:3]]):
        action()
        app.settle()
        next_frame()
        for widget in (app.view.viewport(), app["window_diagram"], app["overview"]):
            assert is_current(app, widget), (step, widget.objectName())


def test_a_step_repaints_only_what_it_changes_and_in_the_next_frame(app):
    app.state.change_spec(max_length=4, stride=4, drop_last=False)
    app.settle()
    next_frame()
    text = app.view.viewport()
    watcher = Watcher(text)
    app["batch_size"].stepBy(1)
    next_frame()
    assert watcher.painted.isEmpty()
    app["max_length"].stepBy(1)
    next_frame()
    assert 0 < watcher.painted.boundingRect().height() < app.view.row_height
    assert is_current(app, text)


def test_a_steady_label_moves_its_neighbours_only_for_another_height(qtbot):
    page, text = QWidget(), label("one", wrap=True)
    qtbot.addWidget(page)
    page.setLayout(column(SteadyLabel(text), STRETCH))
    page.setFixedSize(200, 300)
    page.show()
    next_frame()
    watcher, one_line = Watcher(page), text.height()
    text.setText("two")
    next_frame()
    assert watcher.layouts == 0
    text.setText("many words " * 9)
    next_frame()
    assert text.height() == text.heightForWidth(200) > one_line
    page.hide()
    text.setText("one")
    page.show()
    next_frame()
    assert text.height() == one_line
