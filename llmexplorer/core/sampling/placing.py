"""Between the text and the stream, for views: where tokens stand, and what a batch holds."""

from typing import NamedTuple

import numpy as np

from llmexplorer.core.sampling.batches import Batches
from llmexplorer.core.sampling.stream import Stream
from llmexplorer.core.sampling.windows import Ranges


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


def placings(stream: Stream, tokens: range) -> list[Placing]:
    """Returns every place where some of these tokens stand: none if dropped, more if weighted."""
    if stream.is_whole:
        return [Placing(tokens, 0)]
    order, starts = stream.in_corpus_order
    first, stop = starts.searchsorted([tokens.start + 1, tokens.stop]).tolist()
    if first:  # the stretch that reaches in from before, with its repeats
        first = int(starts.searchsorted(starts[first - 1]))
    found = []
    for stretch, start in zip(order[first:stop].tolist(), starts[first:stop].tolist(), strict=True):
        position, end = stream.offsets[stretch : stretch + 2].tolist()
        shared = range(max(start, tokens.start), min(start + end - position, tokens.stop))
        if shared:
            found.append(Placing(shared, position - start))
    return found


def token_bands(stream: Stream, positions: Ranges) -> Ranges:
    """Returns the stretches of the corpus that stand at any of these positions."""
    if stream.is_whole:
        return positions
    runs = map(range, positions.starts.tolist(), positions.stops.tolist())
    found = [(tokens.start, tokens.stop) for run in runs for tokens in stream.token_ranges(run)]
    return Ranges(*np.array(found, np.int64).reshape(-1, 2).T).merged()


def is_added(stream: Stream, position: int) -> bool:
    """Tells whether the token at this position is one that the corpus lacks."""
    return not stream.token_ranges(range(position, position + 1))


def id_at(stream: Stream, position: int) -> int:
    return int(stream.read(range(position, position + 1))[0])


def twins_of(stream: Stream, position: int) -> list[int]:
    """Returns every position of the token at this one."""
    if stream.is_whole or is_added(stream, position):
        return [position]
    return stream.positions_of(stream.token_index(position))


def times_seen(stream: Stream, batches: Batches, position: int) -> int:
    """Returns in how many rows the token at this position is an input, wherever it stands."""
    return sum(map(batches.times_seen, twins_of(stream, position)))
