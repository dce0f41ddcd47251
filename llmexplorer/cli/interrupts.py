"""Ctrl+C, and a polite kill, end the program with one line and no traceback.

An exception is a poor way to stop an import: libraries swallow it, or turn it into another. So
while there is nothing to clean up, a signal ends the process on the spot.
"""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

CANCELLED_STATUS = 130
CANCELLED = "llmexplorer: Cancelled."


def exit_at_once() -> None:
    """From now on, a signal ends the process without cleaning up."""
    _handle_with(_exit)


@contextmanager
def raising() -> Iterator[None]:
    """Inside this block a signal raises KeyboardInterrupt, so that work can clean up."""
    if signal.getsignal(signal.SIGTERM) is not _exit:  # the signals are our caller's
        yield
        return
    was_interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal was_interrupted
        was_interrupted = True
        raise KeyboardInterrupt

    _handle_with(interrupt)
    try:
        yield
    finally:
        exit_at_once()
        if was_interrupted:  # whatever a late import has made of the exception
            raise KeyboardInterrupt


def _handle_with(handler: Callable[..., None]) -> None:
    signal.signal(signal.SIGTERM, handler)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as in a script's background job
        signal.signal(signal.SIGINT, handler)


def _exit(*_: object) -> None:
    with suppress(OSError):
        os.write(2, f"{CANCELLED}\n".encode())
    os._exit(CANCELLED_STATUS)
