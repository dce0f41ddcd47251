"""Notice when the open sources change on disk, and offer to reload them.

A test set that changes needs no question: the recipe is followed again.
"""

from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer

from llmexplorer.core.base.work import one_step
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.state.state import State

_INTERVAL_MS = 2000
_FILES_PER_INTERVAL = 500  # larger folders are looked at less often


class SourceWatch(QObject):
    """Polls, since the system's notices miss network drives and files that editors replace."""

    def __init__(self, parent: QObject, state: State, reload: Callable[[], object]) -> None:
        super().__init__(parent)
        self._state, self._reload = state, reload
        self._job = Job(self)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._look)
        state.corpus_changed.connect(self._wait)
        self._test_set_job = Job(self)
        self._test_set_timer = QTimer(self, singleShot=True)
        self._test_set_timer.timeout.connect(self._look_at_test_sets)
        state.recipe_changed.connect(self._wait_for_test_sets)

    def _wait(self) -> None:
        corpus = self._state.corpus
        self._job.cancel()
        self._timer.stop()
        if corpus.listing and corpus.complete:
            self._timer.start(_INTERVAL_MS * (1 + corpus.listing.file_count // _FILES_PER_INTERVAL))

    def _look(self) -> None:
        self._job.start(one_step("Looking", self._state.corpus.changed_on_disk), self._tell)

    def _tell(self, changed: bool) -> None:
        if changed:
            text = (
                f"{self._state.corpus.name} has changed on disk. You are looking at it as it was."
            )
            self._state.requests.notice.emit(Notice(text, "warning", "Reload", self._reload))
        else:
            self._wait()

    def _wait_for_test_sets(self) -> None:
        outcome = self._state.outcome
        if outcome and outcome.filtered.overlaps:
            self._test_set_timer.start(_INTERVAL_MS)

    def _look_at_test_sets(self) -> None:
        if outcome := self._state.outcome:
            work = one_step("Looking", outcome.filtered.has_a_test_set_changed)
            self._test_set_job.start(work, self._follow_test_sets)

    def _follow_test_sets(self, changed: bool) -> None:
        if changed:
            self._state.follow_changed_test_sets()
        self._wait_for_test_sets()
