"""Read a plan's stream for writing: in order, or a window here and a window there."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices, blocks
from llmexplorer.core.base.parallel.ahead import one_ahead
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.spreading import spread
from llmexplorer.core.cluster.tasks import Tasks, ranges_for
from llmexplorer.core.sampling.batches import fill_rows
from llmexplorer.core.sampling.streams.runs import counting
from llmexplorer.core.sampling.streams.stream import Stream
from llmexplorer.core.sampling.windows import Spans

TOKENS_PER_LOOKUP = 12_000  # about as many are copied in the time that finding one row takes
_GATHERING = "Gathering the documents"


@dataclass(frozen=True, eq=False)
class StreamTokens:
    stream: Stream
    laid_out: Ids | None = None  # a copy of the stream in one piece

    @property
    def _flat(self) -> Ids | None:
        return self.stream.corpus_tokens if self.stream.is_whole else self.laid_out

    def read(self, positions: range) -> Ids:
        if self._flat is None:
            return self.stream.read(positions)
        return self._flat[positions.start : positions.stop]

    def blocks(self, positions: range) -> Iterator[Ids]:
        each = map(self.read, blocks(positions))
        return one_ahead(each) if self._flat is None else each  # a slice takes no time

    def rows(self, spans: Spans, max_length: int, padding: int, shift: int = 0) -> Indices:
        """Returns the windows' inputs, or with a shift of 1, their targets."""
        if self._flat is not None:
            return fill_rows(self._flat[shift:], spans, max_length, padding)
        joined = self.joined(spans.starts + shift, spans.lengths)
        in_joined = spans._replace(starts=np.cumsum(spans.lengths) - spans.lengths)
        return fill_rows(joined, in_joined, max_length, padding)

    def joined(self, starts: Indices, lengths: Indices) -> Ids:
        """Returns these stretches end to end."""
        if self._flat is not None and len(starts) > 1:
            return np.asarray(self._flat)[counting(starts, lengths)]
        parts = list(map(self.read, map(range, starts.tolist(), (starts + lengths).tolist())))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


def lay_out_stream(stream: Stream, folder: Path, cluster: str | None) -> Work[Ids]:
    """Copies the stream into a file in `folder`, and maps that."""
    dtype = stream.corpus_tokens.dtype
    if cluster is None:  # without a name, as Windows could not remove a mapped file's folder
        with tempfile.TemporaryFile(dir=folder) as file:
            yield from _gather(stream, file, range(len(stream)))
            return np.memmap(file, dtype, "r")
    path, pieces = folder / "stream", ranges_for(cluster, len(stream))
    with path.open("wb") as file:
        file.truncate(len(stream) * dtype.itemsize)
    yield from spread(cluster, Tasks(_GATHERING, _gather_into, (stream, path), pieces, [folder]))
    return np.memmap(path, dtype, "r")


def _gather_into(stream: Stream, path: Path, positions: range) -> Work[None]:
    with path.open("r+b") as file:
        file.seek(positions.start * stream.corpus_tokens.itemsize)
        yield from _gather(stream, file, positions)


def _gather(stream: Stream, file: IO[bytes], positions: range) -> Work[None]:
    for block in blocks(positions):
        file.write(stream.read(block).data)
        yield Progress(_GATHERING, block.stop, len(stream))
    file.flush()
