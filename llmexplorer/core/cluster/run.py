"""One function over many items: the caller's side first, then the workers' and their parcel.

An array that is mapped from a file is stored as its place in that file. Any other long array gets
a file of its own, which a worker maps, so it reads only what its task touches.
"""

import asyncio
import logging
import mmap
import pickle
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from distributed import Client, KilledWorker, Security, get_worker
from distributed.comm.core import connect
from distributed.versions import VersionMismatchWarning
from numpy.typing import NDArray

from llmexplorer.core.base.disk.leases import Lease, remove_if_free
from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.base.work import Progress, Work, finish
from llmexplorer.core.cluster.fitness import (
    WAY_TO_SAME_VERSIONS,
    UnfitWorker,
    require_fit,
    unfitness,
    versions,
)
from llmexplorer.core.cluster.tasks import Tasks
from llmexplorer.core.tokenizers.base import Tokenizer

NEW_WORKER_SECONDS = 60  # how long a run outlives its last worker
_POLL_SECONDS, _ROLL_CALL_SECONDS, _STOPPING_SECONDS = 0.1, 1, 5
_MOST_SUBMITTED = 2000  # enough to keep hundreds of machines busy
ANSWER_SECONDS = 5
FIRST_WORKER_SECONDS = 10
_MOST_INLINE_BYTES = 1 << 12


class Answer(NamedTuple):
    """Errors that are meant for users come back as values, which Dask does not log as crashes."""

    value: Any = None
    error: Exception | None = None
    is_workers_fault: bool = False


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


def _is_news(record: logging.LogRecord) -> bool:
    """Closing a client that has lost its scheduler logs a traceback, and our error says it all."""
    return not (record.exc_info and record.exc_info[0] is asyncio.CancelledError)


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Yields a Dask client. It does not become the default of the user's program."""
    logging.getLogger("distributed.client").addFilter(_is_news)
    try:
        with ThreadPoolExecutor(1) as apart:  # a notebook's own thread has an event loop already
            apart.submit(asyncio.run, _knock(address)).result()
        with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
            client = Client(address, timeout=ANSWER_SECONDS, set_as_default=False)
    except Exception as error:  # whatever else listens there makes Dask raise almost anything
        raise ExplorerError(
            f"No Dask scheduler answers at {address}. Start it with `dask scheduler`, and check "
            f"the address that it prints."
        ) from error
    try:
        yield client
    finally:
        with suppress(Exception):  # the scheduler may be gone
            client.close(timeout=ANSWER_SECONDS)


async def _knock(address: str) -> None:
    """A client alone would wait for ever at a port that accepts it and then says nothing."""
    async with asyncio.timeout(ANSWER_SECONDS):
        line = await connect(address, **Security().get_connection_args("client"))
        await line.close()


def ask(client: Any, question: Any, *arguments: object, **options: object) -> Any:
    """Calls one of the client's methods, and waits only so long for the answer."""
    try:
        return client.sync(question, *arguments, **options, callback_timeout=2 * ANSWER_SECONDS)
    except Exception as error:
        raise lost_contact() from error


def lost_contact() -> ExplorerError:
    return ExplorerError(
        "The scheduler or one of its workers has stopped answering. Start it again, and then "
        "this run: the files that were tokenized are kept."
    )


def wait_for_a_worker(client: Any, seconds: float) -> Work[None]:
    deadline = time.monotonic() + seconds
    while not ask(client, client.nthreads):
        if time.monotonic() > deadline:
            raise ExplorerError(
                "The scheduler has no worker. Start one on each machine with `dask worker` and "
                "the scheduler's address."
            )
        yield Progress("Waiting for a worker")
        time.sleep(0.1)


def check_workers(client: Any, paths: Sequence[str]) -> Work[None]:
    """Asks every worker whether it has our versions and sees these paths."""
    yield from wait_for_a_worker(client, FIRST_WORKER_SECONDS)
    answers = ask(client, client.run, unfitness, versions(), paths, on_error="return")
    for worker, answer in sorted(answers.items()):
        if isinstance(answer, str):
            raise UnfitWorker(answer).for_users(worker)
        if isinstance(answer, Exception) and not isinstance(answer, OSError):  # else it has left
            cause = f"lacks this version of llmexplorer ({answer}). {WAY_TO_SAME_VERSIONS}"
            raise UnfitWorker(cause).for_users(worker)


def run_task(callers_versions: Mapping[str, str], parcel: Path, item: object) -> Answer:
    """Calls the parcel's function for one item. It stops once the caller has given up or died."""

    def stop_if_unwanted(_: Progress) -> None:
        if not parcel.exists() or _is_abandoned():
            raise ExplorerError("The run was stopped.")

    try:
        require_fit(callers_versions, [str(parcel)])  # this worker may have joined only now
        lease = Lease(parcel.parent)  # by which the caller tells that tasks are still at work
        try:
            function, shared = unpack(parcel)
            return Answer(finish(function(*shared, item), stop_if_unwanted))
        finally:
            lease.release()
    except UnfitWorker as unfit:
        return Answer(error=unfit.for_users(get_worker().address), is_workers_fault=True)
    except (ExplorerError, OSError) as error:
        return Answer(error=error.with_traceback(None))


def _is_abandoned() -> bool:
    """A killed caller leaves its parcel, but the scheduler cancels the tasks of a lost client."""
    worker = get_worker()
    return bool(worker.state.tasks[worker.get_current_task()].state == "cancelled")


def pack(content: object, path: Path) -> None:
    with path.open("wb") as file:
        _Packer(file, path.parent).dump(content)


def unpack(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


class _Packer(pickle.Pickler):
    def __init__(self, file: IO[bytes], folder: Path) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._folder, self._array_count = folder, 0

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Tokenizer):
            return _tokenizer, (pickle.dumps(value),)
        if not isinstance(value, np.ndarray) or value.nbytes <= _MOST_INLINE_BYTES:
            return NotImplemented
        if place := _place_in_a_file(value):
            return _mapped, (*place, value.dtype, value.shape)
        self._array_count += 1
        path = self._folder / f"array-{self._array_count}"
        np.ascontiguousarray(value).tofile(path)
        return _mapped, (path, 0, value.dtype, value.shape)


def _place_in_a_file(array: NDArray[Any]) -> tuple[Path, int] | None:
    whole: Any = array
    while isinstance(whole.base, np.ndarray):
        whole = whole.base
    is_mapped = isinstance(whole, np.memmap) and isinstance(whole.base, mmap.mmap)
    if not (is_mapped and whole.filename and array.flags.c_contiguous):
        return None
    return Path(whole.filename), whole.offset + array.ctypes.data - whole.ctypes.data


def _mapped(path: Path, offset: int, dtype: np.dtype[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    return np.asarray(np.memmap(path, dtype, "r", offset, shape))


@lru_cache(2)
def _tokenizer(pickled: bytes) -> Tokenizer:
    """A worker keeps it from task to task, since its engine is slow to load."""
    tokenizer: Tokenizer = pickle.loads(pickled)
    return tokenizer
