"""What formats share that hold windows as rows of `.pt` files: sides, ranges and shards."""

import json
import os
from abc import abstractmethod
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any

from llmexplorer.core.base.arrays import blocks, pieces_of
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.base.units import counted, format_size
from llmexplorer.core.base.work import Work
from llmexplorer.core.exports.formats.rows.rows_to_text import join_sides, text_of_side
from llmexplorer.core.exports.formats.rows.side_record import record_size, side_record, span_tensors
from llmexplorer.core.exports.formats.rows.stored_rows import StoredRows, StoredSide
from llmexplorer.core.exports.layout import boundaries, origin_table
from llmexplorer.core.exports.layout.format import (
    Contents,
    Export,
    PlannedFile,
    SideWriter,
    TokenFormat,
)
from llmexplorer.core.exports.layout.manifest import (
    TRAIN,
    Manifest,
    name_in_folder,
    validation_sibling,
)
from llmexplorer.core.exports.layout.meta import HAS_MASKED_TURNS, Meta, checked, mixed_up, sealed
from llmexplorer.core.exports.layout.pt_file import StreamedTensor, read_pt, write_pt
from llmexplorer.core.plan.checks import find_problems
from llmexplorer.core.sampling.batches import Batches
from llmexplorer.core.sampling.shuffle import order_batches
from llmexplorer.core.sampling.spec import STORED_SAMPLING
from llmexplorer.core.sampling.windows import Spans, Windows

PADDING = "padding_id"
MOST_SHARDS = 20_000
MOST_SORTED_ROWS = 8_000_000  # whose starts are sorted in memory, as a shard's may be
_MOST_SOURCES_IN_A_SHARD = 8  # more are listed once, in the manifest
# The zip, the pickle and a meta without sources take about the first, and at most the second.
_USUAL_CONTAINER_BYTES, _MOST_CONTAINER_BYTES = 2350, 2850


@dataclass(frozen=True)
class FileRows:
    """The rows that go into one file."""

    export: Export
    batches: Batches
    span: range

    @property
    def max_length(self) -> int:
        return self.export.plan.spec.max_length

    def span_blocks(self, values_each: int = 1) -> Iterator[Spans]:
        if self.export.plan.spec.method == "pack":  # a row may have a span for each cell
            values_each = self.max_length
        return map(self.batches.spans, blocks(self.span, values_each))

    @cached_property
    def span_count(self) -> int:
        if self.export.plan.spec.method != "pack":
            return len(self.span)
        return sum(len(spans.rows) for spans in self.span_blocks())

    def span_tensors(self) -> dict[str, StreamedTensor]:
        """Returns none for sliding windows, whose starts say it all."""
        if not self.export.plan.spec.by_document:
            return {}
        span_blocks = partial(self.span_blocks, self.max_length)
        return span_tensors(span_blocks, len(self.span), self.span_count)


