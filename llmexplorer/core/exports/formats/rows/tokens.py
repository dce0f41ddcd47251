"""`tokens`: the stream of tokens once, and where in it each row starts.

A shard or a range of batches holds only the stretches that its rows need, joined, and a third
tensor says where in the corpus each row stood. With a loss on answers or with masked turns, a
bit for each token says whether it counts in the loss.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Flags, Ids, Indices, blocks
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.parallel.side_by_side import one_ahead
from llmexplorer.core.base.work import Work
from llmexplorer.core.exports.formats.flat.bare_ids import first_id_fault
from llmexplorer.core.exports.formats.rows.row_format import (
    MOST_SORTED_ROWS,
    PADDING,
    FileRows,
    RowFormat,
)
from llmexplorer.core.exports.formats.rows.side_record import most_spans, span_bytes
from llmexplorer.core.exports.formats.rows.stored_rows import POSITIONS, StoredRows, flat_blocks
from llmexplorer.core.exports.layout.boundaries import flags_within
from llmexplorer.core.exports.layout.format import Export
from llmexplorer.core.exports.layout.manifest import TRAIN
from llmexplorer.core.exports.layout.meta import Meta
from llmexplorer.core.exports.layout.pt_file import StreamedTensor
from llmexplorer.core.sampling.batches import IGNORED, cell_positions
from llmexplorer.core.sampling.methods.sliding import SlidingWindows
from llmexplorer.core.sampling.streams.runs import counting
from llmexplorer.core.sampling.windows import Ranges, Windows

_HAS_ALL_ROWS = "has_all_rows"
_SPAN_STARTS = "span_starts"  # in the tokens of an excerpt
_ANSWER_BITS = "answer_bits"  # token i has bit i % 16 of number i // 16


class StoredTokens(StoredRows):
    def __init__(self, path: Path, content: dict[str, Any], meta: Meta) -> None:
        super().__init__(path, content, meta)
        self.tokens = self._array("tokens", ["uint16", "int32"], (None,))
        self._is_excerpt = "corpus_starts" in content
        self._added: dict[str, NDArray[Any]] = {}
        if self._is_excerpt and self.spec.by_document:
            self._added[_SPAN_STARTS] = self._array(_SPAN_STARTS, ["int64"], (self.span_count,))
        if self.has_masks:
            shape = (_numbers_for_bits(len(self.tokens)),)
            self._added[_ANSWER_BITS] = self._array(_ANSWER_BITS, ["uint16"], shape)
        self._has_plain_rows = not self._span_table and not self.has_masks
        starts, lengths = self._own_spans
        is_outside = (starts < 0) | (starts >= len(self.tokens) - lengths)
        if is_outside.any():
            row = np.argmax(is_outside)
            if self._span_table:
                row = self._span_table.firsts.searchsorted(row, "right") - 1
            raise ExplorerError(f"{path} is damaged: row {row} starts outside its tokens.")

    @cached_property
    def _own_spans(self) -> tuple[Indices, Indices | int]:
        """Where each span starts in this file's tokens, and its length."""
        if not self._span_table:
            return self.starts, self.max_length
        positions, lengths = self._span_table.lines.T
        if self._is_excerpt:
            return self._added[_SPAN_STARTS], lengths
        return positions - self.meta["first_token"], lengths

    @property
    def _corpus_starts(self) -> Indices:
        if self._is_excerpt:
            return self._array("corpus_starts", ["int64"], (len(self),))
        return self.starts + int(self.meta["first_token"])

    @property
    def whole_side(self) -> Ids | None:
        if self.spec.by_document:
            has_all_rows = self.meta.get(_HAS_ALL_ROWS) or self.meta.get("split") != TRAIN
            return self.tokens if has_all_rows and not self._is_excerpt else None
        every_row = SlidingWindows(self.spec, 0, len(self.tokens)).row_count
        return None if self._is_excerpt or len(self) < every_row else self.tokens

    @property
    def arrays(self) -> list[NDArray[Any]]:
        places = [self._corpus_starts, *self._stored_positions] if self._is_excerpt else []
        return [self.tokens, self.starts, *places, *self._added.values(), *(self._span_table or ())]

    def pairs(self, rows: Indices) -> tuple[Indices, Indices]:
        if self._has_plain_rows:
            return _inputs_and_targets(self._window_at_every_token[self.starts[rows]])
        starts, length = self._own_spans[0][self._span_numbers(rows)], self.max_length
        cells = cell_positions(self.spans(rows)._replace(starts=starts), length)
        is_used, following = cells >= 0, cells + 1
        inputs = np.where(is_used, self.tokens[cells].astype(np.int64), self.meta.get(PADDING, 0))
        if self.has_masks:
            is_used &= (self._added[_ANSWER_BITS][following // 16] >> following % 16) % 2 == 1
        return inputs, np.where(is_used, self.tokens[following].astype(np.int64), IGNORED)

    @cached_property
    def _window_at_every_token(self) -> Ids:
        return np.lib.stride_tricks.sliding_window_view(self.tokens, self.max_length + 1)

    @classmethod
    def scattered_pairs(cls, places: Sequence[tuple[Self, int]]) -> tuple[Indices, Indices]:
        first = places[0][0]
        if first._has_plain_rows:
            windows = [file._window_at_every_token[file.starts.item(row)] for file, row in places]
            return _inputs_and_targets(np.concatenate(windows).reshape(len(places), -1))
        shape = len(places), first.max_length
        inputs = np.full(shape, first.meta.get(PADDING, 0), np.int64)
        targets = np.full(shape, IGNORED, np.int64)
        for place, (file, row) in enumerate(places):
            file._copy_spans(row, inputs[place], targets[place])
        return inputs, targets

    def _copy_spans(self, row: int, inputs: Indices, targets: Indices) -> None:
        """Writes a row's tokens over its padding."""
        first_span = self._span_table.firsts.item(row) if self._span_table else row
        column = 0
        for number, length in enumerate(self._span_lengths(row), first_span):
            start, cells = self._own_spans[0].item(number), slice(column, column + length)
            inputs[cells] = self.tokens[start : start + length]
            targets[cells] = self.tokens[start + 1 : start + length + 1]
            if self.has_masks:
                targets[cells][self._answer_flags(start + 1, length) == 0] = IGNORED
            column += length

    def _answer_flags(self, start: int, count: int) -> Ids:
        numbers = self._added[_ANSWER_BITS][start // 16 : _numbers_for_bits(start + count)]
        bits = np.unpackbits(np.ascontiguousarray(numbers, "<u2").view(np.uint8), bitorder="little")
        return bits[start % 16 :][:count]

    def span_ids(self, numbers: Indices) -> Indices:
        starts, lengths = self._own_spans
        lengths = np.broadcast_to(lengths, starts.shape)
        return self.tokens[counting(starts[numbers], lengths[numbers] + 1)].astype(np.int64)

    def _first_fault_in_ids(self) -> Work[str | None]:
        return first_id_fault(self.path, flat_blocks(self.tokens), self.meta["vocab_size"])


def _inputs_and_targets(windows: Ids) -> tuple[Indices, Indices]:
    return windows[:, :-1].astype(np.int64), windows[:, 1:].astype(np.int64)


class TokensFormat(RowFormat):
    name = "tokens"
    summary = "each token once, and where the rows start"

    def own_meta(self, export: Export) -> Meta:
        meta = super().own_meta(export)
        if export.plan.spec.by_document:
            meta[_HAS_ALL_ROWS] = len(export.batches(TRAIN)) == export.plan.training.batch_count
        return meta

    def holds_whole_sides(self, export: Export) -> bool:
        return not export.settings.shard_size

    def scattered_rows(self, export: Export) -> int:
        side = export.plan.training
        row_count = len(side.rows_of(export.batches(TRAIN)))
        return super().scattered_rows(export) if _is_excerpt(export, side, row_count) else 0

    def data_size(self, export: Export, side: Windows, row_count: int) -> int:
        spec, length = side.spec, side.spec.max_length
        token_count, others = side.token_count, 8 * row_count + span_bytes(side, row_count)
        if _is_excerpt(export, side, row_count):
            if spec.by_document:
                span_count = most_spans(side, row_count)
                token_count, others = row_count * length + span_count, others + 8 * span_count
            else:  # shuffled rows may share no token
                new_tokens = length + 1 if spec.shuffle else min(spec.stride, length + 1)
                token_count = length + row_count * new_tokens
            if not export.settings.shard_size:
                token_count = min(token_count, side.token_count)
            others += (16 if self.stores_positions(export) else 8) * row_count
        if export.has_masks:  # a bit for each token; shards count in rows, so each is rounded up
            others += token_count // 8 + (2 * row_count if export.settings.shard_size else 0)
        return token_count * export.corpus.tokens.itemsize + others

    def tensors(self, rows: FileRows) -> dict[str, StreamedTensor]:
        side, export = rows.batches.windows, rows.export
        if _is_excerpt(export, side, len(rows.span)):
            kept, places = _excerpt(rows, self.stores_positions(export))
        else:
            kept = Ranges(np.array([side.first_token]), np.array([side.end_token]))
            starts = (spans.first_starts - side.first_token for spans in rows.span_blocks())
            places = {"starts": StreamedTensor("int64", (len(rows.span),), starts)}
        count = kept.size
        dtype = "uint16" if export.corpus.tokens.itemsize == 2 else "int32"
        ids = one_ahead(export.tokens.joined(*stretches) for stretches in _in_blocks(kept))
        tensors = {"tokens": StreamedTensor(dtype, (count,), ids), **places}
        if export.has_masks:
            bits = (_bits(flags_within(export.loss_edges, *each)) for each in _in_blocks(kept))
            tensors[_ANSWER_BITS] = StreamedTensor("uint16", (_numbers_for_bits(count),), bits)
        return tensors | rows.span_tensors()

    def stored(self, path: Path, content: dict[str, Any], meta: Meta) -> StoredRows:
        return StoredTokens(path, content, meta)


def _is_excerpt(export: Export, side: Windows, row_count: int) -> bool:
    is_short_range = row_count < side.row_count and row_count <= MOST_SORTED_ROWS
    return bool(export.settings.shard_size) or is_short_range


def _excerpt(rows: FileRows, with_positions: bool) -> tuple[Ranges, dict[str, StreamedTensor]]:
    """Returns the stretches that these rows need, and the tensors that place the rows."""
    spans = rows.batches.spans(rows.span)
    kept = Ranges(spans.starts, spans.starts + spans.lengths + 1).merged()
    lengths, homes = kept.stops - kept.starts, kept.starts.searchsorted(spans.starts, "right") - 1
    own = spans._replace(starts=spans.starts + (np.cumsum(lengths) - kept.stops)[homes])
    places = {
        "starts": own.first_starts,
        "corpus_starts": rows.export.plan.stream.token_indices(spans.first_starts),
    }
    if with_positions:
        places[POSITIONS] = spans.first_starts
    if rows.export.plan.spec.by_document:
        places[_SPAN_STARTS] = own.starts
    return kept, {key: StreamedTensor("int64", each.shape, [each]) for key, each in places.items()}


def _in_blocks(kept: Ranges) -> Iterator[tuple[Indices, Indices]]:
    """Yields the starts and lengths of these stretches, a block's worth of tokens at a time."""
    ends = np.cumsum(kept.stops - kept.starts)
    # Counted in sixteens, so that bits fill numbers. Those tokens take the room of four int64.
    for numbers in blocks(range(_numbers_for_bits(int(ends[-1]))), 4):
        begin, end = 16 * numbers.start, min(16 * numbers.stop, int(ends[-1]))
        first, last = ends.searchsorted([begin + 1, end])
        starts, stops = kept.starts[first : last + 1].copy(), kept.stops[first : last + 1].copy()
        starts[0] = stops[0] - (ends[first] - begin)
        stops[-1] -= ends[last] - end
        yield starts, stops - starts


def _numbers_for_bits(token_count: int) -> int:
    return -(-token_count // 16)


def _bits(flags: Flags) -> Ids:
    return np.packbits(np.pad(flags, (0, -len(flags) % 16)), bitorder="little").view("<u2")


TOKENS = TokensFormat()
