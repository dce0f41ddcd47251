"""A stream that lays stretches of a corpus end to end, with a few added tokens among them."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from llmexplorer.core.base.arrays import Flags, Ids, Indices
from llmexplorer.core.sampling.streams.runs import copy_runs
from llmexplorer.core.sampling.streams.stream import Placing, Stream


def _none() -> Indices:
    return np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Stretches(Stream):
    """Any two stretches are the same tokens, or have none in common.

    Here a corpus of two documents, of three tokens and of two, has them swapped:

    >>> tokens, ends = np.array([10, 11, 12, 20, 21]), np.array([2, 5])
    >>> stream = Stretches(tokens, np.array([3, 0]), np.array([0, 2, 5]), ends)
    >>> stream.read(range(5)).tolist(), stream.token_index(0)
    ([20, 21, 10, 11, 12], 3)
    """

    corpus_tokens: Ids
    starts: Indices  # of each stretch. From the corpus's length on, they count through `added`
    offsets: Indices  # the position of each stretch, and last the stream's length
    document_ends: Indices
    added: Ids = field(default_factory=_none)  # not in the corpus: end-of-text, a cut word
    added_at: Indices = field(default_factory=_none)  # the token index that stands for each
    is_whole: bool = False

    @classmethod
    def whole(cls, tokens: Ids, document_ends: Indices | None = None) -> "Stretches":
        ends = _none() if document_ends is None else document_ends
        return cls(tokens, np.array([0]), np.array([0, len(tokens)]), ends, is_whole=True)

    def __len__(self) -> int:
        return int(self.offsets[-1])

    @property
    def stretch_count(self) -> int:
        return len(self.starts)

    @cached_property
    def is_rearranged(self) -> bool:
        return not np.array_equal(self.starts, self.offsets[:-1])

    def read(self, positions: range) -> Ids:
        tokens, count = self.corpus_tokens, len(self.corpus_tokens)
        if self.is_whole:
            return tokens[positions.start : positions.stop]
        starts, stops = self._runs(positions)
        if len(starts) == 1 and starts[0] < count:
            return tokens[starts[0] : stops[0]]
        lengths = stops - starts
        places, joined = np.cumsum(lengths) - lengths, np.empty(lengths.sum(), tokens.dtype)
        own, added = starts < count, starts >= count
        copy_runs(np.asarray(tokens), starts[own], joined, places[own], lengths[own])
        if added.any():
            source = self.added.astype(tokens.dtype, copy=False)
            copy_runs(source, starts[added] - count, joined, places[added], lengths[added])
        return joined

    def token_ranges(self, positions: range) -> list[range]:
        starts, stops = self._runs(positions)
        own = starts < len(self.corpus_tokens)
        return list(map(range, starts[own].tolist(), stops[own].tolist()))

    def _runs(self, positions: range) -> tuple[Indices, Indices]:
        """Returns the start and stop of each stretch at these positions, joined if they meet."""
        begin, end = max(0, positions.start), min(positions.stop, len(self))
        if begin >= end:
            return _none(), _none()
        if self.is_whole:
            return np.array([begin]), np.array([end])
        first, stop = self.offsets.searchsorted([begin + 1, end]).tolist()
        offsets = self.offsets[first - 1 : stop + 1]
        shifts = self.starts[first - 1 : stop] - offsets[:-1]
        starts, stops = offsets[:-1].clip(min=begin) + shifts, offsets[1:].clip(max=end) + shifts
        is_break = (starts[1:] != stops[:-1]) | (starts[1:] == len(self.corpus_tokens))
        return starts[np.append(True, is_break)], stops[np.append(is_break, True)]

    def _sources(self, positions: Indices) -> Indices:
        """Returns an index for each position that counts through the corpus and then `added`."""
        stretches = self.offsets.searchsorted(positions, "right") - 1
        sources: Indices = self.starts[stretches] + positions - self.offsets[stretches]
        return sources

    def take(self, positions: Indices) -> Indices:
        sources, count = self._sources(positions), len(self.corpus_tokens)
        ids: Indices = np.asarray(self.corpus_tokens).take(sources, mode="clip").astype(np.int64)
        ids[sources >= count] = self.added[sources[sources >= count] - count]
        return ids

    def is_added(self, positions: Indices) -> Flags:
        return self._sources(positions) >= len(self.corpus_tokens)

    def token_indices(self, positions: Indices) -> Indices:
        if self.is_whole:
            return positions
        indices = self._sources(positions)
        is_added = indices >= len(self.corpus_tokens)
        indices[is_added] = self.added_at[indices[is_added] - len(self.corpus_tokens)]
        return indices

    def breaks(self, positions: range) -> Indices:
        first, stop = self.offsets.searchsorted([positions.start + 1, positions.stop]).tolist()
        edges = self.offsets[first - 1 : stop + 1].clip(positions.start, positions.stop)
        added = np.flatnonzero(self.starts[first - 1 : stop] >= len(self.corpus_tokens))
        each_added = [np.arange(edges[place], edges[place + 1]) for place in added]
        return np.unique(np.concatenate([edges, *each_added])) if each_added else edges

    def placings(self, tokens: range) -> list[Placing]:
        if self.is_whole:
            return [Placing(tokens, 0)]
        order, starts = self.in_corpus_order
        first, stop = starts.searchsorted([tokens.start + 1, tokens.stop]).tolist()
        if first:  # the stretch that reaches in from before, with its repeats
            first = int(starts.searchsorted(starts[first - 1]))
        found = []
        for stretch in order[first:stop].tolist():
            start = int(self.starts[stretch])
            position, end = self.offsets[stretch : stretch + 2].tolist()
            shared = range(max(start, tokens.start), min(start + end - position, tokens.stop))
            if shared:
                found.append(Placing(shared, position - start))
        return found

    def last_positions(self, token_indices: Indices) -> Indices:
        order, starts = self.in_corpus_order
        found = order[(starts.searchsorted(token_indices, "right") - 1).clip(0)]
        inside = token_indices - self.starts[found]
        positions = self.offsets[found] + inside
        return np.where((inside >= 0) & (positions < self.offsets[found + 1]), positions, -1)

    def position_near(self, token_index: int) -> int:
        if positions := self.positions_of(token_index):
            return positions[0]
        order, starts = self.in_corpus_order
        following = int(starts.searchsorted(token_index))
        return int(self.offsets[order[following]]) if following < len(order) else len(self)

    @cached_property
    def in_corpus_order(self) -> tuple[Indices, Indices]:
        """The stretches' numbers, sorted by where they start in the corpus, and those starts."""
        if (self.starts[1:] >= self.starts[:-1]).all():  # as where documents are only dropped
            return np.arange(len(self.starts)), self.starts
        order = np.argsort(self.starts, kind="stable")
        return order, self.starts[order]
