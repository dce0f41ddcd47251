"""The tokens that windows run over.

Without a recipe that is the corpus itself. With one, documents are missing, moved or repeated, and
still nothing is copied. A *position* counts through the stream, and a *token index* through the
corpus. Windows and their spans are in positions; the text and the selection are in token indices.

A stream may add tokens that the corpus lacks. A token of the corpus *stands for* each of them.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Flags, Ids, Indices


class Placing(NamedTuple):
    """Neighbouring tokens of the corpus that are neighbours in the stream too."""

    tokens: range
    shift: int  # a token's index plus this is its position

    @property
    def positions(self) -> range:
        return range(self.tokens.start + self.shift, self.tokens.stop + self.shift)

    def tokens_at(self, positions: range) -> range:
        """Returns those of the tokens that stand at these positions."""
        start, stop = positions.start - self.shift, positions.stop - self.shift
        return range(max(start, self.tokens.start), min(stop, self.tokens.stop))


class Stream(ABC):
    corpus_tokens: Ids
    document_ends: Indices  # the position after each document; the last may lack one
    is_whole = False  # if so, every position is its own token index

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def stretch_count(self) -> int:
        """From how many separate stretches of the corpus it is made."""

    @property
    @abstractmethod
    def is_rearranged(self) -> bool:
        """Whether some token's position is not its index in the corpus."""

    @abstractmethod
    def read(self, positions: range) -> Ids:
        """Returns the IDs at these positions."""

    @abstractmethod
    def take(self, positions: Indices) -> Indices:
        """Returns the IDs at scattered positions."""

    @abstractmethod
    def is_added(self, positions: Indices) -> Flags:
        """Tells whether the tokens at these positions are ones that the corpus lacks."""

    @abstractmethod
    def token_indices(self, positions: Indices) -> Indices:
        """Returns where in the corpus the tokens at these positions stand."""

    @abstractmethod
    def token_ranges(self, positions: range) -> list[range]:
        """Returns the corpus's tokens at these positions, in their order, without added ones."""

    @abstractmethod
    def breaks(self, positions: range) -> Indices:
        """Returns positions, from the start to the stop, between which token indices count on."""

    @abstractmethod
    def placings(self, tokens: range) -> list[Placing]:
        """Returns each place where some of these stand: none if dropped, more if weighted."""

    @abstractmethod
    def last_positions(self, token_indices: Indices) -> Indices:
        """Returns where each token stands for the last time, or -1."""

    @abstractmethod
    def position_near(self, token_index: int) -> int:
        """Returns a token's first position, or if it has none, that of the next that has one."""

    def token_index(self, position: int) -> int:
        return int(self.token_indices(np.array([position]))[0])

    def positions_of(self, token_index: int) -> list[int]:
        """Returns where a token stands: nowhere if dropped, and several times if weighted."""
        return [each.positions.start for each in self.placings(range(token_index, token_index + 1))]

    def document_edges(self, side: range) -> Indices:
        """Returns where each document of a side starts, and where the last one ends."""
        if not side:
            return np.array([side.start])
        first, last = self._edges.searchsorted([side.start + 1, side.stop]).tolist()
        edges = self._edges[first - 1 : last + 1]
        if edges[0] == side.start and edges[-1] == side.stop:
            return edges  # every plan then shares them
        return edges.clip(side.start, side.stop)

    @cached_property
    def _edges(self) -> Indices:
        inner_count = self.document_ends.searchsorted(len(self))
        edges: Indices = np.concatenate([[0], self.document_ends[:inner_count], [len(self)]])
        edges.flags.writeable = False
        return edges


class StreamWithBos(Stream):
    """Another stream, with a token put in front of some of its documents.

    Each answer is the inner stream's, moved along by the tokens that were added before it.
    """

    def __init__(self, inner: Stream, before: Indices, token_id: int) -> None:
        """`before` has positions of `inner`, in order. The token there stands for the new one."""
        self._inner, self._before, self._token_id = inner, before, token_id
        self._added = np.arange(len(before))  # their own positions
        self._added += before
        self.corpus_tokens = inner.corpus_tokens
        self.document_ends = self._moved_edges(inner.document_ends)
        # As a rule all three arrays are the same numbers, of which one copy is enough.
        self.document_ends = self._edges[1:][: len(self.document_ends)]
        if np.array_equal(self._added, self._edges[:-1]):
            self._added = self._edges[:-1]

    def _moved_edges(self, edges: Indices) -> Indices:
        """Returns the new places of edges between tokens. An added token comes after its edge."""
        moved = self._before.searchsorted(edges)
        moved += edges
        return moved

    def _moved(self, inner_positions: Indices) -> Indices:
        return inner_positions + self._before.searchsorted(inner_positions, "right")

    def _inner_positions(self, positions: Indices) -> Indices:
        return positions - self._added.searchsorted(positions)

    def _split(self, positions: range) -> tuple[range, Indices]:
        """Returns the inner stream's share of these positions, and those of the added tokens."""
        start, stop = max(0, positions.start), max(0, positions.start, positions.stop)
        first, end = self._added.searchsorted([start, stop]).tolist()
        return range(start - first, stop - end), self._added[first:end]

    def __len__(self) -> int:
        return len(self._inner) + len(self._added)

    @property
    def stretch_count(self) -> int:
        return self._inner.stretch_count + len(self._added)

    @property
    def is_rearranged(self) -> bool:
        return True

    def read(self, positions: range) -> Ids:
        inner, added = self._split(positions)
        places = self._inner_positions(added) - inner.start
        return np.insert(np.asarray(self._inner.read(inner)), places, self._token_id)

    def take(self, positions: Indices) -> Indices:
        ids = self._inner.take(self._inner_positions(positions))
        ids[self._is_own(positions)] = self._token_id
        return ids

    def _is_own(self, positions: Indices) -> Flags:
        following = self._added.take(self._added.searchsorted(positions), mode="clip")
        is_own: Flags = following == positions
        return is_own

    def is_added(self, positions: Indices) -> Flags:
        return self._is_own(positions) | self._inner.is_added(self._inner_positions(positions))

    def token_indices(self, positions: Indices) -> Indices:
        return self._inner.token_indices(self._inner_positions(positions))

    def token_ranges(self, positions: range) -> list[range]:
        return self._inner.token_ranges(self._split(positions)[0])

    def breaks(self, positions: range) -> Indices:
        inner, added = self._split(positions)
        moved = self._moved_edges(self._inner.breaks(inner)[1:-1])
        ends = np.array([positions.start, positions.stop])
        return np.unique(np.concatenate([ends, moved, added, added + 1]))

    def placings(self, tokens: range) -> list[Placing]:
        found = []
        for inner in self._inner.placings(tokens):
            start, stop = inner.positions.start, inner.positions.stop
            first, end = self._before.searchsorted([start + 1, stop]).tolist()
            parts = pairwise([start, *self._before[first:end].tolist(), stop])
            for added_count, part in enumerate(parts, first):
                found.append(Placing(inner.tokens_at(range(*part)), inner.shift + added_count))
        return found

    def last_positions(self, token_indices: Indices) -> Indices:
        return self._moved(self._inner.last_positions(token_indices))

    def position_near(self, token_index: int) -> int:
        return int(self._moved(np.array([self._inner.position_near(token_index)]))[0])
