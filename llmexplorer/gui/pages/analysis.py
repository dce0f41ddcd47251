"""Compute something about the corpus, but only while a panel that shows it is in view."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QEvent, QObject, Signal
from PySide6.QtWidgets import QWidget

from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import button, holder, row
from llmexplorer.gui.widgets.messages import JobProgress


class Analysis(QObject):
    changed = Signal()  # `result` has changed

    def __init__(self, panel: QWidget, state: State, work: Callable[[Corpus], Work[Any]]) -> None:
        super().__init__(panel)
        self._panel, self._state, self._work = panel, state, work
        self.result: Any = None  # None, or else always of the state's corpus
        self._is_due = True
        self.job = Job(self)
        self.job.progressed.connect(self._take_partial)
        self.job.failed.connect(state.report)
        self._again = button("Stopped. Start again", self.restart, "link")
        self._again.hide()
        self.progress = holder(row(JobProgress(self.job, self._stop), self._again))
        state.corpus_changed.connect(self.restart)
        panel.installEventFilter(self)

    def hint(self, when_done: str) -> str:
        """Returns what to say in an empty view."""
        if not self._state.corpus.complete:
            return "This comes when the whole corpus is read."
        return when_done if self.result is not None else "Working…" if self.job.running else ""

    def restart(self) -> None:
        self.job.cancel()
        self._again.hide()
        self._is_due = True
        self._take(None)
        if self._panel.isVisible():
            self._start_if_due()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Show:
            self._start_if_due()
        return False

    def _start_if_due(self) -> None:
        if self._is_due and self._state.corpus.complete:
            self._is_due = False
            self.job.start(self._work(self._state.corpus), self._take)

    def _stop(self) -> None:
        self.job.cancel()
        self._take(None)
        self._again.show()

    def _take_partial(self, progress: Progress) -> None:
        if progress.partial is not None:
            self._take(progress.partial)

    def _take(self, result: object) -> None:
        self.result = result
        self.changed.emit()
