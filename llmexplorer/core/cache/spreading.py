"""Spread work on a corpus over its cluster. Without one, the same functions run here."""

import os
import zlib
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Ids, pieces_of
from llmexplorer.core.base.disk.checksums import joined_crc
from llmexplorer.core.base.errors import missing_extra
from llmexplorer.core.base.parallel.processes import in_process
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cluster.tasks import Tasks, ranges_for, task_count
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.patterns import Runaway
from llmexplorer.core.corpus.tables import tables_in_memory

T = TypeVar("T")


def spread(cluster: str | None, tasks: Tasks[T]) -> Work[list[T]]:
    if cluster is None:
        return (yield from tasks.here())
    if not find_spec("distributed"):
        raise missing_extra("cluster", "A cluster")
    from llmexplorer.core.cache import entries as cache
    from llmexplorer.core.cluster.run import run_on  # Dask takes half a second to import

    # An entry that is never committed, so the cache clears it away after a kill.
    return (yield from run_on(cluster, tasks, cache.begin(os.urandom(16).hex())))


def check_cluster(cluster: str) -> Work[None]:
    """Fails now if the cluster would fail later, even where the cache leaves it nothing to do."""
    yield from spread(cluster, Tasks("Connecting", _call, (), []))


def on_a_worker(
    corpus: Corpus, stage: str, function: Callable[..., Work[T]], *arguments: object
) -> Work[T]:
    """Returns `function(*arguments)`, for work that cannot be divided but reads many tokens."""
    results = yield from spread(corpus.cluster, Tasks(stage, _call, (function, arguments), [None]))
    result: T = results[0]
    return result


def _call(function: Callable[..., Work[Any]], arguments: tuple[object, ...], _: None) -> Work[Any]:
    return function(*arguments)


def by_excerpts(
    corpus: Corpus,
    stage: str,
    function: Callable[..., Work[T]],
    *arguments: object,
    may_run_away: bool = False,
) -> Work[dict[int, T]]:
    """Returns `function(excerpt, *arguments)` under each excerpt's first document, in order.

    An excerpt is a corpus of some whole documents, with tokens and turns, but no fields or places.
    """
    if corpus.cluster is None or not len(corpus):
        return {0: (yield from _naming_runaways(corpus, 0, function(corpus, *arguments)))}
    cuts = np.linspace(0, len(corpus), task_count(len(corpus)), endpoint=False, dtype=np.int64)
    firsts = np.unique(corpus.tables.document_ends.searchsorted(cuts, "right")).tolist()
    excerpts = [range(*edges) for edges in pairwise([*firsts, corpus.document_count])]
    shared: tuple[object, ...] = (corpus, function, arguments)
    if may_run_away:  # a worker's thread could never be stopped, but its child can
        tasks: Tasks[T] = Tasks(stage, in_process, (_on_excerpt, *shared), excerpts)
    else:
        tasks = Tasks(stage, _on_excerpt, shared, excerpts)
    return dict(zip(firsts, (yield from spread(corpus.cluster, tasks)), strict=True))


def for_each_document(
    corpus: Corpus,
    stage: str,
    function: Callable[..., Work[NDArray[Any]]],
    *arguments: object,
    may_run_away: bool = False,
) -> Work[NDArray[Any]]:
    """Like `by_excerpts`, for a function that returns an entry for each document."""
    found = yield from by_excerpts(corpus, stage, function, *arguments, may_run_away=may_run_away)
    return found[0] if len(found) == 1 else np.concatenate(list(found.values()))


def _on_excerpt(
    corpus: Corpus,
    function: Callable[..., Work[T]],
    arguments: tuple[object, ...],
    documents: range,
) -> Work[T]:
    work = function(excerpt_of(corpus, documents), *arguments)
    return _naming_runaways(corpus, documents.start, work)


def excerpt_of(corpus: Corpus, documents: range) -> Corpus:
    start, stop = corpus.document(documents[0]).start, corpus.document(documents[-1]).stop
    turns = corpus.tables.turns
    turns = turns[bisect_left(turns["start"], start) : bisect_left(turns["start"], stop)].copy()
    for name in ("start", "said_start", "said_stop"):
        turns[name] -= start
    tables = replace(
        tables_in_memory({}, corpus.tokens.dtype),
        tokens=corpus.tokens[start:stop],
        document_ends=corpus.tables.document_ends[documents.start : documents.stop] - start,
        turns=turns,
    )
    return replace(corpus, tables=tables, request=None)


def _naming_runaways(corpus: Corpus, first_document: int, work: Work[T]) -> Work[T]:
    try:
        return (yield from work)
    except Runaway as runaway:
        raise runaway.for_users(corpus, first_document + runaway.place) from None


_STAGE = "Checking the tokens"


def is_intact(corpus: Corpus) -> Work[bool]:
    pieces = ranges_for(corpus.cluster, len(corpus))
    crcs = yield from spread(corpus.cluster, Tasks(_STAGE, _crc_of, (corpus.tokens,), pieces))
    whole = 0
    for piece, crc in zip(pieces, crcs, strict=True):
        whole = joined_crc(whole, crc, len(piece) * corpus.tokens.itemsize)
    return whole == corpus.facts.tokens_crc


def _crc_of(tokens: Ids, piece: range) -> Work[int]:
    crc = 0
    for block in pieces_of(piece, 1 << 23):
        crc = zlib.crc32(tokens[block.start : block.stop].data, crc)
        yield Progress(_STAGE, block.start, len(tokens))
    return crc
