"""Calls into the model's process, and their answers as callbacks on the app's thread."""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import count
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.parallel.resident import Answer, Call, Resident
from llmexplorer.core.base.work import Progress
from llmexplorer.gui.state.running.jobs import Job

DIED = (
    "The model's process has ended, perhaps for lack of memory. "
    "Close other programs, or lower max_length or batch_size."
)
_BUSY_POLL_MS, _IDLE_POLL_MS = 10, 300
_POLL_SECONDS = 0.02  # after which painting gets its turn, however many answers wait


@dataclass(frozen=True)
class _Pending:
    call: Call
    key: Hashable
    on_done: Callable[[Any], object] | None
    on_progress: Callable[[Progress], object] | None
    on_error: Callable[[ExplorerError], object] | None
    on_dropped: Callable[[], object] | None


class ModelChild(Job):
    """The process starts with the first call. As a `Job`, it is shut down with the others."""

    died = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._resident: Resident | None = None
        self._pending: dict[int, _Pending] = {}
        self._numbers = count()
        self._is_shut_down = False
        self._polling = QTimer(self)
        self._polling.timeout.connect(self._take_answers)

    @property
    def running(self) -> bool:
        return bool(self._pending)

    @property
    def pid(self) -> int | None:
        return self._resident.pid if self._resident else None

    def call(
        self,
        function: Callable[..., Any],
        *arguments: object,
        key: Hashable = None,
        on_done: Callable[[Any], object] | None = None,
        on_progress: Callable[[Progress], object] | None = None,
        on_error: Callable[[ExplorerError], object] | None = None,
        on_dropped: Callable[[], object] | None = None,
        urgent: bool = False,
        uses_model: bool = True,
        loads: bool = False,
    ) -> None:
        """Runs `function(model, *arguments)`, in place of any call under the same key.

        A call that `uses_model` is dropped when the model changes. Any other is given None.
        """
        if self._is_shut_down:
            return
        key = function if key is None else key
        self.drop(key)
        call = Call(next(self._numbers), function, arguments, urgent, uses_model, loads)
        self._pending[call.number] = _Pending(call, key, on_done, on_progress, on_error, on_dropped)
        self._resident = self._resident or Resident()
        self._resident.send(call)
        if self._polling.interval() != _BUSY_POLL_MS or not self._polling.isActive():
            self._polling.start(_BUSY_POLL_MS)

    def has(self, key: Hashable) -> bool:
        return any(each.key == key for each in self._pending.values())

    def drop(self, key: Hashable) -> None:
        for each in [each for each in self._pending.values() if each.key == key]:
            self._forget(each)

    def drop_calls_on_model(self) -> None:
        dropped = [each for each in self._pending.values() if each.call.gets_held]
        for each in dropped:
            self._forget(each)
        for each in dropped:
            if each.on_dropped:
                each.on_dropped()

    def _forget(self, pending: _Pending) -> None:
        del self._pending[pending.call.number]
        if self._resident:
            self._resident.cancel(pending.call.number)

    def end_process(self, wait: bool = False) -> None:
        """Gives all of its memory back. The next call starts another."""
        if self._resident:
            self._resident.stop(wait)
        self._resident, self._pending = None, {}
        self._polling.stop()

    def shut_down(self) -> None:
        self._is_shut_down = True
        self.end_process(wait=True)

    def _take_answers(self) -> None:
        until = time.monotonic() + _POLL_SECONDS
        while self._resident and not self._resident.answers.empty() and time.monotonic() < until:
            self._take(self._resident.answers.get())
        if not self._pending:
            self._polling.setInterval(_IDLE_POLL_MS)

    def _take(self, answer: Answer) -> None:
        if answer.kind == "died":
            self._mourn()
        elif (pending := self._pending.get(answer.number)) is None:
            return  # it was replaced meanwhile
        elif answer.kind == "progress":
            if pending.on_progress:
                pending.on_progress(answer.value)
        else:
            del self._pending[answer.number]
            if answer.kind == "error":
                self._fail(pending, answer.value)
            elif pending.on_done:
                pending.on_done(answer.value)

    def _fail(self, pending: _Pending, error: Exception) -> None:
        tell = pending.on_error or self.failed.emit
        if isinstance(error, ExplorerError):
            tell(error)
        else:
            tell(ExplorerError("The model's work failed unexpectedly."))
            raise error

    def _mourn(self) -> None:
        lost = list(self._pending.values())
        self.end_process()
        self.died.emit()
        for each in lost:
            self._fail(each, ExplorerError(DIED))


class ModelJob(Job):
    """A job whose work runs in the model's process, so that `JobProgress` can show it."""

    def __init__(
        self,
        parent: QObject,
        child: ModelChild,
        urgent: bool = False,
        uses_model: bool = True,
        loads: bool = False,
    ) -> None:
        super().__init__(parent)
        self._child, self._urgent, self._loads = child, urgent, loads
        self._uses_model = uses_model and not loads

    @property
    def running(self) -> bool:
        return self._child.has(self)

    def call(
        self, function: Callable[..., Any], *arguments: object, on_done: Callable[[Any], object]
    ) -> None:
        self._child.call(
            function,
            *arguments,
            key=self,
            on_done=lambda result: self._end(on_done, result),
            on_progress=self.progressed.emit,
            on_error=lambda error: self._end(self.failed.emit, error),
            on_dropped=self.ended.emit,
            urgent=self._urgent,
            uses_model=self._uses_model,
            loads=self._loads,
        )
        self.started.emit()

    def cancel(self) -> None:
        if self.running:
            self._child.drop(self)
            self.ended.emit()

    def request_stop(self) -> None:
        self.cancel()

    def _end(self, tell: Callable[[Any], object], value: object) -> None:
        try:
            tell(value)
        finally:
            if not self.running:
                self.ended.emit()
