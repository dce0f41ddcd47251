"""Do two things at once, on a second thread. It pays where both spend their time in native code."""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from typing import TypeVar

from llmexplorer.core.base.work import Progress, Work, finish

First = TypeVar("First")
Second = TypeVar("Second")
_CANCEL_CHECK_SECONDS = 0.03
T = TypeVar("T")


def side_by_side(first: Work[First], second: Work[Second]) -> Work[tuple[First, Second]]:
    """Returns both results, and reports the first's progress. Closing it cancels both."""
    is_cancelled = threading.Event()

    def stop_if_cancelled(_: Progress) -> None:
        if is_cancelled.is_set():
            raise CancelledError

    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(finish, second, stop_if_cancelled)
        try:
            result = yield from first
            while wait([future], _CANCEL_CHECK_SECONDS).not_done:
                yield Progress("Finishing")
            return result, future.result()
        finally:
            is_cancelled.set()


def one_ahead(items: Iterable[T]) -> Iterator[T]:
    """Yields the items, of which none may be None. An error comes where its item would have."""
    rest = iter(items)
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, rest, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, rest, None)
            yield item
