"""What an export's tokens do not tell: where documents end, answers lie and `bos` added a token.

A record is one document, however many end-of-text tokens it holds, and even if it has none.
"""

import base64
import zlib
from collections.abc import Iterable

import numpy as np

from llmexplorer.core.base.arrays import BLOCK_VALUES, Flags, Indices, blocks
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.exports.layout.meta import Meta
from llmexplorer.core.sampling.streams.runs import counting
from llmexplorer.core.sampling.streams.stream import Stream
from llmexplorer.core.sampling.windows import Spans, Windows

KEY = "document_lengths"
# These count from the side's first token.
ANSWERS = "answer_edges"  # each answer's start and stop
MASKED = "masked_edges"  # the same for each turn that is never a target
BOS = "bos_positions"
CUT_OFF = "cut_off_edges"  # the start and stop of each text that truncation left out
MARKS = (ANSWERS, MASKED)
LISTS = (KEY, *MARKS, BOS, CUT_OFF)


def packed(ascending: Indices) -> str:
    packer, data = zlib.compressobj(), []
    for block in blocks(range(len(ascending))):
        before = ascending[block.start - 1] if block.start else 0
        steps = np.diff(ascending[block.start : block.stop], prepend=before)
        data.append(packer.compress(steps.astype("<i8").tobytes()))
    return base64.b64encode(b"".join([*data, packer.flush()])).decode()


def unpacked(side: Meta, key: str) -> Indices | None:
    if key not in side:
        return None
    try:
        return np.cumsum(np.frombuffer(zlib.decompress(base64.b64decode(side[key])), "<i8"))
    except (zlib.error, ValueError, TypeError):
        raise ExplorerError(f"The export is damaged: its {key} cannot be read.") from None


def marks_on(corpus: Corpus, stream: Stream, side: Windows) -> dict[str, Indices]:
    """Returns the edges of a side's answers and masked turns, if the corpus has such."""
    return {
        key: edges_in_stream(table.view(np.int64), stream, side.positions)
        for key, table in [(ANSWERS, corpus.tables.answers), (MASKED, corpus.tables.masked)]
        if len(table)
    }


def describe_side(corpus: Corpus, stream: Stream, side: Windows) -> Meta:
    """Returns a side's place in its stream and those lists that its tokens do not tell."""
    description: Meta = {"first_token": side.first_token, "token_count": side.token_count}
    if corpus.facts.ends_are_unmarked:
        ends = stream.document_ends
        first, stop = ends.searchsorted([side.first_token, side.end_token], "right")
        description[KEY] = packed(ends[first:stop] - side.first_token)
    if side.spec.bos:
        starts = stream.document_edges(side.positions)[:-1]
        parts = np.array_split(starts, 1 + len(starts) // BLOCK_VALUES)
        added = starts[np.concatenate([stream.is_added(part) for part in parts])]
        added -= side.first_token
        description[BOS] = packed(added)
    return description | {key: packed(own) for key, own in marks_on(corpus, stream, side).items()}


def joined(sides: Iterable[Meta], key: str) -> Indices | None:
    """Returns one list for these sides laid end to end, if it was stored."""
    edges, before = [], 0
    for side in sides:
        if (own := unpacked(side, key)) is None:
            return None
        edges.append(before + own)
        before += side["token_count"]
    return np.concatenate(edges)


def edges_within(edges: Indices, starts: Indices, lengths: Indices) -> Indices:
    """Returns the edges that the answers have once these stretches are laid end to end.

    >>> answer = np.array([3, 8])  # tokens 3 to 7, of which only 2 to 5 are kept
    >>> edges_within(answer, starts=np.array([2]), lengths=np.array([4])).tolist()
    [1, 4]
    """
    firsts, counts = _touched(edges, starts, starts + lengths)
    owners = np.repeat(np.arange(len(starts)), counts)[:, None]
    inside = edges.reshape(-1, 2)[counting(firsts, counts)] - starts[owners]
    moved: Indices = inside.clip(0, lengths[owners]) + (np.cumsum(lengths) - lengths)[owners]
    return moved.reshape(-1)


def edges_touched(edges: Indices, span_blocks: Iterable[Spans]) -> Indices:
    """Returns the edges of only those answers that have an input or a target in these spans."""
    is_touched = np.zeros(len(edges) // 2, np.bool_)
    for spans in span_blocks:
        firsts, counts = _touched(edges, spans.starts, spans.starts + spans.lengths + 1)
        is_touched[counting(firsts, counts)] = True
    return edges[is_touched.repeat(2)]


def _touched(edges: Indices, starts: Indices, stops: Indices) -> tuple[Indices, Indices]:
    """Returns the first answer that each stretch overlaps, and how many it does."""
    firsts = edges[1::2].searchsorted(starts, "right")
    return firsts, (edges[::2].searchsorted(stops) - firsts).clip(min=0)


def flags_within(edges: Indices, starts: Indices, lengths: Indices) -> Flags:
    """Tells for each token of these stretches, end to end, whether it is in an answer."""
    runs = np.diff(edges_within(edges, starts, lengths), prepend=0, append=lengths.sum())
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs)


def edges_of_flags(flags: Flags) -> Indices:
    return np.flatnonzero(np.diff(flags, prepend=False, append=False))


def edges_in_stream(edges: Indices, stream: Stream, positions: range) -> Indices:
    """Returns edges of the corpus as they lie in these positions, counted from the first.

    An added token counts as the one that stands for it.
    """
    if not len(edges) or not positions:
        return edges[:0]
    breaks = stream.breaks(positions)
    return edges_within(edges, stream.token_indices(breaks[:-1]), np.diff(breaks))
