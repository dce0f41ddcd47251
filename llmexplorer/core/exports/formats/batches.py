"""`batches`: every input and target row, written out as int64."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Indices, blocks
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.units import format_size
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.exports.format import Export
from llmexplorer.core.exports.formats.tokens import TOKENS
from llmexplorer.core.exports.id_range import first_outside, out_of_range
from llmexplorer.core.exports.meta import Meta
from llmexplorer.core.exports.pt_file import StreamedTensor
from llmexplorer.core.exports.row_format import RowFormat, Rows
from llmexplorer.core.exports.stored_rows import POSITIONS, StoredRows
from llmexplorer.core.sampling.batches import IGNORED, row_bytes
from llmexplorer.core.sampling.windows import Windows

_LARGE_BYTES = 2_000_000_000


class StoredBatches(StoredRows):
    def __init__(self, path: Path, content: dict[str, Any], meta: Meta) -> None:
        super().__init__(path, content, meta)
        self.inputs = self._array("inputs", ["int64"], (len(self), self.max_length))
        self.targets = self._array("targets", ["int64"], (len(self), self.max_length))

    @property
    def arrays(self) -> list[NDArray[Any]]:
        return [self.inputs, self.targets, self.starts, *self._stored_positions]

    def pairs(self, rows: Indices) -> tuple[Indices, Indices]:
        return self.inputs[rows], self.targets[rows]

    def _first_fault_in_ids(self) -> Work[str | None]:
        vocab_size = self.meta["vocab_size"]
        for rows in blocks(range(len(self)), self.max_length):
            some = slice(rows.start, rows.stop)
            inputs, targets = self.inputs[some], self.targets[some]
            for name, ids in [("inputs", inputs), ("targets", targets)]:
                if (at := first_outside(ids, vocab_size)) is not None:
                    row, column = divmod(at, self.max_length)
                    where = f"{name} row {rows[row]}, column {column}"
                    return out_of_range(self.path, where, ids[row, column], vocab_size)
            if not np.array_equal(inputs[:, 1:], targets[:, :-1]):
                row, column = np.argwhere(inputs[:, 1:] != targets[:, :-1])[0]
                return (
                    f"{self.path}: in row {rows[row]}, the target is not the input shifted by one: "
                    f"column {column} has {targets[row, column]}, not {inputs[row, column + 1]}."
                )
            yield Progress("Checking the rows", rows.stop, len(self))
        return None


class BatchesFormat(RowFormat):
    name = "batches"
    summary = "every input and target, written out"

    def data_size(self, export: Export, side: Windows, row_count: int) -> int:
        return row_count * row_bytes(side.spec.max_length) + 8 * row_count * self.stores_positions(
            export
        )

    def tensors(self, rows: Rows) -> dict[str, StreamedTensor]:
        length, tokens = rows.max_length, rows.export.tokens

        def filled(shift: int, padding: int) -> StreamedTensor:
            cells = (tokens.rows(each, length, padding, shift) for each in rows.span_blocks(length))
            return StreamedTensor("int64", (len(rows.span), length), cells)

        def positions() -> Iterator[Indices]:
            return (spans.first_starts for spans in rows.span_blocks())

        starts = map(tokens.stream.token_indices, positions())
        tensors = {
            "inputs": filled(0, rows.export.corpus.tokenizer.end_of_text or 0),
            "targets": filled(1, IGNORED),
            "starts": StreamedTensor("int64", (len(rows.span),), starts),
        }
        if self.stores_positions(rows.export):
            tensors[POSITIONS] = StreamedTensor("int64", (len(rows.span),), positions())
        return tensors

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
        if export.settings.is_folder:
            return super().loading_code(export, files)
        loads = [
            f"{name} = torch.load({str(path.absolute())!r}, mmap=True)\n"
            for name, path in zip(("data", "validation"), files, strict=False)
        ]
        return (
            f"import torch\n\n{''.join(loads)}"
            'size = data["meta"]["batch_size"]\n'
            'for inputs, targets in zip(data["inputs"].split(size), data["targets"].split(size)):\n'
            "    print(inputs.shape, targets.shape)\n"
        )


BATCHES = BatchesFormat()
