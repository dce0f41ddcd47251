"""Lessons, which are the workspaces in resources/lessons, and the note that a workspace brings."""

from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QSizePolicy

from llmexplorer.core import workspace
from llmexplorer.core.base.resources import resource
from llmexplorer.core.base.visible import visible
from llmexplorer.core.opening import Opened, OpenRequest
from llmexplorer.gui.shell.actions.saving import Saving
from llmexplorer.gui.shell.workbench import Workbench
from llmexplorer.gui.state.opener import Opener
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import (
    button,
    icon_button,
    label,
    named,
    row,
    set_margins,
    with_role,
)

_LONGEST_NOTE = 600  # characters; a longer one would leave no room for the page


class Lesson(NamedTuple):
    title: str
    note: str
    path: Path


def bundled_lessons() -> list[Lesson]:
    """Returns them in the order of their files' names. A title is the name of the lesson's text."""
    lessons = []
    for path in sorted(resource("lessons").glob(f"*{workspace.ENDING}")):
        saved = workspace.read(path)
        lessons.append(Lesson(saved.text_name, saved.view.note if saved.view else "", path))
    return lessons


class LessonBar(QFrame):
    """Opens a lesson, and says what to look at for as long as its text is open."""

    typing_wanted = Signal()

    def __init__(self, state: State, opener: Opener, saving: Saving, bench: Workbench) -> None:
        super().__init__()
        self._state, self._opener, self._saving, self._bench = state, opener, saving, bench
        self._shown = self._what_is_open()
        self._note = named(label(wrap=True), "lesson_note", "What to look at")
        self._edit = named(button("Edit text", self._edit_text, "link"), "lesson_edit", "Edit text")
        close = icon_button("close", "Close the note", self._drop_note)
        layout = row(self._note, self._edit, close, spacing=2)
        layout.setStretch(0, 1)
        set_margins(layout, 10, 2, 4, 2)
        self.setLayout(layout)
        with_role(self, "note").setSizePolicy(
            QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum
        )
        state.corpus_replaced.connect(self._follow_corpus)
        state.view_changed.connect(self._refresh)
        self.hide()

    def open_lesson(self, lesson: Lesson) -> None:
        self._opener.open(OpenRequest((lesson.path,)), then=self._fill_editor, keeps_zoom=True)

    def _fill_editor(self, opened: Opened) -> None:
        if opened.corpus.is_typed:
            self._bench.editor.load(opened.corpus.source_text)

    def _edit_text(self) -> None:
        if self._saving.may_discard_typed_text():
            note = self._state.view.note
            self._bench.editor.load(self._state.corpus.source_text)
            self.typing_wanted.emit()
            self._state.change_view(note=note)  # it is the same text, under another name

    def _what_is_open(self) -> object:
        corpus = self._state.corpus
        return corpus.request.paths if corpus.request else corpus.name

    def _follow_corpus(self) -> None:
        before, self._shown = self._shown, self._what_is_open()
        if before != self._shown:
            self._drop_note()
        self._refresh()

    def _drop_note(self) -> None:
        self._state.change_view(note="")

    def _refresh(self) -> None:
        note, corpus = " ".join(self._state.view.note.split()), self._state.corpus
        self._note.setText(visible(note[:_LONGEST_NOTE] + "…" * (len(note) > _LONGEST_NOTE), " "))
        self._edit.setVisible(not corpus.request and not corpus.is_typed)
        self.setVisible(bool(note))
