"""Lay parts end to end, as the tables of one corpus."""

from collections.abc import Generator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from llmexplorer.core.base.arrays import pieces_of
from llmexplorer.core.base.disk.checksums import joined_crc
from llmexplorer.core.base.disk.leases import Lease
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.building.parts import Part
from llmexplorer.core.building.scheduler import PartSoFar, Scheduler
from llmexplorer.core.corpus.corpus import Facts, Totals
from llmexplorer.core.corpus.fields import FieldWriter, field_at
from llmexplorer.core.corpus.tables import ANSWER, MARK, TEXT, TURN, Sizes, TableWriter, map_table
from llmexplorer.core.sources.report import Report
from llmexplorer.core.tokenizers.base import Tokenizer

_COPY_BYTES = 1 << 24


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
    joiner = _Joiner(TableWriter(lease), with_tokens)
    with Scheduler(parts, tokenizer, executor, jobs) as scheduler:
        for index, part in enumerate(parts):
            made = None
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
            "answers": (ANSWER, [tokens, tokens]),
            "masked": (ANSWER, [tokens, tokens]),
            "turns": (TURN, [tokens, tokens, tokens, 0]),
        }
        if not self._with_tokens:
            del shifts["tokens"]
        raw = partial(map_table, made.lease, made.sizes)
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
        # A split that is held out is not mixed with the others, so it needs no warning.
        before.report.merge(replace(part.report, splits=[]) if is_held_out else part.report)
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
