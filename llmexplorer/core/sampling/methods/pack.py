"""Windows that hold several short documents side by side, so that little is padding.

Each document's inputs are cut into spans of max_length. A full span is a window by itself, and
those come first. What is left over of each document is packed by `best_fit`. With max_length 6,
documents a, b and c of 4, 9 and 3 tokens, and "." for padding:

    window 0  input   [b0 b1 b2 b3 b4 b5]
    window 1  input   [a0 a1 a2 b6 b7  .]
    window 2  input   [c0 c1  .  .  .  .]

Positions start again in each span, which tells a model where one document ends.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Indices, blocks, pieces_of
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.sampling.methods.best_fit import place
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sampling.windows import Ranges, Span, Spans, Windows

_MOST_DOCUMENTS = 2**31 - 1  # their numbers are kept in 32 bits
_NO_WINDOW = -1
_Numbers = NDArray[np.int32]
_Keys = NDArray[np.integer]
_AT_ONCE = 1 << 16


@dataclass(frozen=True, eq=False)
class PackedWindows(Windows):
    edges: Indices  # where each document starts, and where the last one ends
    first_full: Indices  # each document's first full window, and last how many there are
    # The windows after those are counted from 0 here. Each holds the rests of some documents.
    documents: _Numbers  # window by window, and from left to right
    first_documents: Indices  # each window's place in `documents`, and last their number
    window_of_rest: _Numbers  # for each document
    input_count: int

    @classmethod
    def over(cls, spec: SamplingSpec, edges: Indices) -> Work["PackedWindows"]:
        if len(edges) - 1 > _MOST_DOCUMENTS:
            raise ExplorerError(
                f"{len(edges) - 1:,} documents are too many to pack at once; the limit is "
                f"{_MOST_DOCUMENTS:,}. Export the files in several parts."
            )
        length, input_count = spec.max_length, 0
        first_full = np.zeros(len(edges), np.int64)
        rests = np.empty(len(edges) - 1, np.min_scalar_type(length))  # 16 bits sort quickest
        for block in blocks(range(len(rests)), 8):
            inputs = _input_counts(spec, np.diff(edges[block.start : block.stop + 1]))
            input_count += int(inputs.sum())
            full_counts = inputs // length
            rests[block.start : block.stop] = inputs - full_counts * length
            before = first_full[block.start]
            first_full[block.start + 1 : block.stop + 1] = before + np.cumsum(full_counts)
            yield Progress("Packing")
        documents, first_documents, window_of_rest = yield from _pack(rests, length)
        tables = edges, first_full, documents, first_documents, window_of_rest
        return cls(spec, int(edges[0]), int(edges[-1]), *tables, input_count)

    @property
    def _full_count(self) -> int:
        return int(self.first_full[-1])

    @property
    def count(self) -> int:
        return self._full_count + len(self.first_documents) - 1

    def spans(self, window_index: int) -> list[Span]:
        found = self.spans_of(np.array([window_index]))
        return list(map(Span, found.starts.tolist(), found.lengths.tolist()))

    def holding(self, token_index: int) -> range:
        if not self.first_token <= token_index < self.end_token:
            return range(0) if token_index < self.first_token else range(self.count, self.count)
        document = int(self.edges.searchsorted(token_index, "right")) - 1
        start, end = self.edges[document : document + 2].tolist()  # views ask often: plain ints
        offset, input_count = token_index - start, end - start - 1
        if self.spec.truncate:
            input_count = min(input_count, self.spec.max_length)
        if not input_count:
            return range(0)
        window = (
            int(self.first_full[document]) + min(offset, input_count - 1) // self.spec.max_length
        )
        if window == self.first_full[document + 1]:
            window = self._full_count + int(self.window_of_rest[document])
        return range(window if offset < input_count else window + 1, window + 1)

    def spans_of(self, window_indices: Indices) -> Spans:
        length, is_full = self.spec.max_length, window_indices < self._full_count
        packed = window_indices[~is_full] - self._full_count
        firsts = self.first_documents[packed]
        counts = np.ones(len(window_indices), np.int64)
        counts[~is_full] = sizes = self.first_documents[packed + 1] - firsts
        rows = np.repeat(np.arange(len(counts)), counts)
        starts, lengths = np.empty_like(rows), np.full_like(rows, length)

        documents = self.first_full.searchsorted(window_indices[is_full], "right") - 1
        steps = window_indices[is_full] - self.first_full[documents]
        starts[is_full[rows]] = self.edges[documents] + steps * length

        places = np.arange(sizes.sum()) + np.repeat(firsts - (np.cumsum(sizes) - sizes), sizes)
        documents = self.documents[places].astype(np.int64)
        inputs = _input_counts(self.spec, self.edges[documents + 1] - self.edges[documents])
        lengths[~is_full[rows]] = rests = inputs % length
        starts[~is_full[rows]] = self.edges[documents] + inputs - rests
        return Spans(rows, starts, lengths)

    def holding_each(self, token_indices: Indices) -> Ranges:
        if not self.count:
            return Ranges(np.zeros_like(token_indices), np.zeros_like(token_indices))
        documents = self.edges[:-1].searchsorted(token_indices, "right").clip(1) - 1
        offsets = token_indices - self.edges[documents]
        inputs = _input_counts(self.spec, self.edges[documents + 1] - self.edges[documents])
        steps = np.minimum(offsets, inputs - 1) // self.spec.max_length
        windows = self.first_full[documents] + steps
        rests = self._full_count + self.window_of_rest[documents].astype(np.int64)
        stops = np.where(windows == self.first_full[documents + 1], rests, windows) + 1
        stops[(inputs == 0) | (offsets < 0)] = 0
        stops[token_indices >= self.end_token] = self.count
        return Ranges(stops - ((offsets >= 0) & (offsets < inputs)), stops)

    def count_inputs(self, runs: Ranges) -> int:
        return self._sum_over(runs, lambda some: self.spans_of(some).lengths, self.input_count)

    def covered_by(self, runs: Ranges, with_targets: bool = False) -> Ranges:
        of_rests = Ranges(*(edge.clip(self._full_count) for edge in runs))
        parts = runs.cut_at(self.first_full)
        full = [self._covered_without_gaps(part, with_targets) for part in parts]
        return Ranges.union([*full, super().covered_by(of_rests, with_targets)])


def _pack(rests: NDArray[np.integer], length: int) -> Work[tuple[_Numbers, Indices, _Numbers]]:
    """Returns the `documents`, `first_documents` and `window_of_rest` of `PackedWindows`."""
    counts = count_each(rests)
    descending = np.flatnonzero(counts)[::-1]
    runs = [(rest, int(counts[rest])) for rest in descending.tolist() if rest]
    windows = yield from place(runs, length)  # of the rests, longest first

    next_places = counts
    next_places[descending] = np.cumsum(counts[descending]) - counts[descending]
    longest_first = np.empty(len(rests), np.int32)
    window_of_rest = np.full(len(rests), _NO_WINDOW, np.int32)
    for documents, places in sorted_places(rests, next_places):
        longest_first[places] = documents
        has_rest = places < len(windows)
        window_of_rest[documents[has_rest]] = windows.take(places[has_rest])
        yield Progress("Packing")

    sizes = count_each(windows) if len(windows) else np.zeros(0, np.int64)
    first_documents = np.append(0, np.cumsum(sizes))
    by_window = np.empty(len(windows), np.int32)
    for ranks, places in sorted_places(windows, first_documents[:-1].copy()):
        by_window[places] = longest_first.take(ranks)
        yield Progress("Packing")
    return by_window, first_documents, window_of_rest


def _input_counts(spec: SamplingSpec, token_counts: Indices) -> Indices:
    """Returns how many tokens of each document are inputs: all but its last, unless truncated."""
    return (token_counts - 1).clip(0, spec.max_length if spec.truncate else None)


def count_each(keys: _Keys) -> Indices:
    """Returns how often each number occurs. Unlike `np.bincount`, it copies no keys."""
    counts = np.zeros(int(keys.max(initial=0)) + 1, np.int64)
    for block in pieces_of(range(len(keys)), _AT_ONCE):
        np.add.at(counts, keys[block.start : block.stop].astype(np.int64), 1)
    return counts


# `np.argsort` over ten million documents outgrows the processor's cache, takes 160 MB, and cannot
# be cancelled. Once the count of each key is known, every block can be put in its place alone.
def sorted_places(keys: _Keys, next_places: Indices) -> Iterator[tuple[Indices, Indices]]:
    """Yields indices of `keys`, with their places after the sort.

    `next_places[key]` is where that key's run starts. It moves on, and ends where the run ends.
    """
    for block in pieces_of(range(len(keys)), _AT_ONCE):
        some = keys[block.start : block.stop]
        order = np.argsort(some, kind="stable")
        some = some.take(order)
        starts = np.flatnonzero(np.append(True, some[1:] != some[:-1]))
        distinct, counts = some.take(starts).astype(np.int64), np.diff(starts, append=len(some))
        firsts = next_places.take(distinct)
        next_places[distinct] = firsts + counts
        yield order + block.start, np.repeat(firsts - starts, counts) + np.arange(len(some))
