"""The trial's runs, which stay side by side, and the one that is training."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Problem
from llmexplorer.core.base.work import Progress
from llmexplorer.core.trial.running import run_beside_model
from llmexplorer.core.trial.runs import Run, TrialSettings, names_of
from llmexplorer.gui.state.model.subject import Subject


class Trials(QObject):
    changed = Signal()

    def __init__(self, state: Subject) -> None:
        assert isinstance(state, QObject)
        super().__init__(state)
        self._state: Subject = state
        self.runs: tuple[Run, ...] = ()
        self.problem: Problem | None = None  # why the last start gave no run
        self.progress: Progress | None = None  # None while nothing trains
        self._place: int | None = None  # of the run that trains, once it has a point
        self._started = 0

    @property
    def is_training(self) -> bool:
        return self.progress is not None

    @property
    def names(self) -> list[str]:
        return names_of(self.runs)

    @property
    def current(self) -> Run | None:
        """Returns the run that trains, or that trained last."""
        return None if self._place is None else self.runs[self._place]

    @property
    def model_file(self) -> Path:
        """Returns where the run that started last leaves its weights."""
        return self._state.model.scratch_folder / f"trial-{self._started}.pt"

    def start(self, trial: TrialSettings) -> None:
        """Trains on the batches as they are now. Later changes of the settings do not reach it."""
        self.stop()
        state, self._started = self._state, self._started + 1
        subject = state.corpus, state.recipe, state.spec_in_effect, trial
        self.problem, self.progress, self._place = None, Progress("Starting PyTorch"), None
        state.model.call(
            run_beside_model,
            *subject,
            self.model_file,
            key=self,
            on_progress=self._take_progress,
            on_done=self._take_result,
            on_error=self._take_error,
            uses_model=False,
        )
        self.changed.emit()

    def stop(self) -> None:
        """Keeps the curves so far, and the model too if its seed has finished."""
        if self.is_training:
            self._state.model.cancel(self)
            self._end()

    def set_runs(self, runs: tuple[Run, ...]) -> None:
        self.stop()
        self.runs, self._place, self.problem = runs, None, None
        self.changed.emit()

    def remove(self, place: int) -> None:
        if place == self._place:
            self.stop()
            self._place = None
        elif self._place is not None and place < self._place:
            self._place -= 1
        self.runs = self.runs[:place] + self.runs[place + 1 :]
        self.changed.emit()

    def _take_progress(self, progress: Progress) -> None:
        self.progress = replace(progress, partial=None)
        if isinstance(progress.partial, Run):
            self._keep(progress.partial)
        self.changed.emit()

    def _take_result(self, run: Run) -> None:
        self._keep(run)
        self._end()

    def _take_error(self, error: ExplorerError) -> None:
        self.problem, self.progress = error.problem, None
        self.changed.emit()

    def _keep(self, run: Run) -> None:
        """The same settings give the same curves, so such a run takes the earlier one's place."""
        if self._place is None:
            alike = (at for at, each in enumerate(self.runs) if each.settings == run.settings)
            self._place = next(alike, len(self.runs))
        self.runs = (*self.runs[: self._place], run, *self.runs[self._place + 1 :])

    def _end(self) -> None:
        self.progress = None
        if self._place is not None and self.runs[self._place].has_all_steps:
            self._state.model.take_trial(self.model_file, self.names[self._place])
        self.changed.emit()
