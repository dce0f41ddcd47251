"""Lessons: those in resources/lessons, the bar that steps through one, and writing one."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QFrame, QSizePolicy, QSpinBox

from llmexplorer.core import workspace
from llmexplorer.core.base.resources import resource
from llmexplorer.core.base.visible import visible
from llmexplorer.core.edits.registry import settings_for
from llmexplorer.core.opening import Opened, OpenRequest, named_by
from llmexplorer.core.workspace import LessonStep, View, Workspace
from llmexplorer.gui.shell.actions.saving import Saving
from llmexplorer.gui.shell.workbench import Workbench
from llmexplorer.gui.state.opener import Opener
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import (
    Segments,
    button,
    icon_button,
    label,
    named,
    row,
    set_content_font,
    set_margins,
    with_role,
)
from llmexplorer.gui.widgets.zoom import follow_zoom

if TYPE_CHECKING:
    from llmexplorer.gui.shell.actions.lesson_trials import LessonTrials

_LONGEST_NOTE = 600  # characters; a longer one would leave no room for the page
_TEXT_NAME = "Lesson text"  # under the name of typed text, it would replace what a pupil typed


class Lesson(NamedTuple):
    """One that comes with the app."""

    title: str
    about: str
    path: Path


@cache
def bundled_lessons() -> tuple[Lesson, ...]:
    """Returns them in the order of their files' names."""
    lessons = []
    for path in sorted(resource("lessons").glob(f"*{workspace.ENDING}")):
        view = workspace.read(path).view
        assert view is not None
        assert view.lesson is not None
        lessons.append(Lesson(view.lesson.title, view.lesson.about, path))
    return tuple(lessons)


