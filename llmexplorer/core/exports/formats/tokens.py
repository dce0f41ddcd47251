"""`tokens`: the stream of tokens once, and where in it each row starts.

A shard or a range of batches holds only the stretches that its rows need, joined, and a third
tensor says where in the corpus each row stood.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Ids, Indices, blocks
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import Work
from llmexplorer.core.exports.file_names import TRAIN
from llmexplorer.core.exports.format import Export
from llmexplorer.core.exports.id_range import first_id_fault
from llmexplorer.core.exports.meta import Meta, spec_of
from llmexplorer.core.exports.pt_file import StreamedTensor
from llmexplorer.core.exports.row_format import MOST_SORTED_ROWS, RowFormat, Rows
from llmexplorer.core.exports.stored_rows import POSITIONS, StoredRows, flat_blocks
from llmexplorer.core.sampling.batches import gather
from llmexplorer.core.sampling.sliding import SlidingWindows
from llmexplorer.core.sampling.windows import Windows


class StoredTokens(StoredRows):
    def __init__(self, path: Path, content: dict[str, Any], meta: Meta) -> None:
        super().__init__(path, content, meta)
        self.tokens = self._array("tokens", ["uint16", "int32"], (None,))
        self._is_excerpt = "corpus_starts" in content
        last_start = len(self.tokens) - self.max_length - 1
        if len(self) and not 0 <= self.starts.min() <= self.starts.max() <= last_start:
            row = np.argmax((self.starts < 0) | (self.starts > last_start))
            raise ExplorerError(f"{path} is damaged: row {row} starts outside its tokens.")

    @property
    def _corpus_starts(self) -> Indices:
        if self._is_excerpt:
            return self._array("corpus_starts", ["int64"], (len(self),))
        return self.starts + int(self.meta["first_token"])

    @property
    def whole_side(self) -> Ids | None:
        every_row = SlidingWindows(spec_of(self.meta), 0, len(self.tokens)).row_count
        return None if self._is_excerpt or len(self) < every_row else self.tokens

    @property
    def arrays(self) -> list[NDArray[Any]]:
        if self._is_excerpt:
            return [self.tokens, self.starts, self._corpus_starts, *self._stored_positions]
        return [self.tokens, self.starts]

    def pairs(self, rows: Indices) -> tuple[Indices, Indices]:
        starts, length = self.starts[rows], self.max_length
        return gather(self.tokens, starts, length), gather(self.tokens, starts + 1, length)

    def _first_fault_in_ids(self) -> Work[str | None]:
        return first_id_fault(self.path, flat_blocks(self.tokens), self.meta["vocab_size"])


class TokensFormat(RowFormat):
    name = "tokens"
    summary = "each token once, and where the rows start"

    def holds_whole_sides(self, export: Export) -> bool:
        return not export.settings.shard_size

    def scattered_rows(self, export: Export) -> int:
        side = export.plan.training
        row_count = len(side.rows_of(export.batches(TRAIN)))
        return super().scattered_rows(export) if _is_excerpt(export, side, row_count) else 0

    def data_size(self, export: Export, side: Windows, row_count: int) -> int:
        token_size, length = export.corpus.tokens.itemsize, side.spec.max_length
        if not _is_excerpt(export, side, row_count):
            return side.token_count * token_size + 8 * row_count
        # Shuffled rows may share no token.
        new_tokens = length + 1 if side.spec.shuffle else min(side.spec.stride, length + 1)
        token_count = length + row_count * new_tokens
        if not export.settings.shard_size:
            token_count = min(token_count, side.token_count)
        return token_count * token_size + (16 + 8 * self.stores_positions(export)) * row_count

    def tensors(self, rows: Rows) -> dict[str, StreamedTensor]:
        side, dtype = rows.batches.windows, "int32"
        if rows.export.corpus.tokens.itemsize == 2:
            dtype = "uint16"
        if _is_excerpt(rows.export, side, len(rows.span)):
            return _excerpt(rows, dtype, self.stores_positions(rows.export))
        stream = rows.export.tokens.blocks(range(side.first_token, side.end_token))
        starts = (spans.first_starts - side.first_token for spans in rows.span_blocks())
        return {
            "tokens": StreamedTensor(dtype, (side.token_count,), stream),
            "starts": StreamedTensor("int64", (len(rows.span),), starts),
        }

    def stored(self, path: Path, content: dict[str, Any], meta: Meta) -> StoredRows:
        return StoredTokens(path, content, meta)


def _is_excerpt(export: Export, side: Windows, row_count: int) -> bool:
    is_short_range = row_count < side.row_count and row_count <= MOST_SORTED_ROWS
    return bool(export.settings.shard_size) or is_short_range


def _excerpt(rows: Rows, dtype: str, with_positions: bool) -> dict[str, StreamedTensor]:
    tokens = rows.export.tokens
    positions, length = rows.batches.spans(rows.span).first_starts, rows.max_length + 1
    order = np.argsort(positions)
    ascending = positions[order]
    kept = np.append(np.minimum(np.diff(ascending), length), length)  # up to the next row's start
    starts = np.empty_like(positions)
    starts[order] = np.cumsum(kept) - kept

    def stream() -> Iterator[Ids]:
        for block in blocks(range(len(kept)), length):
            some = slice(block.start, block.stop)
            yield tokens.gather(ascending[some], length)[np.arange(length) < kept[some, None]]

    tensors = {
        "tokens": StreamedTensor(dtype, (int(kept.sum()),), stream()),
        "starts": StreamedTensor("int64", starts.shape, [starts]),
        "corpus_starts": StreamedTensor(
            "int64", starts.shape, [tokens.stream.token_indices(positions)]
        ),
    }
    if with_positions:
        tensors[POSITIONS] = StreamedTensor("int64", starts.shape, [positions])
    return tensors


TOKENS = TokensFormat()
