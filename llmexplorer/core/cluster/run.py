"""One function over many items, as the caller sees it: submit, follow, and clear up."""

import time
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from pathlib import Path
from typing import Any

from distributed import KilledWorker

from llmexplorer.core.base.disk.leases import Lease, remove_if_free
from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cluster.connection import (
    check_workers,
    connected,
    lost_contact,
    wait_for_a_worker,
)
from llmexplorer.core.cluster.fitness import WAY_TO_SAME_VERSIONS, versions
from llmexplorer.core.cluster.on_worker import Answer, run_task
from llmexplorer.core.cluster.parcel import pack
from llmexplorer.core.cluster.tasks import Tasks

NEW_WORKER_SECONDS = 60  # how long a run outlives its last worker
_POLL_SECONDS, _ROLL_CALL_SECONDS, _STOPPING_SECONDS = 0.1, 1, 5
_MOST_SUBMITTED = 2000  # enough to keep hundreds of machines busy


def run_on(address: str, tasks: Tasks[Any], lease: Lease) -> Work[list[Any]]:
    """Returns the results in order. `lease` is an empty folder in the cache, which it removes."""
    parcel = lease.folder / "parcel"
    try:
        yield Progress("Connecting")
        with connected(address) as client:
            yield from check_workers(client, list(map(str, [*tasks.needed_paths, lease.folder])))
            with explained("write to", lease.folder):
                pack((tasks.function, tasks.shared), parcel)
            return (yield from _results(client, tasks, parcel))
    finally:
        _stop(parcel, lease)


def _results(client: Any, tasks: Tasks[Any], parcel: Path) -> Work[list[Any]]:
    executor, count = client.get_executor(pure=False), len(tasks.items)
    running: dict[Future[Answer], int] = {}
    answers: dict[int, Answer] = {}
    results: list[Any] = []
    submitted, last_roll_call = 0, time.monotonic()
    while len(results) < count:
        while submitted < count and len(running) < (tasks.most_at_once or _MOST_SUBMITTED):
            future = executor.submit(run_task, versions(), parcel, tasks.items[submitted])
            running[future] = submitted
            submitted += 1
        for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
            answers[running.pop(future)] = _answer_of(future)
        while len(results) in answers:  # in order, so that the error is that of a local run
            answer = answers.pop(len(results))
            if answer.error:
                raise answer.error
            results.append(answer.value)
        if time.monotonic() > last_roll_call + _ROLL_CALL_SECONDS:
            yield from wait_for_a_worker(client, NEW_WORKER_SECONDS)
            last_roll_call = time.monotonic()
        yield Progress(tasks.stage, submitted - len(running), count)
    return results


def _answer_of(future: Future[Answer]) -> Answer:
    try:
        answer = future.result()
    except KilledWorker as error:
        raise ExplorerError(
            "Several workers died on the same task, perhaps for lack of memory. Start them with "
            "more, or with fewer threads."
        ) from error
    except CancelledError as error:
        raise lost_contact() from error
    except Exception as error:  # also where the scheduler or a new worker cannot import our code
        raise ExplorerError(
            f"The cluster could not run a task: {error!r}. {WAY_TO_SAME_VERSIONS}"
        ) from error
    if answer.error and answer.is_workers_fault:
        raise answer.error
    return answer


def _stop(parcel: Path, lease: Lease) -> None:
    """Waits a moment for running tasks, so that none writes while the caller clears up."""
    parcel.unlink(missing_ok=True)
    lease.release()
    deadline = time.monotonic() + _STOPPING_SECONDS
    while not remove_if_free(lease.folder) and time.monotonic() < deadline:
        time.sleep(0.02)
