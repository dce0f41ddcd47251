"""Children that take many short calls, for a library that keeps the interpreter's lock.

All threads share them, so that several files at once start no more than one for each core.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.parallel.standard_streams import open_closed_streams

T = TypeVar("T")

# Not multiprocessing: its "spawn" would run the caller's main script again.
_BOOT = f"import sys; sys.path.append(sys.argv[1]); from {__name__} import serve; serve()"
_PACKAGE_PARENT = str(Path(__file__).parents[4])
_MOST_CHILDREN = 16  # one reader feeds no more


class ChildPool:
    """Call inside `with`. Children start on demand, and are killed when the last user leaves."""

    def __init__(self, most: int) -> None:
        self.most = most
        self._turns, self._lock, self._users = threading.Semaphore(most), threading.Lock(), 0
        self._idle: list[subprocess.Popen[bytes]] = []
        self._busy: set[subprocess.Popen[bytes]] = set()

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                for child in self._busy:
                    child.kill()  # its caller reaps it
                self._busy.clear()
                while self._idle:
                    _end(self._idle.pop())

    def call(self, function: Callable[[Any], T], argument: object) -> T:
        with self._turns:
            with self._lock:
                child = self._idle.pop() if self._idle else _start()
                self._busy.add(child)
            assert child.stdin and child.stdout
            try:
                pickle.dump((function, argument), child.stdin, pickle.HIGHEST_PROTOCOL)
                child.stdin.flush()
                result: T = pickle.load(child.stdout)
            except (EOFError, OSError, pickle.UnpicklingError) as error:
                child.kill()
                child.wait()
                cause = "A background process ended early, perhaps for lack of memory. Try again."
                raise ExplorerError(cause) from error
            finally:
                self._give_back(child)
            return result

    def _give_back(self, child: subprocess.Popen[bytes]) -> None:
        with self._lock:
            if self._users and child in self._busy and child.poll() is None:
                self._idle.append(child)
            else:
                _end(child)
            self._busy.discard(child)


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _BOOT, _PACKAGE_PARENT],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,  # Ctrl+C goes to us alone
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def _end(child: subprocess.Popen[bytes]) -> None:
    child.kill()
    with suppress(BrokenPipeError), child:  # closes the pipes and reaps the child
        pass


def serve() -> None:
    """Runs in a child, until the parent's end of the pipe closes."""
    open_closed_streams()
    to_parent = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library that prints must not corrupt the pipe
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            function, argument = pickle.load(sys.stdin.buffer)
            pickle.dump(function(argument), to_parent, pickle.HIGHEST_PROTOCOL)
            to_parent.flush()
    os._exit(0)


CHILDREN = ChildPool(min(os.cpu_count() or 1, _MOST_CHILDREN))
