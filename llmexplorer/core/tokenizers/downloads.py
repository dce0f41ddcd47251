"""Wait for a download: announced, with a time-out, and free to be cancelled."""

import queue
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import Progress, Work

T = TypeVar("T")
TIME_OUT_SECONDS = 60.0
STAGE = "Downloading"  # front ends announce every stage that starts so


def download(what: str, fetch: Callable[[], T], way_out: str) -> Work[T]:
    # A client's own time-outs apply to each read, and some clients retry for minutes.
    outcome: queue.SimpleQueue[tuple[Any, Exception | None]] = queue.SimpleQueue()

    def run() -> None:
        try:
            outcome.put((fetch(), None))
        except Exception as error:
            outcome.put((None, error))

    yield Progress(f"{STAGE} {what}")
    threading.Thread(target=run, daemon=True).start()
    deadline = time.monotonic() + TIME_OUT_SECONDS
    while outcome.empty():
        if time.monotonic() > deadline:
            cause = f"no answer within {TIME_OUT_SECONDS:.0f} seconds"
            raise ExplorerError(f"Cannot download {what}: {cause}. {way_out}")
        time.sleep(0.02)
        yield Progress(f"{STAGE} {what}")
    result: T
    result, error = outcome.get()
    if error is not None:
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"the server answered {status}" if status else type(error).__name__
        raise ExplorerError(f"Cannot download {what}: {cause}. {way_out}") from error
    return result
