"""The `batches` format: every input and target row, written out as int64."""

from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.exports.meta import Meta
from llmexplorer.core.exports.pt_file import StreamedTensor
from llmexplorer.core.exports.rows import Rows, StoredRows
from llmexplorer.core.sampling.batches import gather


def row_size(max_length: int) -> int:
    return 8 * (2 * max_length + 1)


def tensors(rows: Rows) -> dict[str, StreamedTensor]:
    length = rows.max_length

    def shifted_by(shift: int) -> StreamedTensor:
        spans = (gather(rows.tokens, at + shift, length) for at in rows.start_blocks(length))
        return StreamedTensor("int64", (len(rows.span), length), spans)

    starts = StreamedTensor("int64", (len(rows.span),), rows.start_blocks())
    return {"inputs": shifted_by(0), "targets": shifted_by(1), "starts": starts}


class StoredBatches(StoredRows):
    def __init__(self, path: Path, content: dict[str, Any], meta: Meta) -> None:
        super().__init__(path, content, meta)
        self.inputs = self._array("inputs", ["int64"], (len(self), self.max_length))
        self.targets = self._array("targets", ["int64"], (len(self), self.max_length))

    @property
    def arrays(self) -> list[NDArray[Any]]:
        return [self.inputs, self.targets, self.starts]

    def pairs(self, rows: Indices) -> tuple[Indices, Indices]:
        return self.inputs[rows], self.targets[rows]
