"""Run the core's long work without blocking the app."""

import threading
import time
from collections.abc import Callable, Sized
from dataclasses import replace
from typing import Any, TypeVar

from PySide6.QtCore import QObject, QTimer, Signal

from llmexplorer.core.base.errors import ExplorerError, cause_of
from llmexplorer.core.base.parallel.processes import in_process
from llmexplorer.core.base.work import Progress, Work, finish

T = TypeVar("T")
_FEW_TOKENS = 50_000  # analysed sooner than a process starts
_RESTING_STEPS, _RESTING_STEP_SECONDS = 6, 0.025
_QUICK_SECONDS = 0.1  # a job is polled more often for so long, since a wait would be much of it
_FIRST_POLLS_MS, _LATER_POLLS_MS = 2, 8


def in_process_if_large(function: Callable[..., Work[T]], corpus: Sized, *rest: object) -> Work[T]:
    """Runs `function(corpus, *rest)`, in a process where a thread would slow the painting."""
    if len(corpus) <= _FEW_TOKENS:
        return function(corpus, *rest)
    return in_process(function, corpus, *rest)


def after_a_rest(work: Work[T]) -> Work[T]:
    """Waits before it starts, so that a job replaced at each step of a spin box does nothing."""
    for _ in range(_RESTING_STEPS):
        time.sleep(_RESTING_STEP_SECONDS)
        yield Progress("Starting")
    return (yield from work)


def after_a_rest_if_large(work: Work[T], corpus: Sized) -> Work[T]:
    return work if len(corpus) <= _FEW_TOKENS else after_a_rest(work)


class _Stopped(Exception):
    pass


class _Worker(threading.Thread):
    """A thread that holds no Qt object. Its job polls it, so reports never flood the event loop."""

    def __init__(self, work: Work[Any]) -> None:
        super().__init__(daemon=True)
        self._work = work
        self._lock = threading.Lock()
        self._latest: Progress | None = None
        self.stopping = False
        self.result: Any = None
        self.error: BaseException | None = None

    def run(self) -> None:
        try:
            self.result = finish(self._work, self._report)
        except BaseException as error:  # a panic in native code is no Exception
            self.error = error

    def _report(self, progress: Progress) -> None:
        if self.stopping:
            raise _Stopped
        with self._lock:
            if progress.partial is None and self._latest:
                progress = replace(progress, partial=self._latest.partial)
            self._latest = progress

    def take_progress(self) -> Progress | None:
        with self._lock:
            latest, self._latest = self._latest, None
        return latest


class Job(QObject):
    """Runs one piece of work at a time: starting another abandons the one that it replaces."""

    started = Signal()
    progressed = Signal(object)  # a Progress
    failed = Signal(object)  # an ExplorerError
    ended = Signal()  # however it ended

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._worker: _Worker | None = None
        self._abandoned: list[_Worker] = []
        self._on_done: Callable[[Any], object] | None = None
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)
        self._started_at = self._last_report = 0.0

    @property
    def running(self) -> bool:
        return self._worker is not None

    def start(self, work: Work[T], on_done: Callable[[T], object]) -> None:
        self._abandon()
        self._worker, self._on_done = _Worker(work), on_done
        self._worker.start()
        self._started_at = time.monotonic()
        self._timer.start(_FIRST_POLLS_MS)
        self.started.emit()

    def cancel(self) -> None:
        """Ends the job now. Its worker winds down unseen."""
        if self.running:
            self._abandon()
            self.ended.emit()

    def request_stop(self) -> None:
        """Ends the job once its worker has cleaned up. A result that comes first still counts."""
        if self._worker:
            self._worker.stopping = True

    def shut_down(self) -> None:
        self._abandon()
        for worker in self._abandoned:
            worker.join()
        self._abandoned.clear()

    def _abandon(self) -> None:
        self._abandoned = [worker for worker in self._abandoned if worker.is_alive()]
        if self._worker:
            self._worker.stopping = True
            self._abandoned.append(self._worker)
        self._worker = self._on_done = None
        self._timer.stop()

    def _poll(self) -> None:
        worker, on_done = self._worker, self._on_done
        if worker is None or on_done is None:
            return
        if worker.is_alive():
            if time.monotonic() - self._started_at > _QUICK_SECONDS:
                self._timer.setInterval(_LATER_POLLS_MS)
            self._relay(worker)
            return
        self._abandon()
        error, worker.error = worker.error, None
        try:
            if error is None:
                on_done(worker.result)
            elif isinstance(error, ExplorerError):
                self.failed.emit(error)
            elif isinstance(error, MemoryError):
                self.failed.emit(ExplorerError("Not enough memory. Close other programs."))
            elif isinstance(error, OSError):
                self.failed.emit(
                    ExplorerError(f"{error.filename or 'The disk'}: {cause_of(error)}.")
                )
            elif not isinstance(error, _Stopped):
                raise error
        finally:
            if not self.running:
                self.ended.emit()

    def _relay(self, worker: _Worker) -> None:
        if time.monotonic() - self._last_report < 0.1:
            return
        if progress := worker.take_progress():
            if progress.total:  # the first real report must not wait behind a mere "starting"
                self._last_report = time.monotonic()
            self.progressed.emit(progress)
