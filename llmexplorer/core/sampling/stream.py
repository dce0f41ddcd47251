"""The tokens that windows run over: stretches of a corpus, end to end.

Without a recipe that is the corpus itself. With one, documents are missing, moved or repeated, and
still nothing is copied. A *position* counts through the stream, and a *token index* through the
corpus. Windows and their spans are in positions; the text and the selection are in token indices.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices, blocks


def _none() -> Indices:
    return np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Stream:
    """Any two stretches are the same tokens, or have none in common."""

    corpus_tokens: Ids
    starts: Indices  # of each stretch. From the corpus's length on, they count through `added`
    offsets: Indices  # the position of each stretch, and last the stream's length
    document_ends: Indices  # the position after each document; the last may lack one
    added: Ids = field(default_factory=_none)  # not in the corpus: end-of-text, a cut word
    added_at: Indices = field(default_factory=_none)  # the token index that stands for each
    is_whole: bool = False  # then every position is its own token index

    @classmethod
    def whole(cls, tokens: Ids, document_ends: Indices | None = None) -> "Stream":
        ends = _none() if document_ends is None else document_ends
        return cls(tokens, np.array([0]), np.array([0, len(tokens)]), ends, is_whole=True)

    def __len__(self) -> int:
        return int(self.offsets[-1])

    def read(self, positions: range) -> Ids:
        """Returns the IDs at these positions."""
        tokens, count = self.corpus_tokens, len(self.corpus_tokens)
        if self.is_whole:
            return tokens[positions.start : positions.stop]
        # A shuffled stream has a run for each document, and memoryviews are the cheapest to slice.
        own, added = tokens.data, self.added.astype(tokens.dtype, copy=False).data
        parts = [
            own[start:stop] if start < count else added[start - count : stop - count]
            for start, stop in self._runs(positions)
        ]
        return np.frombuffer(bytearray().join(parts), tokens.dtype)

    def token_ranges(self, positions: range) -> list[range]:
        """Returns the corpus's tokens at these positions, in their order, without added ones."""
        count = len(self.corpus_tokens)
        return [range(start, stop) for start, stop in self._runs(positions) if start < count]

    def _runs(self, positions: range) -> Iterable[tuple[int, int]]:
        """Returns the start and stop of each stretch at these positions, joined if they meet."""
        begin, end = max(0, positions.start), min(positions.stop, len(self))
        if begin >= end:
            return []
        if self.is_whole:
            return [(begin, end)]
        first, stop = self.offsets.searchsorted([begin + 1, end]).tolist()
        offsets = self.offsets[first - 1 : stop + 1]
        shifts = self.starts[first - 1 : stop] - offsets[:-1]
        starts, stops = offsets[:-1].clip(min=begin) + shifts, offsets[1:].clip(max=end) + shifts
        is_break = (starts[1:] != stops[:-1]) | (starts[1:] == len(self.corpus_tokens))
        starts, stops = starts[np.append(True, is_break)], stops[np.append(is_break, True)]
        return zip(starts.tolist(), stops.tolist(), strict=True)

    def _sources(self, positions: Indices) -> Indices:
        """Returns an index for each position that counts through the corpus and then `added`."""
        stretches = self.offsets.searchsorted(positions, "right") - 1
        sources: Indices = self.starts[stretches] + positions - self.offsets[stretches]
        return sources

    def take(self, positions: Indices) -> Indices:
        """Returns the IDs at scattered positions."""
        sources, count = self._sources(positions), len(self.corpus_tokens)
        ids: Indices = np.asarray(self.corpus_tokens).take(sources, mode="clip").astype(np.int64)
        ids[sources >= count] = self.added[sources[sources >= count] - count]
        return ids

    def document_edges(self, side: range) -> Indices:
        """Returns where each document of a side starts, and where the last one ends."""
        first, stop = self.document_ends.searchsorted([side.start + 1, side.stop]).tolist()
        ends = [self.document_ends[first:stop], [side.stop]] if side else []
        return np.concatenate([[side.start], *ends])

    def with_token_before(self, positions: Indices, token_id: int) -> "Stream":
        """Returns the stream with one more token before each of these positions, in order."""
        # Two stretches may start at each position: the new token, and the rest of one that it cuts.
        following = self.offsets.searchsorted(positions)
        cuts = self.offsets[following] != positions
        places = following + np.cumsum(cuts) - cuts + np.arange(len(positions))
        is_old = np.ones(len(self.offsets) + len(positions) + np.count_nonzero(cuts), np.bool_)
        is_old[places] = is_old[places[cuts] + 1] = False
        del following
        starts, offsets = np.empty(len(is_old) - 1, np.int64), np.empty(len(is_old), np.int64)
        starts[is_old[:-1]] = self.starts
        offsets[is_old] = self.offsets + positions.searchsorted(self.offsets, "right")
        added_at = np.append(self.added_at, positions)
        for block in blocks(range(len(positions)), 4):
            own, numbers = slice(block.start, block.stop), np.arange(block.start, block.stop)
            starts[places[own]] = len(self.corpus_tokens) + len(self.added) + numbers
            starts[places[own] + 1] = self._sources(positions[own])
            offsets[places[own]] = positions[own] + numbers
            offsets[places[own] + 1] = positions[own] + numbers + 1
            added_at[len(self.added) + numbers] = self.token_indices(positions[own])
        del places, is_old
        ends = positions.searchsorted(self.document_ends)
        ends += self.document_ends
        added = np.empty(len(added_at), self.corpus_tokens.dtype)
        added[: len(self.added)], added[len(self.added) :] = self.added, token_id
        return Stream(self.corpus_tokens, starts, offsets, ends, added, added_at)

    def token_indices(self, positions: Indices) -> Indices:
        """Returns where in the corpus the tokens at these positions stand."""
        if self.is_whole:
            return positions
        indices = self._sources(positions)
        is_added = indices >= len(self.corpus_tokens)
        indices[is_added] = self.added_at[indices[is_added] - len(self.corpus_tokens)]
        return indices

    def token_index(self, position: int) -> int:
        return int(self.token_indices(np.array([position]))[0])

    def positions_of(self, token_index: int) -> list[int]:
        """Returns where a token stands: nowhere if dropped, and several times if weighted."""
        if self.is_whole:
            return [token_index]
        order, starts = self.in_corpus_order
        stop = int(starts.searchsorted(token_index, "right"))
        if not stop:
            return []
        stretches = order[starts.searchsorted(starts[stop - 1]) : stop]
        positions = self.offsets[stretches] + token_index - starts[stop - 1]
        found: list[int] = positions[positions < self.offsets[stretches + 1]].tolist()
        return found

    def position_near(self, token_index: int) -> int:
        """Returns a token's first position, or if it has none, that of the next that has one."""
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
