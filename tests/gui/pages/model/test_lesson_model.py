"""What a lesson trains does not follow the reader to another corpus, or to another lesson."""

from dataclasses import replace

from llmexplorer.core import workspace
from llmexplorer.core.trial.runs import Point, Run, TrialSettings, settings_of_run
from llmexplorer.gui.shell.actions.lessons import bundled_lessons
from llmexplorer.gui.state.model.trials import Trials


def test_a_lessons_model_stays_with_its_text_but_the_users_own_goes_along(app, tmp_path, write):
    state, path = app.state, tmp_path / "short.llmx"
    lesson = workspace.read(bundled_lessons()[5].path).view.lesson
    step = replace(lesson.step, trials=(replace(lesson.step.trials[0], steps=2),))
    path.write_bytes(workspace.encode(replace(lesson, steps=(step,)).as_workspace(), path))
    app.open(path)
    app.wait(lambda: state.model_facts)
    app.click("lesson_edit")
    app.type_text("The ferry came home late.")
    app.settle()
    assert state.model.is_trial

    app.open(write("A story of the reader's own, which no lesson has seen. " * 20))
    app.tab("Batches")
    assert (state.model.source, state.losses) == ("", None)

    state.trials.start(TrialSettings(2))
    app.wait(lambda: state.model_facts)
    other = tmp_path / "other.txt"
    other.write_text("And one more story, to try that model on.")
    app.open(other)
    assert state.model.is_trial


def test_another_lessons_curve_from_an_earlier_start_is_put_aside(app, monkeypatch):
    monkeypatch.setattr(Trials, "start", lambda *_: None)
    state, loss_lesson = app.state, bundled_lessons()[5]
    leak = workspace.read(bundled_lessons()[7].path).view.lesson.steps[-1].trials[-1]
    app.window.lessons.open_lesson(loss_lesson)
    app.settle()

    def run_of(steps):
        trial = TrialSettings(steps, leak.seeds, leak.leak)
        settings = settings_of_run(state.corpus, state.recipe, state.spec_in_effect, trial)
        return Run(settings, ((Point(steps, 0.1, 2.0, 3.0),),))

    own = run_of(7)
    state.model_parts.take_earlier_runs((run_of(leak.steps), own))
    app.click("lesson_next")
    app.settle()
    assert state.trials.runs == (own,)
