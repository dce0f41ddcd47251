"""Have an executor make the parts that the cache lacks, and lay them end to end as they grow.

Workers and caller speak only through the parts' folders, so any executor will do whose workers
see the same files and cache.
"""

import json
import os
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from llmexplorer.core.base.arrays import pieces_of
from llmexplorer.core.base.disk.checksums import joined_crc
from llmexplorer.core.base.disk.files import replacing
from llmexplorer.core.base.disk.leases import Lease
from llmexplorer.core.base.work import Progress, Work, finish
from llmexplorer.core.building.parts import Part, tokenize_part
from llmexplorer.core.cache import entries as cache
from llmexplorer.core.cache import lending
from llmexplorer.core.corpus.corpus import Facts, Totals
from llmexplorer.core.corpus.fields import FieldWriter, field_at
from llmexplorer.core.corpus.tables import (
    ANSWER,
    MARK,
    PAGE,
    TEXT,
    TURN,
    Bytes,
    Sizes,
    TableWriter,
    map_table,
)
from llmexplorer.core.sources.report import Report
from llmexplorer.core.tokenizers.base import Tokenizer

_PROGRESS, _STOP = "progress.json", "stop"
_POLL_SECONDS = 0.05
_MOST_USUAL_JOBS = 4  # they share one engine, which itself uses every core
_COPY_BYTES = 1 << 24


def usual_jobs() -> int:
    return min(os.cpu_count() or 1, _MOST_USUAL_JOBS)


class PartSoFar(NamedTuple):
    """A part as far as it has come."""

    lease: Lease
    sizes: Sizes
    facts: Facts
    is_finished: bool
    borrowed: lending.Borrowed | None = None  # its tokens, if a joined corpus holds them

    def table(self, name: str) -> Bytes:
        if name == "tokens" and self.borrowed:
            return self.borrowed.tokens
        return map_table(self.lease, self.sizes, name)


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
    lending.mark_as_part(lease)
    cache.commit(lease, sizes, facts)


class Scheduler:
    def __init__(
        self,
        parts: list[Part],
        tokenizer: Tokenizer,
        executor: Executor,
        jobs: int,
        may_borrow: bool,
    ) -> None:
        self._parts, self._tokenizer, self._executor, self._jobs = parts, tokenizer, executor, jobs
        self._keys = [part.key(tokenizer) for part in parts]
        self._entries = cache.entries_by_key()
        self._lenders = lending.Lenders(dict(self._entries) if may_borrow else {})
        missing = [
            index
            for index, key in enumerate(self._keys)
            if key not in self._entries and not self._lenders.may_have(key)
        ]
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

    def key_of(self, index: int) -> str:
        return self._keys[index]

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
            if borrowed := self._lenders.borrow(self._keys[index]):
                lease, sizes, facts = borrowed.tables
                sizes = sizes | {"tokens": len(borrowed.tokens)}
                return PartSoFar(lease, sizes, facts, True, borrowed)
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


def join_on_threads(
    parts: list[Part], tokenizer: Tokenizer, jobs: int, lease: Lease, with_tokens: bool = True
) -> Work[tuple[Sizes, Facts]]:
    """Threads share one engine and its memory. It frees the interpreter, as decompressors do."""
    with ThreadPoolExecutor(jobs) as executor:
        return (yield from join_parts(parts, tokenizer, executor, jobs, lease, with_tokens))


def join_parts(
    parts: list[Part],
    tokenizer: Tokenizer,
    executor: Executor,
    jobs: int,
    lease: Lease,
    with_tokens: bool = True,
) -> Work[tuple[Sizes, Facts]]:
    """Fills the leased folder. Each report carries the sizes and facts so far.

    Without `with_tokens`, the caller must copy the tokens from the facts' `part_folders`.
    """
    writer = TableWriter(lease)
    joiner = _Joiner(writer, with_tokens)
    places: lending.Places = {}
    with Scheduler(parts, tokenizer, executor, jobs, may_borrow=with_tokens) as scheduler:
        for index, part in enumerate(parts):
            made, start = None, writer.size_of("tokens")
            while not (made and made.is_finished):
                made = scheduler.part_so_far(index)
                progress = Progress("Tokenizing", scheduler.bytes_read, scheduler.bytes_to_read)
                if made:
                    for _ in joiner.catch_up(made, part.files[0].name):
                        yield progress
                    progress = replace(progress, partial=joiner.so_far(made))
                    if made.is_finished:
                        joiner.finish_part(made, part.is_held_out)
                yield progress
            places[scheduler.key_of(index)] = start, writer.size_of("tokens") - start
    if with_tokens:
        lending.offer(lease, places)
    return joiner.result()


