"""Wait for a download: announced, with a time-out, and free to be cancelled."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import Progress, Work

T = TypeVar("T")
TIME_OUT_SECONDS = 60.0
STAGE = "Downloading"  # front ends announce every stage that starts so


class DownloadError(Exception):
    """A failure whose text is the cause, worded for the user."""


def download(
    what: str, fetch: Callable[[], T], way_out: str, seconds: float | None = None
) -> Work[T]:
    """Return what `fetch` returns. If it fails or takes too long, the error ends with `way_out`.

    The deadline is ours: a client's time-outs apply to each read, and some retry for minutes.
    """
    seconds = seconds or TIME_OUT_SECONDS
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(fetch())
        except Exception as error:
            outcome.set_exception(error)

    yield Progress(f"{STAGE} {what}")
    # An executor's thread would keep the program from ending while a download hangs.
    threading.Thread(target=run, daemon=True).start()
    deadline = time.monotonic() + seconds
    try:
        while not wait([outcome], timeout=0.02).done:
            if time.monotonic() > deadline:
                raise DownloadError(f"no answer within {seconds:.0f} seconds")
            yield Progress(f"{STAGE} {what}")
        return outcome.result()
    except Exception as error:
        raise ExplorerError(f"Cannot download {what}: {_cause_of(error)}. {way_out}") from error


def _cause_of(error: Exception) -> str:
    if isinstance(error, DownloadError):
        return str(error)
    response = getattr(error, "response", None)
    if response is not None:
        return f"the server answered {response.status_code}"
    return type(error).__name__
