"""Write down what is open a moment after each change, so that even a crash loses nothing."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QTimer, Signal

from llmexplorer.core import workspace
from llmexplorer.core.base.disk.folders import config_folder
from llmexplorer.gui.state.keeping import store
from llmexplorer.gui.state.opener import Opener
from llmexplorer.gui.state.state import State

if TYPE_CHECKING:
    from llmexplorer.core.trial.runs import Run

_MOMENT_MS = 700


class Session(QObject):
    """Each part is written only if it has changed here, so a second app does not wipe it out."""

    due = Signal()  # something has changed, and it is time to `save`

    def __init__(self, parent: QObject, state: State, opener: Opener) -> None:
        super().__init__(parent)
        self._state, self._opener = state, opener
        folder = config_folder() / "session"
        self.path = folder / f"last{workspace.ENDING}"
        self._typed_path, self._trials_path = folder / "typed.json", folder / "trials.json"
        self._workspace: workspace.Workspace | None = None
        self._typed = _typed_text(store.read_object(self._typed_path))
        self._runs = _runs(store.read_object(self._trials_path))
        state.take_earlier_runs(self._runs)
        self._timer = QTimer(self, singleShot=True, interval=_MOMENT_MS)
        self._timer.timeout.connect(self.due)
        for event in (
            state.recipe_changed,
            state.sampling_changed,
            state.window_changed,
            state.selection_changed,
            state.visible_changed,
            state.word_changed,
            state.view_changed,
            state.display_changed,
            state.trials_changed,
        ):
            event.connect(self.note_change)

    @property
    def typed(self) -> tuple[str, bool]:
        """Returns the editor's text, and whether the user has yet to save it."""
        return self._typed

    def note_change(self) -> None:
        if not self._timer.isActive():  # or changes without a pause would never be written
            self._timer.start()

    def save(self, typed: str, is_unsaved: bool) -> bool:
        """Returns whether the typed text is safe."""
        state = self._state
        is_resuming = self._opener.job.running and self._opener.request.paths == (self.path,)
        if state.corpus.complete and state.corpus.name and not is_resuming:
            self._opener.shelve()
            now = state.as_workspace()
            if now != self._workspace and store.write_workspace(self.path, now):
                self._workspace = now
        if state.trial_runs is not self._runs:
            runs = {"runs": [asdict(run) for run in state.trial_runs]}
            if store.write(self._trials_path, json.dumps(runs).encode()):
                self._runs = state.trial_runs
        if (typed, is_unsaved) != self._typed:
            document = {"text": typed, "is_unsaved": is_unsaved}
            if not store.write(self._typed_path, json.dumps(document).encode()):
                return False
            self._typed = typed, is_unsaved
        return True


def _typed_text(stored: dict[str, Any]) -> tuple[str, bool]:
    text = stored.get("text")
    return (text, bool(stored.get("is_unsaved"))) if isinstance(text, str) else ("", False)


def _runs(stored: dict[str, Any]) -> "tuple[Run, ...]":
    try:
        return tuple(map(_run, stored.get("runs", ())))
    except (KeyError, TypeError, ValueError, OverflowError):
        return ()


def _run(values: Any) -> "Run":
    from llmexplorer.core.trial.runs import Point, Run

    def point(step: Any, epoch: Any, training: Any, validation: Any) -> Point:
        training = None if training is None else float(training)
        return Point(int(step), float(epoch), training, float(validation))

    return Run(
        {**values["settings"], "steps": int(values["settings"]["steps"])},
        tuple(tuple(point(*each) for each in curve) for curve in values["curves"]),
        int(values["parameters"]),
        int(values["vocabulary"]),
        tuple(map(str, values["notes"])),
    )
