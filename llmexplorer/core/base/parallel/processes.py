"""Run work in a child process.

A busy Python thread slows painting several times over, and native code cannot be interrupted.
A child shares no interpreter lock with the app, and cancelling it is a kill.
"""

import os
import pickle
import queue
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.parallel.standard_streams import open_closed_streams
from llmexplorer.core.base.work import Progress, Work, finish

if TYPE_CHECKING:
    import subprocess

T = TypeVar("T")

# Not multiprocessing: its "spawn" would run the caller's main script again.
_BOOT = "import sys; sys.path.append(sys.argv[1]); from {module} import serve; serve()"
_PACKAGE_PARENT = str(Path(__file__).parents[4])
_CANCEL_CHECK_SECONDS = 0.03
_HEARTBEAT_SECONDS = 0.2


def start_child(module: str) -> "subprocess.Popen[bytes]":
    """Starts a Python that runs the module's `serve`, with a pipe each way."""
    import subprocess

    return subprocess.Popen(
        [sys.executable, "-P", "-c", _BOOT.format(module=module), _PACKAGE_PARENT],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,  # Ctrl+C goes to us alone, and we end the child
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def in_process(function: Callable[..., Work[T]], *arguments: object) -> Work[T]:
    """Runs `function(*arguments)` in a child. Arguments, reports and result travel by pickle."""
    task = pickle.dumps((function, arguments))
    child = start_child(__name__)
    messages: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
    courier = threading.Thread(
        target=_exchange, args=(task, child.stdin, child.stdout, messages), daemon=True
    )
    courier.start()
    latest = Progress("Starting")
    try:
        while True:
            try:
                kind, value = messages.get(timeout=_CANCEL_CHECK_SECONDS)
            except queue.Empty:
                yield Progress(latest.stage, latest.done, latest.total)
                continue
            if kind == "error":
                raise value
            if kind == "result":
                result: T = value
                return result
            latest = value
            yield latest
    finally:
        child.kill()
        courier.join()
        with suppress(BrokenPipeError), child:  # closes the pipes and reaps the child
            pass


def _exchange(
    task: bytes,
    to_child: IO[bytes],
    from_child: IO[bytes],
    messages: queue.SimpleQueue[tuple[str, Any]],
) -> None:
    try:
        to_child.write(task)
        to_child.flush()
        while True:
            message = pickle.load(from_child)
            if message[0] != "heartbeat":
                messages.put(message)
    except (EOFError, OSError, pickle.UnpicklingError):
        cause = "The background process ended early, perhaps for lack of memory. Try again."
        messages.put(("error", ExplorerError(cause)))
    except Exception as error:
        messages.put(("error", error))


def become_child() -> IO[bytes]:
    """Returns the pipe to the parent."""
    open_closed_streams()
    to_parent = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library that prints must not corrupt the pipe
    if hasattr(os, "nice"):
        os.nice(5)  # painting comes first
    return to_parent


def serve() -> None:
    """Runs in the child: reads one task, and sends back its reports and its result."""
    to_parent = become_child()
    sending = threading.Lock()

    def send(kind: str, value: object) -> None:
        with sending:
            pickle.dump((kind, value), to_parent, pickle.HIGHEST_PROTOCOL)
            to_parent.flush()

    threading.Thread(target=_die_with_parent, args=(send,), daemon=True).start()
    with suppress(BrokenPipeError):  # the parent has gone
        try:
            function, arguments = pickle.load(sys.stdin.buffer)
            send("result", finish(function(*arguments), lambda report: send("progress", report)))
        except (ExplorerError, OSError, MemoryError) as error:
            send("error", error)
        except BaseException:
            send("error", RuntimeError(f"In a background process:\n{traceback.format_exc()}"))
    os._exit(0)


def _die_with_parent(send: Callable[[str, object], None]) -> None:
    """Writes until nobody reads. Waiting on standard input would hang imports on Windows."""
    with suppress(OSError):
        while True:
            time.sleep(_HEARTBEAT_SECONDS)
            send("heartbeat", None)
    os._exit(1)
