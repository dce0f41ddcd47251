"""What is stored beside rows: a side's record, and the spans of rows that are cut by document.

`spans` has a line for each: its position in the exported stream and its length. Those of row r
are the lines from `first_spans[r]` up to `first_spans[r + 1]`.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Indices, blocks
from llmexplorer.core.exports.layout import boundaries
from llmexplorer.core.exports.layout.boundaries import edges_touched
from llmexplorer.core.exports.layout.format import Export, StreamTokens
from llmexplorer.core.exports.layout.meta import Meta
from llmexplorer.core.exports.layout.pt_file import StreamedTensor
from llmexplorer.core.sampling.batches import Batches
from llmexplorer.core.sampling.methods.pack import PackedWindows
from llmexplorer.core.sampling.windows import Ranges, Spans, Windows

MOST_UNUSED_IDS = 65_536
_BYTES_PER_NUMBER = 2.2  # of a list, compressed and then spelt out
SPANS, FIRST_SPANS = "spans", "first_spans"


def side_record(export: Export, split: str, batches: Batches, has_all_tokens: bool) -> Meta:
    """`has_all_tokens` says that the file holds the side's tokens, whether in a row or not."""
    side, stream = batches.windows, export.plan.stream
    if len(export.batches(split)) < side.batch_count:
        return _range_record(export, split, batches)
    record = {**boundaries.describe_side(export.corpus, stream, side), "unused_ids": None}
    first = side.first_token
    edges = stream.document_edges(range(first, side.end_token))
    cut_off = _cut_off(side, edges[:0] if has_all_tokens else edges)
    if len(cut_off.starts):
        record[boundaries.CUT_OFF] = boundaries.packed(np.column_stack(cut_off).ravel() - first)
    if side.spec.by_document and _ends_are_unmarked(export):
        record[boundaries.KEY] = boundaries.packed(edges[1:] - first)
    if not has_all_tokens:
        record["unused_ids"] = _unused_ids(export.tokens, batches, cut_off)
    return record


def _range_record(export: Export, split: str, batches: Batches) -> Meta:
    """A range of batches lists only the answers and masked turns that its rows have."""
    side, first = batches.windows, batches.windows.first_token
    record: Meta = {"first_token": first, "token_count": side.token_count, "unused_ids": None}
    rows = side.rows_of(export.batches(split))
    for key, edges in boundaries.marks_on(export.corpus, export.plan.stream, side).items():
        span_blocks = map(batches.spans, blocks(rows, side.spec.max_length))
        record[key] = boundaries.packed(edges_touched(edges + first, span_blocks) - first)
    return record


def record_size(export: Export, split: str) -> int:
    """Returns about how many bytes the lists take that documents, masks and `bos` need."""
    side, ends, corpus = export.sides[split], export.plan.stream.document_ends, export.corpus
    first, stop = ends.searchsorted([side.first_token, side.end_token], "right").tolist()
    marked = len(corpus.tables.answers) + len(corpus.tables.masked)
    numbers_per_document = 2 * marked / max(1, corpus.document_count)  # a start and a stop each
    if len(export.batches(split)) < side.batch_count:
        numbers_per_document *= len(export.batches(split)) / side.batch_count
    else:
        end_numbers = 1 if _ends_are_unmarked(export) else 0
        bos_numbers = 1 if side.spec.bos else 0
        numbers_per_document += end_numbers + bos_numbers
    return int(_BYTES_PER_NUMBER * numbers_per_document * (stop - first))


def _ends_are_unmarked(export: Export) -> bool:
    """Tells whether a document may end without an end-of-text token."""
    plan = export.plan
    is_cut_by_characters = plan.outcome and plan.outcome.recipe.split_by == "characters"
    return bool(export.corpus.facts.ends_are_unmarked or plan.spec.truncate or is_cut_by_characters)


def _cut_off(side: Windows, edges: Indices) -> Ranges:
    starts, stops = edges[:-1] + side.spec.max_length + 1, edges[1:]
    is_cut = (starts < stops) & (side.spec.by_document and side.spec.truncate)
    return Ranges(starts[is_cut], stops[is_cut])


def _unused_ids(tokens: StreamTokens, batches: Batches, cut_off: Ranges) -> list[int] | None:
    """Returns the IDs that are in no row, such as the tail, or None if they are many."""
    side = batches.windows
    least = side.token_count - side.row_count * (side.spec.max_length + 1)
    if not side.spec.by_document and least > MOST_UNUSED_IDS:
        return None
    used = side.covered_by(batches.kept_runs(), with_targets=True)
    used = Ranges(*map(np.append, used, cut_off)).merged()
    gap_starts = np.append(side.first_token, used.stops)
    gap_lengths = np.append(used.starts, side.end_token) - gap_starts
    if gap_lengths.sum() > MOST_UNUSED_IDS:
        return None
    is_gap = gap_lengths > 0
    gaps = map(range, gap_starts[is_gap].tolist(), (gap_starts + gap_lengths)[is_gap].tolist())
    return [token_id for gap in gaps for token_id in tokens.read(gap).tolist()]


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
