"""Lay the sides' documents end to end, with the BOS and end-of-text tokens that they gain.

Once documents are dropped, weighted, mixed, shuffled or split by hash, a last one that lacks
end-of-text gets it. With weights, a mix or shuffling, so does the training part of a document that
the cut falls inside.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Flags, pieces_of
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.recipe.splits.splitting import Side
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sampling.streams.stream import Stream, StreamWithBos
from llmexplorer.core.sampling.streams.stretches import Stretches

OWN_BOS = "own_bos"  # in an export's meta: `bos` put the tokenizer's BOS, and not end-of-text
_COMPARED_AT_ONCE = 100_000  # documents: their steps fit the processor's cache


def is_bos_usual(corpus: Corpus) -> bool:
    return corpus.tokenizer.bos is not None


def with_bos_decided(corpus: Corpus, spec: SamplingSpec) -> SamplingSpec:
    """Returns the settings in effect: where `bos` is left open, the tokenizer decides."""
    return replace(spec, bos=is_bos_usual(corpus)) if spec.bos is None else spec


def own_bos(corpus: Corpus) -> int | None:
    """Returns the BOS that `bos` puts, or None where end-of-text takes its place."""
    made_with = corpus.facts.made_with or {}
    if made_with.get("bos") and not made_with.get(OWN_BOS):
        return None  # an export that was made so must give the same batches again
    return corpus.tokenizer.bos


def bos_token(corpus: Corpus) -> int | None:
    """Returns what `bos` puts before a document, or None if the tokenizer has nothing for it."""
    own = own_bos(corpus)
    return corpus.tokenizer.end_of_text if own is None else own


def stream_of(corpus: Corpus, training: Side, validation: Side | None, is_moved: bool) -> Stretches:
    sides = [training] if validation is None else [training, validation]
    document_ends = _joined([side.lengths() for side in sides])
    np.cumsum(document_ends, out=document_ends)
    openings = [_opens_a_stretch(side, is_moved) for side in sides]
    starts = _joined(
        [side.starts(np.flatnonzero(opens)) for side, opens in zip(sides, openings, strict=True)]
    )
    lasts = np.flatnonzero(np.roll(_joined(openings), -1))  # each stretch's last piece
    offsets = np.append(0, document_ends.take(lasts))
    ended = lasts.searchsorted(np.flatnonzero(_joined([side.gets_end for side in sides])))
    added = np.full(len(ended), corpus.tokenizer.end_of_text or 0, corpus.tokens.dtype)
    added_at = starts[ended] + offsets[ended + 1] - offsets[ended] - 2  # the token before it
    if len(ended):
        starts = np.insert(starts, ended + 1, len(corpus) + np.arange(len(ended)))
        offsets = np.insert(offsets, ended + 1, offsets[ended + 1] - 1)
    if validation and len(training):
        runs_on = training.documents[-1] == validation.documents[0] and not training.gets_end[-1]
        if runs_on:
            document_ends = np.delete(document_ends, len(training) - 1)
    return Stretches(corpus.tokens, starts, offsets, document_ends, added, added_at)


def _opens_a_stretch(side: Side, is_moved: bool) -> Flags:
    """Neighbours share a stretch, unless moving documents may repeat one without the other."""
    opens = np.ones(len(side), np.bool_)
    if not is_moved:
        opens[1:] = side.gets_end[:-1]
        for block in pieces_of(range(1, len(side)), _COMPARED_AT_ONCE):
            steps = np.diff(side.documents[block.start - 1 : block.stop])
            opens[block.start : block.stop] |= steps != 1
    return opens


def _joined(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def whole_with_end(corpus: Corpus, end_of_text: int) -> Stretches:
    count = len(corpus)
    starts, offsets = np.array([0, count]), np.array([0, count, count + 1])
    ends = np.append(corpus.tables.document_ends, count + 1)
    added = np.array([end_of_text], corpus.tokens.dtype)
    return Stretches(corpus.tokens, starts, offsets, ends, added, np.array([count - 1]))


def added_bos(side: Side, spec: SamplingSpec) -> Flags:
    """Tells which documents `with_bos` lengthens, wherever in the side they come to stand."""
    corpus = side.cache.corpus
    token = bos_token(corpus)
    if (
        not spec.bos
        or token is None
        or (token == corpus.tokenizer.end_of_text and not spec.by_document)
    ):
        return np.zeros(len(side), np.bool_)
    if own_bos(corpus) is None:
        return np.ones(len(side), np.bool_)
    whole = Stretches.whole(corpus.tokens, corpus.tables.document_ends)
    starts = side.starts(np.arange(len(side))).clip(max=len(corpus) - 1)
    lacks_it: Flags = whole.take(starts) != token
    return lacks_it


def with_bos(
    corpus: Corpus, stream: Stream, cut: int | None, each_its_own: bool
) -> tuple[Stream, int | None]:
    """Puts a token before every document, and before a validation side that starts inside one."""
    token, starts = bos_token(corpus), stream.document_edges(range(len(stream)))[:-1]
    if token is None:  # a check tells
        return stream, cut
    if token == corpus.tokenizer.end_of_text and not each_its_own:  # that of the one before serves
        starts = np.append(0, starts[1:][stream.take(starts[1:] - 1) != token])
    if cut is not None and cut < len(stream) and cut not in starts:
        starts = np.insert(starts, starts.searchsorted(cut), cut)
    if own_bos(corpus) is not None:  # a template or the text may have written it
        starts = starts[stream.take(starts) != token]
    if not len(starts):
        return stream, cut
    moved_cut = None if cut is None else cut + int(starts.searchsorted(cut))
    return StreamWithBos(stream, starts, token), moved_cut
