"""Write down what is open a moment after each change, so that even a crash loses nothing."""

import json
import os
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from llmexplorer.core import workspace
from llmexplorer.core.base.disk.folders import config_folder
from llmexplorer.core.corpus.corpus import title_of
from llmexplorer.core.opening import OpenRequest, named_by
from llmexplorer.gui.shell.actions.file_actions import FileActions
from llmexplorer.gui.state.keeping import store, unfinished
from llmexplorer.gui.state.keeping.unfinished import Unfinished
from llmexplorer.gui.state.opener import Opener
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.state import State

if TYPE_CHECKING:
    from llmexplorer.core.trial.runs import Run

_MOMENT_MS = 700
_MOST_CRASHES = 2  # one may have had another cause than the file


class Session(QObject):
    """Each part is written only if it has changed here, so a second app does not wipe it out."""

    due = Signal()  # something has changed, and it is time to `save`

    def __init__(self, parent: QObject, state: State, opener: Opener) -> None:
        super().__init__(parent)
        self._state, self._opener = state, opener
        folder = config_folder() / "session"
        self.path = Path(os.path.abspath(folder / f"last{workspace.ENDING}"))
        self._typed_path, self._trials_path = folder / "typed.json", folder / "trials.json"
        self._opening_path = folder / "opening.json"
        self._opening: bytes | None = None  # what this app has put there, or has taken over
        self.is_ending = False  # by the user's wish, and so by no crash
        self._workspace: workspace.Workspace | None = None
        self._typed = _typed_text(store.read_object(self._typed_path))
        self._runs = _runs(store.read_object(self._trials_path))
        state.model_parts.take_earlier_runs(self._runs)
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
            opener.job.started,
            opener.job.ended,
        ):
            event.connect(self.note_change)

    @property
    def typed(self) -> tuple[str, bool]:
        """Returns the editor's text, and whether the user has yet to save it."""
        return self._typed

    def resume(self, files: FileActions) -> bool:
        """Opens what was open last time, or was being opened. Returns whether anything was."""
        last, left = store.read_workspace(self.path), unfinished.read(self._opening_path)
        self._opening = left and unfinished.encode(left)
        if left and left.request.paths != (self.path,):
            self._take_view_of(last)
            if left.crashes < _MOST_CRASHES:
                self._write_opening(left)
                files.go_on_with(left)
                go_back = partial(self._go_back, files, last)
                self._opener.job.ended.connect(go_back, Qt.ConnectionType.SingleShotConnection)
                return True
            self._leave_closed(files, left.request)
            left = None
        if last and left and left.crashes >= _MOST_CRASHES and last.request.paths:
            self._leave_closed(files, named_by(last))
        elif last:
            self._resume_last(files, last, left)
        return last is not None

    def _resume_last(
        self, files: FileActions, last: workspace.Workspace, left: Unfinished | None = None
    ) -> None:
        left = left or Unfinished(OpenRequest((self.path,)))
        if last.request.paths:  # before any of them is read
            self._write_opening(left)
        files.resume(left, last)

    def _take_view_of(self, last: workspace.Workspace | None) -> None:
        """The page, the model and an unsaved lesson stay when another corpus is opened."""
        if view := last and last.view:
            if not (view.lesson and view.lesson.is_draft):
                view = replace(view, note="", lesson=None)
            self._state.restore_view(replace(view, zoom=self._state.display.zoom))

    def _go_back(self, files: FileActions, last: workspace.Workspace | None) -> None:
        """An opening that fails or is cancelled ends on the corpus before it, as it always does."""
        if last and self._opener.has_yet_to_resume:
            self._resume_last(files, last)

    def _leave_closed(self, files: FileActions, request: OpenRequest) -> None:
        text = f"The app stopped twice while opening {title_of(request.paths)}, so it stays closed."
        again = partial(files.open, request)
        self._state.requests.notice.emit(Notice(text, "warning", "Open it anyway", again))

    def _write_opening(self, left: Unfinished) -> None:
        """Counts a crash ahead of time, since nothing can be written once it has happened."""
        data = unfinished.encode(left._replace(crashes=0 if self.is_ending else left.crashes + 1))
        if data != self._opening and store.write(self._opening_path, data):
            self._opening = data

    def _forget_opening(self) -> None:
        self._opening = None
        with suppress(OSError):
            self._opening_path.unlink()

    def note_change(self) -> None:
        if not self._timer.isActive():  # or changes without a pause would never be written
            self._timer.start()

    def save(self, typed: str, is_unsaved: bool) -> bool:
        """Returns whether the typed text is safe."""
        state = self._state
        left, is_newer = self._opener.unfinished(), False
        is_resuming = left is not None and self._opener.has_yet_to_resume
        if state.corpus.complete and state.corpus.name and not is_resuming:
            self._opener.shelve()
            now = state.as_workspace()
            if is_newer := now != self._workspace and store.write_workspace(self.path, now):
                self._workspace = now
        if left:
            self._write_opening(left)
        elif self._opening or is_newer:
            self._forget_opening()
        if state.model_parts.runs is not self._runs:
            runs = {"runs": [asdict(run) for run in state.model_parts.runs]}
            if store.write(self._trials_path, json.dumps(runs).encode()):
                self._runs = state.model_parts.runs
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
