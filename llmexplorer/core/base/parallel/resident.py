"""A child process that stays, holds one large thing such as a model, and takes calls on it.

Long calls take turns step by step, and urgent ones get in between those steps.
"""

import os
import pickle
import queue
import sys
import threading
import time
import traceback
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from llmexplorer.core.base.errors import ExplorerError, cause_of
from llmexplorer.core.base.parallel.processes import become_child, start_child
from llmexplorer.core.base.work import Work

_REPORT_SECONDS = 0.05  # between reports that carry no partial result
NO_MEMORY = "There is not enough memory. Close other programs, or lower max_length or batch_size."


class Call(NamedTuple):
    number: int
    function: Callable[..., Any]  # plain or `Work`; its first argument is what is held, or None
    arguments: tuple[object, ...] = ()
    is_urgent: bool = False
    gets_held: bool = True
    # Such a function returns what is to be held from now on, and the result to send back.
    replaces_held: bool = False


class Answer(NamedTuple):
    number: int
    kind: Literal["progress", "result", "error", "died"]
    value: Any = None


class Resident:
    """The parent's end. Only `stop` waits for the child."""

    def __init__(self) -> None:
        self._child = start_child(__name__)
        self._outbox: queue.SimpleQueue[Call | int | None] = queue.SimpleQueue()
        self.answers: queue.SimpleQueue[Answer] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._writer.start()
        self._reader.start()

    @property
    def pid(self) -> int:
        return self._child.pid

    def send(self, call: Call) -> None:
        self._outbox.put(call)

    def cancel(self, number: int) -> None:
        self._outbox.put(number)

    def stop(self, wait: bool = True) -> None:
        self._child.kill()
        if wait:
            self._reader.join()

    def _write(self) -> None:
        pipe = self._child.stdin
        assert pipe is not None
        with suppress(OSError), pipe:
            while (order := self._outbox.get()) is not None:
                if isinstance(order, int):
                    pickle.dump((order, None), pipe)
                else:
                    try:  # packed twice, so that a call that cannot be read spoils no other
                        packed = pickle.dumps(order, pickle.HIGHEST_PROTOCOL)
                    except Exception as error:
                        self.answers.put(Answer(order.number, "error", error))
                        continue
                    pickle.dump((order.number, packed), pipe)
                pipe.flush()

    def _read(self) -> None:
        pipe = self._child.stdout
        assert pipe is not None
        try:
            with suppress(EOFError, OSError, pickle.UnpicklingError), pipe:
                while True:
                    self.answers.put(pickle.load(pipe))
        finally:
            self._child.kill()
            self._outbox.put(None)
            self._writer.join()
            self._child.wait()
            self.answers.put(Answer(-1, "died"))


@dataclass
class _Task:
    call: Call
    work: Work[Any]
    reported_at: float = 0.0


class _Server:
    """The child's end."""

    def __init__(self) -> None:
        self._to_parent = become_child()
        self._inbox: queue.SimpleQueue[tuple[int, bytes | None]] = queue.SimpleQueue()
        self._tasks: dict[int, _Task] = {}  # the one that has waited longest comes first
        self._held: object = None

    def run(self) -> None:
        # Waiting on standard input itself would hang imports on Windows.
        from_parent = os.dup(0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        threading.Thread(target=self._listen, args=(from_parent,), daemon=True).start()
        while True:
            while not self._tasks or not self._inbox.empty():
                self._take(*self._inbox.get())
            self._step(min(self._tasks.values(), key=_rank))

    def _listen(self, descriptor: int) -> None:
        try:
            with os.fdopen(descriptor, "rb") as pipe:
                while True:
                    self._inbox.put(pickle.load(pipe))
        finally:  # the parent has gone
            os._exit(0)

    def _take(self, number: int, packed: bytes | None) -> None:
        try:
            if packed is not None:
                call = pickle.loads(packed)
                self._tasks[number] = _Task(call, self._work(call))
            elif number in self._tasks:
                self._tasks.pop(number).work.close()
        except Exception as error:
            self._send(Answer(number, "error", _told(error)))

    def _work(self, call: Call) -> Work[Any]:
        if call.replaces_held:
            self._held = None  # two may not fit into memory
        result = call.function(self._held if call.gets_held else None, *call.arguments)
        if isinstance(result, Generator):
            result = yield from result
        if call.replaces_held:
            self._held, result = result
        return result

    def _step(self, task: _Task) -> None:
        number = task.call.number
        del self._tasks[number]
        try:
            try:
                progress = next(task.work)
            except StopIteration as end:
                self._send(Answer(number, "result", end.value))
                return
            now = time.monotonic()
            if progress.partial is not None or now - task.reported_at > _REPORT_SECONDS:
                task.reported_at = now
                self._send(Answer(number, "progress", progress))
            self._tasks[number] = task
        except Exception as error:
            self._send(Answer(number, "error", _told(error)))

    def _send(self, answer: Answer) -> None:
        self._to_parent.write(pickle.dumps(answer, pickle.HIGHEST_PROTOCOL))
        self._to_parent.flush()


def _rank(task: _Task) -> tuple[bool, bool]:
    return not task.call.replaces_held, not task.call.is_urgent


def _told(error: Exception) -> Exception:
    """Returns an error that the parent can read without importing what raised it."""
    if isinstance(error, ExplorerError):
        return ExplorerError(error.problem)
    words = str(error).lower()  # torch tells of it in a RuntimeError
    if isinstance(error, MemoryError) or "allocate memory" in words or "out of memory" in words:
        return ExplorerError(NO_MEMORY)
    if isinstance(error, OSError):
        return ExplorerError(f"{error.filename or 'The disk'}: {cause_of(error)}.")
    return RuntimeError(f"In a background process:\n{traceback.format_exc()}")


def serve() -> None:
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # spinning threads would slow the app
    with suppress(BrokenPipeError):
        _Server().run()
    sys.stderr.flush()
    os._exit(0)
