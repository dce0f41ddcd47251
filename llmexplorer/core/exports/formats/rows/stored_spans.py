"""The spans of rows that are cut by document, as two tensors of a `.pt` file.

`spans` has a line for each: its position in the exported stream and its length. Those of row r
are the lines from `first_spans[r]` up to `first_spans[r + 1]`.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.exports.layout.pt_file import StreamedTensor
from llmexplorer.core.sampling.methods.pack import PackedWindows
from llmexplorer.core.sampling.windows import Spans, Windows

SPANS, FIRST_SPANS = "spans", "first_spans"


class SpanTable(NamedTuple):
    lines: Indices
    firsts: Indices


def most_spans(side: Windows, row_count: int) -> int:
    """Returns how many spans so many rows have at most."""
    if not isinstance(side, PackedWindows):
        return row_count
    beyond_the_first = len(side.documents) - (len(side.first_documents) - 1)
    return min(row_count + beyond_the_first, row_count * _most_in_a_row(side))


@lru_cache(2)  # each shard asks
def _most_in_a_row(side: PackedWindows) -> int:
    return int(np.diff(side.first_documents).max(initial=1))


def span_bytes(side: Windows, row_count: int) -> int:
    return 16 * most_spans(side, row_count) + 8 * (row_count + 1) if side.spec.by_document else 0


def span_tensors(
    span_blocks: Callable[[], Iterator[Spans]], row_count: int, span_count: int
) -> dict[str, StreamedTensor]:
    def firsts() -> Iterator[Indices]:
        before = 0
        yield np.array([0])
        for spans in span_blocks():
            yield before + np.cumsum(np.bincount(spans.rows))
            before += len(spans.rows)

    lines = (np.column_stack([spans.starts, spans.lengths]) for spans in span_blocks())
    return {
        SPANS: StreamedTensor("int64", (span_count, 2), lines),
        FIRST_SPANS: StreamedTensor("int64", (row_count + 1,), firsts()),
    }


def misshapen_row(lines: Indices, firsts: Indices, max_length: int) -> int | None:
    """Returns the first row whose spans cannot be those of a window."""
    is_wrong = (np.diff(firsts) < 1) | (firsts[1:] > len(lines))
    is_wrong[:1] |= firsts[0] != 0
    is_wrong[-1:] |= firsts[-1] != len(lines)
    if len(is_wrong) and not is_wrong.any():
        lengths = lines[:, 1].clip(0, max_length + 1)
        is_wrong = np.add.reduceat(lengths, firsts[:-1]) > max_length
        is_wrong |= np.minimum.reduceat(lengths, firsts[:-1]) < 1
    return int(np.argmax(is_wrong)) if is_wrong.any() else None
