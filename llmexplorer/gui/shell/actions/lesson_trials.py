"""Train the trials that a lesson's step shows, one after the other."""

from dataclasses import fields, replace
from pathlib import Path

from PySide6.QtCore import QObject, QTimer

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.resources import resource
from llmexplorer.core.recipe.joining import with_bos_decided
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.trial.runs import Run, TrialSettings, settings_of_run
from llmexplorer.core.workspace import ENDING, Lesson, LessonStep, PlannedTrial, read
from llmexplorer.gui.state.state import State


def trials_shown(state: State) -> tuple[PlannedTrial, ...]:
    """Returns how to train the present curves again, as far as they are of this text and recipe."""
    planned = []
    for run in state.trials.runs:
        values = {each.name: run.settings.get(each.name) for each in fields(SamplingSpec)}
        spec = replace(state.spec, **{k: v for k, v in values.items() if v is not None})
        trial = PlannedTrial(spec, run.settings["steps"], len(run.curves), run.settings["leak"])
        if run.curves and _is_run_of(trial, run, state):
            planned.append(trial)
    return tuple(planned)


def _settings(trial: PlannedTrial) -> TrialSettings:
    return TrialSettings(trial.steps, trial.seeds, trial.leak)


def _is_run_of(trial: PlannedTrial, run: Run, state: State) -> bool:
    spec = with_bos_decided(state.corpus, trial.spec)
    return run.settings == settings_of_run(state.corpus, state.recipe, spec, _settings(trial))


def _planned_in_lessons(present: Lesson | None) -> set[PlannedTrial]:
    """Returns the trials of this lesson and of those that come with the app."""
    views = [read(path).view for path in resource("lessons").glob(f"*{ENDING}")]
    lessons = [present, *(view.lesson for view in views if view)]
    return {trial for each in lessons if each for step in each.steps for trial in step.trials}


class LessonTrials(QObject):
    """The user's own runs stay. Those of other steps are put aside, for Back."""

    def __init__(self, parent: QObject, state: State) -> None:
        super().__init__(parent)
        self._state = state
        self._waiting: list[PlannedTrial] = []
        self._started: list[object] = []  # the settings of the runs that lessons have trained
        self._aside: list[Run] = []
        self._origins: dict[Path, tuple[str, ...]] = {}  # of the texts, by their models' files
        self._is_training = False
        state.trials.changed.connect(self._follow_trials)
        state.corpus_replaced.connect(self._follow_corpus)

    def show(self, step: LessonStep) -> None:
        self.stop()
        state, trials = self._state, self._state.trials
        if not step.trials:
            return
        known = [*trials.runs, *self._aside]
        runs = [run for run in trials.runs if run.settings not in self._started]
        try:
            planned = _planned_in_lessons(state.view.lesson)  # an earlier start may have run them
            runs = [run for run in runs if not any(_is_run_of(p, run, state) for p in planned)]
            for trial in step.trials:
                done = [run for run in known if run.has_all_steps and _is_run_of(trial, run, state)]
                if not done:
                    self._waiting.append(trial)
                elif done[0] not in runs:
                    runs.append(done[0])
        except ExplorerError as error:
            self._waiting.clear()
            state.report(error)
            return
        if step.workspace.view and step.workspace.view.tab == "Loss" and not self._waiting:
            last = step.trials[-1]
            if not (state.model.is_trial and self._trained_last(last)):
                self._waiting.append(last)  # the colours need its weights, and not only its curve
        self._aside = [run for run in known if run not in runs]
        if self._waiting or tuple(runs) != trials.runs:
            trials.set_runs(tuple(runs))
        self._start_next()

    def _trained_last(self, trial: PlannedTrial) -> bool:
        state = self._state
        return bool(state.trials.current and _is_run_of(trial, state.trials.current, state))

    def stop(self) -> None:
        was_training, self._is_training = self._is_training, False
        self._waiting.clear()
        if was_training:
            self._state.trials.stop()

    def _follow_corpus(self) -> None:
        """A lesson's model would colour every later corpus. It stays for text that is typed."""
        self.stop()
        state = self._state
        if self._origins and not state.corpus.is_typed:
            origin = self._origins.get(Path(state.model.source))
            if origin and origin != state.origin:
                state.model.choose("")

    def _start_next(self) -> None:
        state = self._state
        if self._waiting and not state.trials.is_training:
            trial, shown = self._waiting.pop(0), state.spec
            state.set_spec(trial.spec)  # a trial trains on the batches as they are
            state.trials.start(_settings(trial))
            self._origins[state.trials.model_file] = state.origin
            subject = state.corpus, state.recipe, state.spec_in_effect, _settings(trial)
            self._started.append(settings_of_run(*subject))
            state.set_spec(shown)
            self._is_training = True

    def _follow_trials(self) -> None:
        trials = self._state.trials
        if self._is_training and not trials.is_training:
            self._is_training = False
            if trials.current and trials.current.has_all_steps:
                QTimer.singleShot(0, self, self._start_next)
            else:  # it has failed, or the user has stopped it
                self._waiting.clear()
