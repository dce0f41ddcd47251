"""Have an executor make the parts that the cache lacks, and follow each as it grows.

Workers and caller speak only through the parts' folders, so any executor will do whose workers
see the same files and cache.
"""

import json
import os
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple, Self

from llmexplorer.core.base.disk.files import replacing
from llmexplorer.core.base.disk.leases import Lease
from llmexplorer.core.base.work import Progress, finish
from llmexplorer.core.building.parts import Part, tokenize_part
from llmexplorer.core.cache import entries as cache
from llmexplorer.core.corpus.corpus import Facts
from llmexplorer.core.corpus.tables import Sizes
from llmexplorer.core.tokenizers.base import Tokenizer

_PROGRESS, _STOP = "progress.json", "stop"
_POLL_SECONDS = 0.05
_MOST_USUAL_JOBS = 4  # they share one engine, which itself uses every core


def usual_jobs() -> int:
    return min(os.cpu_count() or 1, _MOST_USUAL_JOBS)


class PartSoFar(NamedTuple):
    """A part as far as it has come."""

    lease: Lease
    sizes: Sizes
    facts: Facts
    is_finished: bool


class _Stopped(Exception):
    pass


def make_part(part: Part, tokenizer: Tokenizer, lease: Lease, bytes_in_all: int, jobs: int) -> None:
    """Runs on a worker. It commits the part itself, so that it outlives a kill of the caller."""

    def publish(progress: Progress) -> None:
        if (lease.folder / _STOP).exists():
            raise _Stopped
        sizes, facts = progress.partial
        so_far = {"read": progress.done, "sizes": sizes, "facts": asdict(facts)}
        # Windows refuses the replacement while the caller reads the last one.
        with suppress(PermissionError), replacing(lease.folder / _PROGRESS) as draft:
            draft.write_text(json.dumps(so_far))

    sizes, facts = finish(tokenize_part(part, tokenizer, lease, bytes_in_all, jobs), publish)
    cache.commit(lease, sizes, facts)


class Scheduler:
    def __init__(
        self, parts: list[Part], tokenizer: Tokenizer, executor: Executor, jobs: int
    ) -> None:
        self._parts, self._tokenizer, self._executor, self._jobs = parts, tokenizer, executor, jobs
        self._keys = [part.key(tokenizer) for part in parts]
        self._entries = cache.entries_by_key()
        missing = [index for index, key in enumerate(self._keys) if key not in self._entries]
        self._waiting = dict.fromkeys(missing)
        self._running: dict[int, tuple[Lease, Future[None]]] = {}
        self._errors: dict[int, BaseException] = {}
        self.bytes_to_read = sum(parts[index].size for index in missing)
        self._bytes_finished = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        """Stops what is running. A part that finishes meanwhile stays in the cache."""
        for lease, future in self._running.values():
            if not future.cancel():
                with suppress(OSError):
                    (lease.folder / _STOP).touch()
        wait([future for _, future in self._running.values() if not future.cancelled()])
        for lease, future in self._running.values():
            if future.cancelled() or future.exception():
                lease.remove()

    @property
    def bytes_read(self) -> int:
        under_way = (_progress_in(lease.folder) for lease, _ in self._running.values())
        return self._bytes_finished + sum(each["read"] for each in under_way if each)

    def part_so_far(self, index: int) -> PartSoFar | None:
        """Returns a part if it is finished, else waits a moment and returns as much as there is.

        Errors are raised only here, so the first in the corpus's order is the one reported.
        """
        self._take_finished()
        self._start_more()
        if index in self._running:
            wait([future for _, future in self._running.values()], _POLL_SECONDS, FIRST_COMPLETED)
            self._take_finished()
        if index in self._errors:
            raise self._errors[index]
        if index in self._running:
            lease = self._running[index][0]
            so_far = _progress_in(lease.folder)
            if so_far is None:
                return None
            return PartSoFar(lease, so_far["sizes"], Facts.from_plain(so_far["facts"]), False)
        if index not in self._waiting:
            if found := cache.find_among(self._entries.pop(self._keys[index], [])):
                self._entries[self._keys[index]] = [found.lease.folder]
                return PartSoFar(*found, is_finished=True)
            self._waiting = {index: None} | self._waiting  # damaged, or evicted since
            self.bytes_to_read += self._parts[index].size
        return None

    def _take_finished(self) -> None:
        for index, (lease, future) in list(self._running.items()):
            if future.done():
                del self._running[index]
                self._bytes_finished += self._parts[index].size
                if error := future.exception():
                    self._errors[index] = error
                    lease.remove()
                else:
                    self._entries[self._keys[index]] = [lease.folder]

    def _start_more(self) -> None:
        while self._waiting and len(self._running) < 2 * self._jobs:
            index = next(iter(self._waiting))
            if self._errors and index > min(self._errors):
                return
            del self._waiting[index]
            lease = cache.begin(self._keys[index])
            task = self._parts[index], self._tokenizer, lease, self.bytes_to_read, self._jobs
            self._running[index] = lease, self._executor.submit(make_part, *task)


def _progress_in(folder: Path) -> dict[str, Any] | None:
    try:
        return dict(json.loads((folder / _PROGRESS).read_bytes()))
    except OSError:
        return None
