"""Between the text and the stream, for views: where tokens stand, and what a batch holds."""

import numpy as np

from llmexplorer.core.sampling.batches import Batches
from llmexplorer.core.sampling.streams.stream import Stream
from llmexplorer.core.sampling.windows import Ranges


def token_bands(stream: Stream, positions: Ranges) -> Ranges:
    """Returns the stretches of the corpus that stand at any of these positions."""
    if stream.is_whole:
        return positions
    runs = map(range, positions.starts.tolist(), positions.stops.tolist())
    found = [(tokens.start, tokens.stop) for run in runs for tokens in stream.token_ranges(run)]
    return Ranges(*np.array(found, np.int64).reshape(-1, 2).T).merged()


def is_added(stream: Stream, position: int) -> bool:
    return bool(stream.is_added(np.array([position]))[0])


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