class LessonBar(QFrame):
    """Says what to look at in the view's lesson, and sets the app up for each of its steps."""

    typing_wanted = Signal()

    def __init__(self, state: State, opener: Opener, saving: Saving, bench: Workbench) -> None:
        super().__init__()
        self._state, self._opener, self._saving, self._bench = state, opener, saving, bench
        self._origin = state.origin
        self._lesson: workspace.Lesson | None = None
        self._trials: LessonTrials | None = None
        self._note = named(label(wrap=True), "lesson_note", "What to look at")
        follow_zoom(self, lambda: set_content_font(self._note))
        self._place = named(label(role="muted"), "lesson_place", "Step of the lesson")
        self._edit = named(button("Edit text", self._edit_text, "link"), "lesson_edit", "Edit text")
        self._remove = button("Remove step", self._remove_step, "link")
        self._save = button("Save lesson…", self.save_lesson, "link")
        self._back = button("Back", partial(self.step_by, -1), "link")
        self._next = button("Next", self.go_on, "link")
        named(self._remove, "lesson_remove", "Remove this step")
        named(self._save, "lesson_save", "Save the lesson")
        named(self._back, "lesson_back", "Previous step", "Alt+PgUp")
        named(self._next, "lesson_next", "Next step", "Alt+PgDown")
        close = icon_button("close", "Close the lesson", partial(self._set_lesson, None))
        actions = self._edit, self._remove, self._save, self._back, self._place, self._next
        layout = row(self._note, *actions, close, spacing=2)
        layout.setStretch(0, 1)
        set_margins(layout, 10, 2, 4, 2)
        self.setLayout(layout)
        with_role(self, "note").setSizePolicy(
            QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum
        )
        state.corpus_replaced.connect(self._follow_corpus)
        state.view_changed.connect(self._follow_view)
        self.hide()

    def open_lesson(self, lesson: Lesson) -> None:
        """Leaves the focus on Next, so that one key leads through all the lessons."""
        self._opener.open(OpenRequest((lesson.path,)), then=lambda _: self._next.setFocus())

    def step_by(self, steps: int) -> None:
        if (lesson := self._lesson) and 0 <= lesson.place + steps < len(lesson.steps):
            self._go_to(replace(lesson, place=lesson.place + steps))

    def go_on(self) -> None:
        if (lesson := self._lesson) and lesson.place + 1 < len(lesson.steps):
            self.step_by(1)
        elif following := self._following():
            self.open_lesson(following)

    def _following(self) -> Lesson | None:
        """Returns the lesson that comes next among those of the app."""
        if not self._lesson or not self._lesson.about or self._lesson.is_draft:
            return None
        lessons = bundled_lessons()
        titles = [each.title for each in lessons[:-1]]
        title = self._lesson.title
        return lessons[titles.index(title) + 1] if title in titles else None

    def _go_to(self, lesson: workspace.Lesson) -> None:
        wanted = lesson.step.workspace
        if self._is_open(wanted) and not self._opener.job.running:
            self._set_up(lesson)
            return
        changes = settings_for(wanted.request.reading.edits)
        request = named_by(wanted).with_changes(
            {**changes, "validation_from": wanted.recipe.validation_from}
        )
        self._opener.open(request, then=partial(self._set_up, lesson))

    def _is_open(self, wanted: Workspace) -> bool:
        present = self._present()
        request, shown = wanted.request, present.request
        if not request.paths:  # a text has no markup to keep, and its corpus does not note that
            reading = replace(request.reading, keep_markup=shown.reading.keep_markup)
            request = replace(request, reading=reading)
        return request == shown and wanted.text == present.text

    def _set_up(self, lesson: workspace.Lesson, opened: Opened | None = None) -> None:
        state, wanted = self._state, lesson.as_workspace()
        focus = self.window().focusWidget()
        self._lesson = lesson
        if wanted.recipe != state.recipe:
            state.set_recipe(wanted.recipe)
        state.set_spec(wanted.spec)
        state.restore_view(replace(wanted.view or View(), zoom=state.display.zoom))
        state.go_to_window(0, state.plan.training)
        state.go_to_position(wanted.position)
        self._show_trials(lesson.step)
        if focus in (self._back, self._next):  # so that the space bar goes on
            (focus if focus.isEnabled() else self._next).setFocus()

    def _show_trials(self, step: LessonStep) -> None:
        if step.trials and self._trials is None:
            from llmexplorer.gui.shell.actions.lesson_trials import LessonTrials

            self._trials = LessonTrials(self, self._state)
        if self._trials:
            self._trials.show(step)
        if step.trials and (axis := self._axis()):  # the tab's controls show what was trained
            axis.buttons[step.along].click()
            last = step.trials[-1]
            for name, count in [("trial_steps", last.steps), ("trial_seeds", last.seeds)]:
                for box in self._bench.findChildren(QSpinBox, name):
                    box.setValue(max(1, min(count, box.maximum())))
            for switch in self._bench.findChildren(QCheckBox, "trial_leak"):
                switch.setChecked(last.leak)

    def _axis(self) -> Segments | None:
        return self._bench.findChild(Segments, "trial_along")

    def _present(self) -> Workspace:
        state = self._state
        view = replace(state.view, lesson=None)
        return Workspace.of(state.corpus, state.spec, state.position, view, state.recipe)

    def add_step(self) -> None:
        from llmexplorer.gui.shell.actions.lesson_step_dialog import StepDialog

        dialog = StepDialog(self.window(), self._lesson)
        dialog.accepted.connect(
            lambda: self._add_step(dialog.title.text().strip(), dialog.note.text().strip())
        )
        dialog.open()

    def _add_step(self, title: str, note: str) -> None:
        state, before = self._state, self._lesson
        shown = replace(self._present(), view=replace(state.view, note=note, lesson=None))
        step = LessonStep(replace(shown, text_name=_TEXT_NAME) if state.corpus.is_typed else shown)
        if state.view.page == "Model" and (state.view.tab == "Trial" or state.model.is_trial):
            from llmexplorer.gui.shell.actions.lesson_trials import trials_shown

            axis = self._axis()
            step = replace(step, trials=trials_shown(state), along=axis.value if axis else "steps")
        steps, place = (before.steps, before.place + 1) if before else ((), 0)
        steps = (*steps[:place], step, *steps[place:])
        self._lesson = workspace.Lesson(title, steps, place=place, is_draft=True)
        self._set_lesson(self._lesson)

    def _remove_step(self) -> None:
        if lesson := self._lesson:
            if steps := lesson.steps[: lesson.place] + lesson.steps[lesson.place + 1 :]:
                self._go_to(replace(lesson, steps=steps, place=max(0, lesson.place - 1)))
                self._offer("The step is removed.", "Put it back", lesson)
            else:
                self._set_lesson(None)

    def save_lesson(self) -> None:
        if lesson := self._lesson:
            saved = replace(lesson, place=0, is_draft=False).as_workspace()
            if self._saving.save_as_workspace("Lesson", lesson.title.replace("/", " "), saved):
                self._lesson = replace(lesson, is_draft=False)
                self._set_lesson(self._lesson)

    def _edit_text(self) -> None:
        if self._saving.may_discard_typed_text():
            state, lesson = self._state, self._lesson
            spec, position = state.spec, state.position
            self._bench.editor.load(state.corpus.source_text)
            state.change_view(filled="")  # or the tokens would stay hidden
            self.typing_wanted.emit()
            state.set_spec(spec)  # it is the same text, under another name
            state.go_to_position(position)
            self._lesson = lesson
            self._set_lesson(lesson)

    def _set_lesson(self, lesson: workspace.Lesson | None) -> None:
        view = lesson and lesson.step.workspace.view
        self._state.change_view(note=view.note if view else "", lesson=lesson)

    def _follow_corpus(self) -> None:
        before, self._origin = self._origin, self._state.origin
        if before != self._origin and not (self._lesson and self._lesson.is_draft):
            self._set_lesson(None)
        self._refresh()

    def _follow_view(self) -> None:
        view, before = self._state.view, self._lesson
        if view.note and view.lesson is None:  # a workspace with a note is a lesson of one step
            step = LessonStep(self._present())
            self._set_lesson(workspace.Lesson(self._state.corpus.name, (step,)))
        elif view.lesson is not before:
            self._lesson = view.lesson
            if view.lesson:
                self._show_trials(view.lesson.step)
            elif self._trials:
                self._trials.stop()
            if before and before.is_draft and before != view.lesson:
                self._offer(f"Your lesson “{before.title}” is not saved.", "Back to it", before)
        self._refresh()

    def _offer(self, text: str, action: str, lesson: workspace.Lesson) -> None:
        notice = Notice(text, "warning", action, partial(self._go_to, lesson))
        self._state.requests.notice.emit(notice)

    def _refresh(self) -> None:
        lesson, corpus = self._lesson, self._state.corpus
        note = self._state.view.note
        if not note and lesson and (view := lesson.step.workspace.view):
            note = view.note  # a draft outlasts a workspace that has no note
        note = " ".join(note.split())
        self._note.setText(visible(note[:_LONGEST_NOTE] + "…" * (len(note) > _LONGEST_NOTE), " "))
        self.setVisible(lesson is not None)
        if lesson is None:
            return
        is_last = lesson.place + 1 == len(lesson.steps)
        self._edit.setVisible(not (corpus.request or corpus.is_typed or lesson.is_draft))
        for each in (self._remove, self._save):
            each.setVisible(lesson.is_draft)
        for part in (self._back, self._place, self._next):
            part.setVisible(len(lesson.steps) > 1)
        self._place.setText(f"{lesson.place + 1} of {len(lesson.steps)}")
        self._back.setEnabled(lesson.place > 0)
        leads_on = is_last and self._following() is not None
        self._next.setText("Next lesson" if leads_on else "Next")
        self._next.setEnabled(leads_on or not is_last)
