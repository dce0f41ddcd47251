from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from llmexplorer.core import workspace
from llmexplorer.core.trial.runs import Point, Run, TrialSettings, settings_of_run
from llmexplorer.gui.shell.actions.lessons import bundled_lessons
from llmexplorer.gui.state.model.trials import Trials
from llmexplorer.gui.text.marks.window_marks import bars_under
from tests.gui.cut_off import cut_off, scrolling_views
from tests.gui.geometry import token_rect
from tests.support import gpt2_ids, plain_windows


def open_lesson(app, number):
    app.window.lessons.open_lesson(bundled_lessons()[number - 1])
    app.settle()


def go_on(app):
    app.click("lesson_next")
    app.settle()


def cut_rows(view):
    if not view.isVisible() or not view.rows:
        return []
    last = token_rect(view, view.rows[-1].first)
    target_bar = bars_under(view.flow.metrics, view.rows[-1], range(10**9), 7)
    depth = max((top + height for _, top, _, height in target_bar), default=0)
    return ["a row of the text is cut"] * (last.top() + depth > view.viewport().height())


def is_at_the_end(app):
    return not app["lesson_next"].isEnabled()


def add_step(app, note):
    app.menu("Add this view as a step…")
    app.type_into("step_note", note, enter=True)
    app.settle()


# The lowest windows with controls at 140 and 130 %, and one between a title bar and a taskbar.
@pytest.mark.parametrize("height", [692, 668, 641])
def test_every_step_is_set_up_and_whole_on_a_projector(app, monkeypatch, height):
    started = []
    monkeypatch.setattr(Trials, "start", lambda _, trial: started.append(trial.steps))
    usual_line = app.window.fontMetrics().height()
    app.state.zoom_by(4)
    app.settle()
    app.window.setGeometry(0, 0, 1280, height)
    open_lesson(app, 1)
    faults = []
    for lesson in bundled_lessons():
        for step in workspace.read(lesson.path).view.lesson.steps:
            app.settle()
            wanted, view = step.workspace, app.state.view
            assert app["lesson_note"].text() == wanted.view.note
            assert (view.tab, view.filled, view.zoom) == (wanted.view.tab, wanted.view.filled, 2.0)
            assert app.state.spec_in_effect == wanted.spec
            assert bool(started) == bool(step.trials)
            started.clear()
            assert app.window.size().toTuple() == (1280, height)
            note = app["lesson_note"]
            assert note.height() >= note.heightForWidth(note.width())
            assert note.fontMetrics().height() > 1.85 * usual_line
            cut = cut_off(app.window) + scrolling_views(app.window) + cut_rows(app.view)
            # The test's screen is smaller than the window.
            faults += [(wanted.view.note, line) for line in cut if "leaves the screen" not in line]
            assert app.window.focusWidget() is app["lesson_next"] or is_at_the_end(app)
            QTest.keyClick(app["lesson_next"], Qt.Key.Key_Return)
            app.settle()
    assert faults == []
    assert not app["lesson_next"].isEnabled()
    assert not app.window.preferences.recent


