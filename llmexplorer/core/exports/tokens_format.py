"""The `tokens` format: the stream of tokens once, and where in it each row starts."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Ids, Indices, blocks, token_blocks
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.exports.meta import Meta
from llmexplorer.core.exports.pt_file import StreamedTensor
from llmexplorer.core.exports.rows import Rows, StoredRows
from llmexplorer.core.sampling.batches import gather
from llmexplorer.core.sampling.spec import SamplingSpec


def shard_row_size(spec: SamplingSpec, token_size: int) -> int:
    """The most that a row adds to a shard. Shuffled rows may share no token."""
    new_tokens = spec.max_length + 1 if spec.shuffle else min(spec.stride, spec.max_length + 1)
    return token_size * new_tokens + 16


def _dtype(tokens: Ids) -> str:
    return "uint16" if tokens.itemsize == 2 else "int32"


def tensors(rows: Rows) -> dict[str, StreamedTensor]:
    side = rows.batches.windows
    stream = token_blocks(rows.tokens, range(side.first_token, side.end_token))
    starts = (block - side.first_token for block in rows.start_blocks())
    return {
        "tokens": StreamedTensor(_dtype(rows.tokens), (side.token_count,), stream),
        "starts": StreamedTensor("int64", (len(rows.span),), starts),
    }


def shard_tensors(rows: Rows) -> dict[str, StreamedTensor]:
    """A shard is complete in itself, so it holds the stretches that its rows need, joined."""
    corpus_starts, span = rows.batches.spans(rows.span).first_starts, rows.max_length + 1
    order = np.argsort(corpus_starts)
    ascending = corpus_starts[order]
    kept = np.append(np.minimum(np.diff(ascending), span), span)  # up to where the next row starts
    starts = np.empty_like(corpus_starts)
    starts[order] = np.cumsum(kept) - kept

    def stream() -> Iterator[Ids]:
        for block in blocks(range(len(kept)), span):
            some = slice(block.start, block.stop)
            yield gather(rows.tokens, ascending[some], span)[np.arange(span) < kept[some, None]]

    return {
        "tokens": StreamedTensor(_dtype(rows.tokens), (int(kept.sum()),), stream()),
        "starts": StreamedTensor("int64", starts.shape, [starts]),
        "corpus_starts": StreamedTensor("int64", starts.shape, [corpus_starts]),
    }


class StoredTokens(StoredRows):
    def __init__(self, path: Path, content: dict[str, Any], meta: Meta) -> None:
        super().__init__(path, content, meta)
        self.tokens = self._array("tokens", ["uint16", "int32"], (None,))
        self.is_shard = "corpus_starts" in content
        last_start = len(self.tokens) - self.max_length - 1
        if len(self) and not 0 <= self.starts.min() <= self.starts.max() <= last_start:
            row = np.argmax((self.starts < 0) | (self.starts > last_start))
            raise ExplorerError(f"{path} is damaged: row {row} starts outside its tokens.")

    @property
    def corpus_starts(self) -> Indices:
        if self.is_shard:
            return self._array("corpus_starts", ["int64"], (len(self),))
        return self.starts + int(self.meta["first_token"])

    @property
    def arrays(self) -> list[NDArray[Any]]:
        return [self.tokens, self.starts, *([self.corpus_starts] if self.is_shard else [])]

    def pairs(self, rows: Indices) -> tuple[Indices, Indices]:
        starts, length = self.starts[rows], self.max_length
        return gather(self.tokens, starts, length), gather(self.tokens, starts + 1, length)
