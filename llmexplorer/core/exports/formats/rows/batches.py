"""`batches`: every input and target row, written out as int64."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Flags, Indices, blocks
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.units import format_size
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.exports.formats.flat.bare_ids import first_outside, out_of_range
from llmexplorer.core.exports.formats.rows.row_format import PADDING, FileRows, RowFormat
from llmexplorer.core.exports.formats.rows.side_record import most_spans, span_bytes
from llmexplorer.core.exports.formats.rows.stored_rows import POSITIONS, StoredRows
from llmexplorer.core.exports.formats.rows.tokens import TOKENS
from llmexplorer.core.exports.layout import boundaries
from llmexplorer.core.exports.layout.boundaries import flags_within
from llmexplorer.core.exports.layout.format import Export
from llmexplorer.core.exports.layout.meta import Meta
from llmexplorer.core.exports.layout.pt_file import StreamedTensor
from llmexplorer.core.plan.rows import edges_in_loss
from llmexplorer.core.sampling.batches import IGNORED, position_ids, row_bytes
from llmexplorer.core.sampling.streams.runs import counting
from llmexplorer.core.sampling.windows import Spans, Windows

_LARGE_BYTES = 2_000_000_000
_POSITION_IDS = "position_ids"
_LAST_IDS = "last_ids"  # the token after each span, which a mask may hide among the targets


def _has_ignored_targets(export: Export) -> bool:
    return export.plan.spec.by_document or export.has_masks


def _used_cells(spans: Spans, max_length: int) -> Flags:
    used: Flags = np.arange(max_length) < np.bincount(spans.rows, spans.lengths)[:, None]
    return used


class StoredBatches(StoredRows):
    def __init__(self, path: Path, content: dict[str, Any], meta: Meta) -> None:
        super().__init__(path, content, meta)
        self.inputs = self._array("inputs", ["int64"], (len(self), self.max_length))
        self.targets = self._array("targets", ["int64"], (len(self), self.max_length))
        self._added: dict[str, Indices] = {}
        if self.spec.by_document:
            self._added[_POSITION_IDS] = self._array(_POSITION_IDS, ["int64"], self.inputs.shape)
        if self.spec.by_document or self.has_masks:
            self._added[_LAST_IDS] = self._array(_LAST_IDS, ["int64"], (self.span_count,))

    @property
    def arrays(self) -> list[NDArray[Any]]:
        added = [*self._added.values(), *(self._span_table or ())]
        return [self.inputs, self.targets, self.starts, *self._stored_positions, *added]

    @property
    def _last_ids(self) -> Indices:
        return self._added.get(_LAST_IDS, self.targets[:, -1])

    def span_ids(self, numbers: Indices) -> Indices:
        cells, lengths = numbers * self.max_length, np.full(len(numbers), self.max_length)
        if self._span_table:
            lines, first_spans = self._span_table
            rows = first_spans.searchsorted(numbers, "right") - 1
            lengths, firsts = lines[numbers, 1], first_spans[rows]
            columns = self._cells_before[numbers] - self._cells_before[firsts]
            cells = rows * self.max_length + columns
        inputs = self.inputs.reshape(-1)[counting(cells, lengths)]
        return np.insert(inputs, np.cumsum(lengths), self._last_ids[numbers])

    @cached_property
    def _cells_before(self) -> Indices:
        assert self._span_table
        lengths = self._span_table.lines[:, 1]
        return np.cumsum(lengths) - lengths

    def pairs(self, rows: Indices) -> tuple[Indices, Indices]:
        return self.inputs[rows], self.targets[rows]

    @classmethod
    def scattered_pairs(cls, places: Sequence[tuple[Self, int]]) -> tuple[Indices, Indices]:
        inputs = np.concatenate([file.inputs[row] for file, row in places])
        targets = np.concatenate([file.targets[row] for file, row in places])
        return inputs.reshape(len(places), -1), targets.reshape(len(places), -1)

    def _first_fault_in_ids(self) -> Work[str | None]:
        in_loss = self._listed_edges_in_loss()
        for rows in blocks(range(len(self)), self.max_length):
            if fault := self._id_out_of_range(rows) or self._cell_out_of_place(rows, in_loss):
                return fault
            yield Progress("Checking the rows", rows.stop, len(self))
        return None

    def _listed_edges_in_loss(self) -> Indices | None:
        """Returns None for a file that does not list what is masked, as a shard does not."""
        answers, masked = (boundaries.unpacked(self.meta, key) for key in boundaries.MARKS)
        if answers is None and masked is None:
            return None
        answers, masked = (np.empty(0, np.int64) if e is None else e for e in (answers, masked))
        return edges_in_loss(self.spec.loss, answers, masked, self.meta["token_count"])

    def _id_out_of_range(self, rows: range) -> str | None:
        vocab_size, targets = self.meta["vocab_size"], self.targets[rows.start : rows.stop]
        if _LAST_IDS in self._added:
            targets = np.where(targets == IGNORED, 0, targets)
        for name, ids in [("inputs", self.inputs[rows.start : rows.stop]), ("targets", targets)]:
            if (at := first_outside(ids, vocab_size)) is not None:
                row, column = divmod(at, self.max_length)
                where = f"{name} row {rows[row]}, column {column}"
                return out_of_range(self.path, where, ids[row, column], vocab_size)
        return None

    def _cell_out_of_place(self, rows: range, in_loss: Indices | None) -> str | None:
        some, indices = slice(rows.start, rows.stop), np.arange(rows.start, rows.stop)
        inputs, targets, spans = self.inputs[some], self.targets[some], self.spans(indices)
        is_used = _used_cells(spans, self.max_length)
        following = np.roll(inputs[is_used], -1)
        following[np.cumsum(spans.lengths) - 1] = self._last_ids[self._span_numbers(indices)]
        if self.has_masks and in_loss is None:
            following[targets[is_used] == IGNORED] = IGNORED
        elif self.has_masks and in_loss is not None:
            starts = spans.starts + 1 - self.meta["first_token"]
            following[~flags_within(in_loss, starts, spans.lengths)] = IGNORED
        shifted = np.full_like(targets, IGNORED)
        shifted[is_used] = following
        checks = [("the target is not the input shifted by one", targets, shifted)]
        if self.spec.by_document:
            counted = position_ids(spans, self.max_length)
            padded = np.where(is_used, inputs, self.meta.get(PADDING, 0))
            checks[:0] = [
                ("position_ids do not follow the spans", self._added[_POSITION_IDS][some], counted),
                ("the padding has changed", inputs, padded),
            ]
        for fault, found, expected in checks:
            if not np.array_equal(found, expected):
                row, column = np.argwhere(found != expected)[0]
                if IGNORED in (found[row, column], expected[row, column]):
                    fault = "the mask has changed"
                return (
                    f"{self.path}: in row {rows[row]}, {fault}: "
                    f"column {column} has {found[row, column]}, not {expected[row, column]}."
                )
        return None


class BatchesFormat(RowFormat):
    name = "batches"
    summary = "every input and target, written out"

    def data_size(self, export: Export, side: Windows, row_count: int) -> int:
        bytes_per_row = row_bytes(side.spec.max_length)
        if self.stores_positions(export):
            bytes_per_row += 8
        if side.spec.by_document:  # for the position IDs
            bytes_per_row += 8 * side.spec.max_length
        last_id_bytes = 8 * most_spans(side, row_count) if _has_ignored_targets(export) else 0
        return row_count * bytes_per_row + last_id_bytes + span_bytes(side, row_count)

    def tensors(self, rows: FileRows) -> dict[str, StreamedTensor]:
        length, tokens = rows.max_length, rows.export.tokens
        spec, padding = rows.export.plan.spec, rows.export.corpus.tokenizer.end_of_text or 0

        def filled(fill: Callable[[Spans], Indices]) -> StreamedTensor:
            cells = map(fill, rows.span_blocks(length))
            return StreamedTensor("int64", (len(rows.span), length), cells)

        def targets(spans: Spans) -> Indices:
            cells = tokens.rows(spans, length, IGNORED, shift=1)
            if rows.export.has_masks:
                counts = _used_cells(spans, length)
                in_loss = rows.export.loss_edges
                counts[counts.copy()] = flags_within(in_loss, spans.starts + 1, spans.lengths)
                cells = np.where(counts, cells, IGNORED)
            return cells

        def positions() -> Iterator[Indices]:
            return (spans.first_starts for spans in rows.span_blocks())

        starts = map(tokens.stream.token_indices, positions())
        tensors = {
            "inputs": filled(lambda spans: tokens.rows(spans, length, padding)),
            "targets": filled(targets),
            "starts": StreamedTensor("int64", (len(rows.span),), starts),
        }
        if self.stores_positions(rows.export):
            tensors[POSITIONS] = StreamedTensor("int64", (len(rows.span),), positions())
        if spec.by_document:
            tensors[_POSITION_IDS] = filled(lambda spans: position_ids(spans, length))
        if _has_ignored_targets(rows.export):
            ends = (spans.starts + spans.lengths for spans in rows.span_blocks(length))
            last_ids = map(tokens.stream.take, ends)
            tensors[_LAST_IDS] = StreamedTensor("int64", (rows.span_count,), last_ids)
        return tensors | rows.span_tensors()

    def stored(self, path: Path, content: dict[str, Any], meta: Meta) -> StoredRows:
        return StoredBatches(path, content, meta)

    def problems(self, export: Export) -> list[Problem]:
        problems = super().problems(export)
        as_tokens = replace(export, settings=replace(export.settings, format=TOKENS))
        dense, compact = self.total_data_size(export), TOKENS.total_data_size(as_tokens)
        if dense > max(_LARGE_BYTES, compact):
            sizes = f"{format_size(compact)}, not {format_size(dense)}"
            message = f"The {TOKENS.name} format gives the same batches from {sizes}."
            fix = Fix(f"Use {TOKENS.name}", {"format": TOKENS.name})
            problems.append(Problem(Kind.LARGE_EXPORT, message, fix, {"bytes": dense}))
        return problems

    def loading_code(self, export: Export, files: list[Path]) -> str:
        if export.settings.is_folder or export.plan.spec.trim:  # only load_batches trims
            return super().loading_code(export, files)
        loads = [
            f"{name} = torch.load({str(path.absolute())!r}, mmap=True)\n"
            for name, path in zip(("data", "validation"), files, strict=False)
        ]
        if export.plan.spec.method == "pack":
            loads.append('positions = data["position_ids"]  # from 0 in each document of a row\n')
        return (
            f"import torch\n\n{''.join(loads)}"
            'size = data["meta"]["batch_size"]\n'
            'for inputs, targets in zip(data["inputs"].split(size), data["targets"].split(size)):\n'
            "    print(inputs.shape, targets.shape)\n"
        )


BATCHES = BatchesFormat()