def test_windows_batches_packing_and_masks_are_as_their_notes_say(app):
    def windows():
        return app.state.plan.training.count

    open_lesson(app, 3)
    apart = windows()
    for _ in range(2):
        app.shortcut(Qt.Key.Key_PageDown, Qt.KeyboardModifier.AltModifier)
    assert f"{windows()} windows, where stride 3 gave {apart}." in app["lesson_note"].text()
    app.shortcut(Qt.Key.Key_PageUp, Qt.KeyboardModifier.AltModifier)
    assert (windows(), app["lesson_place"].text()) == (apart, "2 of 4")

    app.window.lessons.step_by(2)
    side = app.state.plan.training
    assert side.start(1) > side.start(0) + app.state.spec.max_length

    app.shortcut(Qt.Key.Key_PageDown, Qt.KeyboardModifier.AltModifier)  # on to the next lesson
    app.settle()
    rows = [inputs for inputs, _ in plain_windows(gpt2_ids(app.state.corpus.source_text), 4, 4)]
    assert app.batch()[0] == rows[:8]
    go_on(app)
    inputs, targets = app.batch()
    assert inputs[1:] == targets[:-1]
    go_on(app)
    assert app.batch()[0] != rows[:8]
    assert all(row in rows for row in app.batch()[0])

    open_lesson(app, 9)
    assert f"{app.state.corpus.document_count} documents take {windows()} windows" in app.labels()
    go_on(app)
    assert f"{windows()} windows hold them all" in app.labels()

    open_lesson(app, 10)
    app.tab("Batches")
    assert app.batch()[1][0][:3] == [-100] * 3
    go_on(app)
    assert -100 not in app.batch()[1][0][:3]
    go_on(app)
    app.tab("Batches")
    assert [-100] * 3 in app.batch()[1]


def test_edited_text_shows_its_tokens_and_is_saved_without_the_note(app, monkeypatch, tmp_path):
    open_lesson(app, 1)
    app.window.lessons.step_by(3)
    app.click("lesson_edit")
    app.type_text("my own words")
    app.settle()
    assert app.view.isVisible()
    assert app["lesson_note"].isVisible()
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "a.llmx"), ""))
    app.window.saving.save_workspace()
    saved = workspace.read(tmp_path / "a.llmx")
    assert (saved.text, saved.view.note, saved.view.lesson) == ("my own words", "", None)
    app.click("lesson_back")
    app.settle()
    assert "baker" in app.state.corpus.source_text
    assert app["lesson_place"].text() == "3 of 4"


def test_a_teacher_writes_a_lesson_that_travels_alone(app, monkeypatch, tmp_path, write):
    source = write("One small file, with a few words in it for a class to look at.")
    app.open(source)
    app.state.change_spec(max_length=3, stride=2)
    add_step(app, "First <b>this</b>")
    app.type_text("and then some typed words")
    app.settle()
    app.tab("Batches")
    add_step(app, "Then that")
    app.click("close_the_lesson")
    app.click("Back to it")
    app.settle()
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "a.llmx"), ""))
    app.click("lesson_save")
    source.unlink()
    open_lesson(app, 1)
    app.state.zoom_by(4)
    app.open(tmp_path / "a.llmx")
    assert app.state.display.zoom == 2.0  # the projector's, and not the author's
    assert app["lesson_note"].text() == "First <b>this</b>"
    assert (app.state.corpus.text(0, 3), app.state.spec.stride) == ("One small file", 2)
    go_on(app)
    assert (app["lesson_note"].text(), app.state.view.tab) == ("Then that", "Batches")
    assert app.state.corpus.source_text == "and then some typed words"
    assert not app["lesson_save"].isVisible()


def test_a_step_on_the_trial_tab_plans_the_runs_of_its_own_text(app):
    state = app.state
    spec = replace(state.spec_in_effect, stride=1)
    settings = settings_of_run(state.corpus, state.recipe, spec, TrialSettings(5, leak=True))
    curves = ((Point(5, 0.1, 2.0, 3.0),),)
    state.trials.set_runs((Run(settings, curves), Run(settings | {"text": "another"}, curves)))
    app.tab("Trial")
    app.click("trial_along_epochs")
    add_step(app, "See the curve")
    step = state.view.lesson.step
    assert (step.trials, step.along) == ((workspace.PlannedTrial(spec, 5, 1, True),), "epochs")


def test_a_draft_keeps_its_note_over_a_workspace_without_a_view(app, cli_json, tmp_path, write):
    source, saved = write("A few words for the next step."), tmp_path / "plain.llmx"
    cli_json("info", source, "--save-workspace", saved)
    add_step(app, "Look here")
    app.open(saved)
    assert app["lesson_note"].isVisible()
    assert app["lesson_note"].text() == "Look here"
