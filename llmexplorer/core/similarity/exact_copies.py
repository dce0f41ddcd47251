"""Which documents have the same tokens. A hash proposes, and a comparison decides."""

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Ids, Indices, blocks
from llmexplorer.core.base.bulk.span_hashes import Hashes, Spans, joined
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.spreading import for_each_document, spread
from llmexplorer.core.cluster.tasks import Tasks, ranges_for
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import document_starts, text_lengths

_STAGE, _COMPARING = "Looking for duplicates", "Comparing copies"


def first_copies(corpus: Corpus) -> Work[Indices]:
    """Returns, for each document, the first one with the same tokens, end-of-text aside.

    A document that repeats no earlier one gets its own index.
    """
    firsts = _first_with_the_same((yield from for_each_document(corpus, _STAGE, _hashes)))
    tokens = np.asarray(corpus.tokens)
    starts, lengths = document_starts(corpus), text_lengths(corpus)
    candidates = np.flatnonzero(firsts != np.arange(len(firsts)))
    is_unlike = lengths[candidates] != lengths[firsts[candidates]]
    as_long = candidates[~is_unlike]
    pairs = starts[as_long], starts[firsts[as_long]], lengths[as_long]
    pieces = ranges_for(corpus.cluster, len(as_long))
    differing = yield from spread(
        corpus.cluster, Tasks(_COMPARING, _differ, (tokens, *pairs), pieces)
    )
    is_unlike[~is_unlike] = np.concatenate([np.zeros(0, np.bool_), *differing])
    # What merely shares a hash with its group's first is rare enough for a plain loop.
    seen: dict[bytes, int] = {}
    for document in candidates[is_unlike].tolist():
        content = tokens[starts[document] :][: lengths[document]].tobytes()
        firsts[document] = seen.setdefault(content, document)
    return firsts


def _first_with_the_same(hashes: Hashes) -> Indices:
    """Like `np.unique`, in a third of its memory. It sorts the hashes in place."""
    order = np.argsort(hashes)
    hashes.sort()
    is_repeat = np.append(False, hashes[1:] == hashes[:-1])[: len(hashes)]
    shared = np.flatnonzero(is_repeat | np.roll(is_repeat, -1))
    members, opens_a_group = order[shared], ~is_repeat[shared]
    del order, shared
    earliest = np.minimum.reduceat(members, np.flatnonzero(opens_a_group))
    firsts = np.arange(len(hashes))
    firsts[members] = earliest[np.cumsum(opens_a_group) - 1]
    return firsts


def _hashes(corpus: Corpus) -> Work[Hashes]:
    """Returns the hash of each document's IDs, each plus 1 so that an ID of 0 counts."""
    tokens, starts = np.asarray(corpus.tokens), document_starts(corpus)
    hashes, stops = np.zeros(len(starts), np.uint64), starts + text_lengths(corpus)
    for block in blocks(range(len(tokens)), values_each=4):  # these stay in the processor's cache
        spans = Spans(tokens[block.start : block.stop].astype(np.uint64) + np.uint64(1))
        touched = slice(stops.searchsorted(block.start, "right"), starts.searchsorted(block.stop))
        begins, ends = starts[touched] - block.start, stops[touched] - block.start
        parts = spans.between(begins.clip(min=0), ends.clip(max=len(block)))
        if len(begins) and begins[0] < 0:  # the first began in an earlier block
            parts[0] = joined(int(hashes[touched.start]), -int(begins[0]), int(parts[0]))
        hashes[touched] = parts
        yield Progress(_STAGE, block.start, len(tokens))
    return hashes


def _differ(
    tokens: Ids, starts: Indices, other_starts: Indices, lengths: Indices, pairs: range
) -> Work[NDArray[np.bool_]]:
    """Tells for these pairs of spans whether any token differs. They are read as if end to end."""
    chosen = slice(pairs.start, pairs.stop)
    starts, other_starts, lengths = starts[chosen], other_starts[chosen], lengths[chosen]
    ends, total = np.cumsum(lengths), int(lengths.sum())
    begins = ends - lengths
    differs = np.zeros(len(starts), np.bool_)
    for block in blocks(range(total), values_each=4):
        touched = np.arange(
            ends.searchsorted(block.start, "right"), begins.searchsorted(block.stop)
        )
        counts = ends[touched].clip(max=block.stop) - begins[touched].clip(min=block.start)
        positions = np.arange(block.start, block.stop)
        ours, theirs = (
            tokens.take(positions + np.repeat(each[touched] - begins[touched], counts))
            for each in (starts, other_starts)
        )
        differs[ends.searchsorted(positions[ours != theirs], "right")] = True
        yield Progress(_COMPARING, block.start, total)
    return differs
