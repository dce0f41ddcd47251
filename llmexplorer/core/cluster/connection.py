"""Reach a scheduler and check its workers, quickly and with errors that name the cause."""

import asyncio
import logging
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Client, Security
from distributed.comm.core import connect
from distributed.versions import VersionMismatchWarning

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cluster.fitness import (
    WAY_TO_SAME_VERSIONS,
    UnfitWorker,
    unfitness,
    versions,
)

ANSWER_SECONDS = 5
FIRST_WORKER_SECONDS = 10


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
