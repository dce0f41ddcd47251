"""Help: the lessons, and the keys as the menus have them."""

from collections.abc import Callable, Iterator
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QGridLayout, QMainWindow, QMenu, QTabWidget, QWidget

from llmexplorer.gui.shell.actions.lessons import Lesson, bundled_lessons
from llmexplorer.gui.widgets.cards import Card
from llmexplorer.gui.widgets.controls import (
    STRETCH,
    button,
    column,
    holder,
    label,
    named,
    row,
    rule,
    scrolling,
    with_width,
)
from llmexplorer.gui.widgets.zoom import px

Keys = list[tuple[str, list[QKeySequence]]]  # what is done, and the keys that do it

_KEYS_OF_VIEWS = {
    "In the text": {
        "Move by a token or a row": "Left; Right; Up; Down",
        "Move by a word": "Ctrl+Left; Ctrl+Right",
        "Move by a screen": "PgUp; PgDown",
        "Start or end of the row": "Home; End",
        "Start or end of the corpus": "Ctrl+Home; Ctrl+End",
        "Select, with any of these moves": "Shift",
        "Select all": "Ctrl+A",
        "Select nothing": "Esc",
    },
    "In a table": {"Sort by the current column": "Space"},
}


def keys_by_heading(window: QMainWindow) -> dict[str, Keys]:
    menus = window.menuBar().findChildren(QMenu, options=Qt.FindChildOption.FindDirectChildrenOnly)
    found = {_plain(menu.title()): list(_keys_in(menu)) for menu in menus}
    for heading, keys in _KEYS_OF_VIEWS.items():
        found[heading] = [(what, QKeySequence.listFromString(each)) for what, each in keys.items()]
    return {heading: keys for heading, keys in found.items() if keys}


def _keys_in(menu: QMenu, prefix: str = "") -> Iterator[tuple[str, list[QKeySequence]]]:
    inner = {each.menuAction(): each for each in menu.findChildren(QMenu)}
    for action in menu.actions():
        if action in inner:
            yield from _keys_in(inner[action], f"{_plain(action.text())}: ")
        elif action.shortcuts():
            yield prefix + _plain(action.text()), action.shortcuts()


def _plain(menu_text: str) -> str:
    return menu_text.replace("&", "").removesuffix("…")


class HelpDialog(QDialog):
    def __init__(self, window: QMainWindow, open_lesson: Callable[[Lesson], object]) -> None:
        super().__init__(window)
        self.setWindowTitle("Help")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._open_lesson = open_lesson
        tabs = named(QTabWidget(), "help_tabs", "Help")
        keys = named(scrolling(_key_list(keys_by_heading(window))), "help_keys", "Keys")
        keys.setFocusPolicy(Qt.FocusPolicy.StrongFocus)  # nothing in it could scroll it by keys
        tabs.addTab(scrolling(self._lesson_list()), "Lessons")
        tabs.addTab(keys, "Keys")
        close = row(STRETCH, button("Close", self.reject))
        self.setLayout(column(Card("help", tabs), close, margin=12, spacing=10))
        self.resize(QSize(px(720), px(600)).boundedTo(self.screen().availableSize() * 0.9))

    def _lesson_list(self) -> QWidget:
        layout = column(margin=14, spacing=5)
        for number, lesson in enumerate(bundled_lessons(), 1):
            start = button("Open", partial(self._start, lesson))
            named(start, f"lesson_{number}", f"Open the lesson {lesson.title}")
            about = label(lesson.about, "muted", wrap=True)
            title = with_width(label(f"{number}. {lesson.title}", "heading"), 216)
            line = row(title, about, start, spacing=12)
            line.setStretch(1, 1)
            if number > 1:
                layout.addWidget(rule())
            layout.addLayout(line)
        layout.addStretch()
        return holder(layout)

    def _start(self, lesson: Lesson) -> None:
        self.accept()
        self._open_lesson(lesson)


def _key_list(keys_by_heading: dict[str, Keys]) -> QWidget:
    grid = QGridLayout()
    grid.setContentsMargins(px(14), 0, px(14), px(14))
    grid.setHorizontalSpacing(px(32))
    grid.setVerticalSpacing(px(4))
    grid.setColumnStretch(1, 1)
    for heading, keys in keys_by_heading.items():
        title = label(heading, "heading")
        title.setContentsMargins(0, px(12), 0, 0)
        grid.addWidget(title, grid.rowCount(), 0)
        for what, sequences in keys:
            names = [each.toString(QKeySequence.SequenceFormat.NativeText) for each in sequences]
            line = grid.rowCount()
            grid.addWidget(label(what), line, 0)
            grid.addWidget(label(",  ".join(names), "muted"), line, 1)
    return holder(grid)