class RowFormat(TokenFormat):
    ending = ".pt"
    has_windows = True

    @abstractmethod
    def data_size(self, export: Export, side: Windows, row_count: int) -> int:
        """Returns the bytes of the tensors of a file with this many rows, at most."""

    @abstractmethod
    def tensors(self, rows: FileRows) -> dict[str, StreamedTensor]: ...

    @abstractmethod
    def stored(self, path: Path, content: dict[str, Any], meta: Meta) -> StoredRows: ...

    def own_meta(self, export: Export) -> Meta:
        padding = export.corpus.tokenizer.end_of_text or 0
        meta = {HAS_MASKED_TURNS: bool(len(export.corpus.tables.masked))}
        return {**meta, PADDING: padding} if export.plan.spec.by_document else meta

    def holds_whole_sides(self, export: Export) -> bool:
        """Tells whether a file has all of its side's tokens, so that none need go into its meta."""
        return False

    def stores_positions(self, export: Export) -> bool:
        return bool(self.scattered_rows(export)) and export.plan.stream.is_rearranged

    def scattered_rows(self, export: Export) -> int:
        return sum(len(side.rows_of(export.batches(name))) for name, side in export.sides.items())

    def total_data_size(self, export: Export) -> int:
        return sum(
            self.data_size(export, side, len(side.rows_of(export.batches(split))))
            for split, side in export.sides.items()
        )

    def lay_out(self, export: Export) -> list[PlannedFile]:
        if export.settings.shard_size:
            return [shard for split in export.sides for shard in self._shards(export, split)]
        out = Path(os.path.realpath(export.settings.out))
        names = [out.name, validation_sibling(out).name if out.name else ""]
        overhead = _USUAL_CONTAINER_BYTES + export.corpus.facts.bytes_of_source_list
        overhead += _bytes_for_spans(export)
        return [
            self._planned(
                export, name, split, export.batches(split), overhead + record_size(export, split)
            )
            for name, split in zip(names, export.sides, strict=False)
        ]

    def _planned(
        self, export: Export, name: str, split: str, batches: range, overhead: int
    ) -> PlannedFile:
        side = export.sides[split]
        size = self.data_size(export, side, len(side.rows_of(batches)))
        return PlannedFile(name, split, batches, size + overhead)

    def _shards(self, export: Export, split: str) -> Iterator[PlannedFile]:
        side, batches = export.sides[split], export.batches(split)
        source_bytes = len(json.dumps(_sources_in_shards(export))) + _recipe_bytes(export)
        source_bytes += _bytes_for_spans(export)
        fixed = self.data_size(export, side, 0) + _MOST_CONTAINER_BYTES + 2 * source_bytes
        row_size = self.data_size(export, side, 1) - self.data_size(export, side, 0)
        rows_each = min(((export.settings.shard_size or 0) - fixed) // row_size, MOST_SORTED_ROWS)
        batches_each = max(1, rows_each // side.spec.batch_size)
        if len(batches) > batches_each * MOST_SHARDS:
            enough = fixed + -(-len(batches) // MOST_SHARDS) * side.spec.batch_size * row_size
            raise ExplorerError(
                f"That would be over {MOST_SHARDS:,} shards, which is the limit. Raise the shard "
                f"size to more than {format_size(enough)}."
            )
        for number, some in enumerate(pieces_of(batches, batches_each)):
            name = name_in_folder(split, self.ending, number)
            yield self._planned(export, name, split, some, _USUAL_CONTAINER_BYTES + source_bytes)

    def problems(self, export: Export) -> list[Problem]:
        problems, side = find_problems(export.plan, export.corpus), export.plan.training
        if side.batch_count and not export.batches(TRAIN):
            message = (
                f"The range holds no batch: there are {counted(side.batch_count, 'batch')}, "
                f"numbered from 0. Choose a range within 0:{side.batch_count}."
            )
            problems.insert(0, Problem(Kind.BAD_INPUT, message, blocks_export=True))
        smallest = self.data_size(export, side, side.spec.batch_size) + _USUAL_CONTAINER_BYTES
        if export.settings.shard_size and smallest > export.settings.shard_size:
            message = "One batch does not fit the shard size, so the shards are larger than asked."
            problems.append(Problem(Kind.LARGE_SHARDS, message, facts={"bytes": smallest}))
        return problems

    def prepare(self, export: Export, split: str, meta: Meta) -> Work[SideWriter]:
        side = export.sides[split]
        batches = yield from order_batches(side)
        description = side_record(export, split, batches, self.holds_whole_sides(export))
        meta = {**meta, **STORED_SAMPLING.write(side.spec), "split": split, **description}
        if self.holds_whole_sides(export) or description["unused_ids"] is not None:
            origins = yield from origin_table.of_documents(export, side)
        else:
            rows = side.rows_of(export.batches(split))
            origins = yield from origin_table.of_rows(export, batches, rows)
        beside = {} if export.settings.is_folder else origin_table.as_tensors(origins, meta)
        write = partial(self._write, export, batches, meta, beside)
        return SideWriter(description, write, origins)

    def _write(
        self,
        export: Export,
        batches: Batches,
        meta: Meta,
        beside: dict[str, StreamedTensor],
        file: IO[bytes],
        planned: PlannedFile,
    ) -> Generator[int, None, None]:
        rows = FileRows(export, batches, batches.windows.rows_of(planned.span))
        meta = {**meta, "first_batch": planned.span.start, "rows": len(rows.span)}
        if export.settings.shard_size:  # the manifest has these once
            meta |= {"unused_ids": None, "sources": _sources_in_shards(export), "is_shard": True}
            meta = {key: each for key, each in meta.items() if key not in boundaries.LISTS}
        return write_pt(file, self.tensors(rows), planned.split, partial(sealed, meta), beside)

    def _read_shard(self, path: Path, listed: Manifest) -> StoredRows:
        content = read_pt(path)
        meta = checked(content.get("meta") if isinstance(content, dict) else None, path)
        if meta["export_id"] != listed.meta["export_id"]:
            raise ExplorerError(mixed_up(listed.path, path))
        return self.stored(path, content, meta)

    def read_side(self, listed: Manifest, split: str) -> StoredSide:
        files = [self._read_shard(path, listed) for path in listed.paths(split)]
        next_batch = files[0].meta["first_batch"]
        for file in files:
            if (file.meta.get("split"), file.meta["first_batch"]) != (split, next_batch):
                raise ExplorerError(f"{file.path} is not the shard that was written by that name.")
            next_batch += -(-len(file) // file.meta["batch_size"])
        return StoredSide(files, {**files[0].meta, "sources": listed.meta["sources"]})

    def first_fault(self, path: Path, listed: Manifest) -> Work[str | None]:
        return self._read_shard(path, listed).first_fault()

    def read_folder(self, listed: Manifest) -> Contents:
        sides = [
            text_of_side(listed.path.parent, self.read_side(listed, split), description)
            for split, description in listed.meta["splits"].items()
        ]
        return join_sides(listed.meta, sides)

    def loading_code(self, export: Export, files: list[Path]) -> str:
        path = repr(str(export.settings.out.absolute()))
        code = "from llmexplorer import load_batches\n\n"
        if export.plan.validation:
            home = "val_*.pt" if export.settings.is_folder else ascii(files[1].name)
            code += f'validation = load_batches({path}, "validation")  # in {home}\n'
        loop = f"for inputs, targets in load_batches({path}):\n"
        if export.plan.spec.method == "pack":
            code += "# A row holds several documents. The positions start at 0 in each.\n"
            loop = f"for inputs, targets, positions in load_batches({path}, with_positions=True):\n"
        return f"{code}{loop}    print(inputs.shape, targets.shape)\n"


def _recipe_bytes(export: Export) -> int:
    """Returns about what a recipe adds to each shard: its record, and a tensor's container."""
    outcome = export.plan.outcome
    if outcome is None or outcome.recipe.is_empty:
        return 0
    file_count = len(outcome.recipe.decontaminate) + len(outcome.recipe.validation_from)
    return 200 + len(repr(outcome.recipe)) + 135 * file_count


def _bytes_for_spans(export: Export) -> int:
    """Returns about what the containers of the tensors for spans and masks take."""
    spec = export.plan.spec
    span_bytes = 1100 if spec.by_document else 0
    mask_bytes = 300 if export.has_masks else 0
    bos_bytes = 300 if spec.bos else 0
    return span_bytes + mask_bytes + bos_bytes


def _sources_in_shards(export: Export) -> list[dict[str, Any]]:
    sources = export.corpus.facts.sources
    return list(sources) if len(sources) <= _MOST_SOURCES_IN_A_SHARD else []