class _Joiner:
    def __init__(self, writer: TableWriter, with_tokens: bool) -> None:
        self._writer, self._with_tokens = writer, with_tokens
        self._facts = Facts()  # of the finished parts
        self._sources: list[dict[str, Any]] = []
        self._limits = Report()
        self._fields = FieldWriter(writer, self._limits)
        self._begin_part()

    def _begin_part(self) -> None:
        self._copied: Sizes = {}  # of the current part's tables; for a field, its rows
        self._names_before = self._writer.size_of("names")
        self._texts_before = self._writer.size_of("texts") // TEXT.itemsize

    def catch_up(self, made: PartSoFar, source: str) -> Generator[None, None, None]:
        """Copies what the current part has gained, moved behind the parts before it."""
        tokens, text_bytes, newlines = self._facts.totals
        names = self._names_before
        shifts: dict[str, tuple[np.dtype[Any], list[int]]] = {
            "tokens": (np.dtype("u1"), []),
            "names": (np.dtype("u1"), []),
            "marks": (MARK, [tokens, text_bytes, newlines]),
            "document_ends": (np.dtype("<i8"), [tokens]),
            "texts": (TEXT, [tokens, names, names, 0, 0]),
            "pages": (PAGE, [names, 0]),
            "answers": (ANSWER, [tokens, tokens]),
            "masked": (ANSWER, [tokens, tokens]),
            "turns": (TURN, [tokens, tokens, tokens, 0]),
        }
        if not self._with_tokens:
            del shifts["tokens"]
        raw = made.table
        for name, (row, shift) in shifts.items():
            fresh = range(self._copied.get(name, 0), made.sizes.get(name, 0))
            for block in pieces_of(fresh, _COPY_BYTES // row.itemsize * row.itemsize):
                data: Any = raw(name)[block.start : block.stop]
                if shift:
                    data = data.view("<i8").reshape(-1, len(shift)) + np.array(shift, "<i8")
                self._writer.append(name, data)
                self._writer.flush()
                if block.stop < fresh.stop:
                    yield
            self._copied[name] = fresh.stop
        for position, name in enumerate(made.facts.field_names):
            column, key = field_at(raw, position), f"field {name}"
            for rows in pieces_of(range(self._copied.get(key, 0), len(column.cells)), 1 << 16):
                cells = column.cells[rows.start : rows.stop].copy()
                start = column.cells["text_end"][rows.start - 1] if rows.start else 0
                text = column.text[start : cells["text_end"][-1]]
                cells["text_end"] -= start
                self._fields.add_cells(name, self._texts_before + rows.start, cells, text, source)
                self._writer.flush()
            self._copied[key] = len(column.cells)

    def so_far(self, made: PartSoFar) -> tuple[Sizes, Facts]:
        text_bytes = self._facts.text_bytes + made.facts.text_bytes
        return self._writer.flush(), Facts(text_bytes, field_names=list(self._fields.names))

    def finish_part(self, made: PartSoFar, is_held_out: bool) -> None:
        before, part = self._facts, made.facts
        self._sources += part.sources
        before.part_folders.append(str(made.lease.folder))
        before.report.merge(part.report)
        if is_held_out and before.held_out_token is None:
            before = replace(before, held_out_token=before.totals.tokens)
        # From the part's own checksum, so that damage to a cached part shows in the corpus.
        crc = joined_crc(before.tokens_crc, part.tokens_crc, made.sizes.get("tokens", 0))
        self._facts = replace(
            before,
            text_bytes=before.text_bytes + part.text_bytes,
            tokens_crc=crc,
            totals=Totals(*np.add(before.totals, part.totals).tolist()),
            is_templated=before.is_templated or part.is_templated,
            has_inner_markers=before.has_inner_markers or part.has_inner_markers,
        )
        self._begin_part()

    def result(self) -> tuple[Sizes, Facts]:
        self._facts.report.merge(self._limits)
        facts = replace(self._facts, field_names=self._fields.names, sources=self._sources)
        return self._writer.flush(), facts
