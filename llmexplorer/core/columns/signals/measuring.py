"""Run a measure over a corpus, on every core or on the cluster, and keep its result by file."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from itertools import chain

import numpy as np

from llmexplorer.core.base.arrays import Records, token_blocks
from llmexplorer.core.base.parallel.child_pool import CHILDREN
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache import by_file
from llmexplorer.core.cache.results import FEW_TOKENS, Array, ResultCache
from llmexplorer.core.cache.spreading import excerpt_of, spread
from llmexplorer.core.cluster.tasks import Tasks
from llmexplorer.core.columns.signals.measures import Measure, measure_of
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import text_length, text_readers

_LONG_TOKENS = 1 << 19  # a longer document is read in pieces
_DOCUMENTS_AT_ONCE = 1_000_000  # whose results come back from a cluster together
_CANCEL_CHECK_SECONDS = 0.03
Deliver = Callable[[int, Records], object]  # takes a stretch's place in the list, and its signals


def signal_values(cache: ResultCache, name: str) -> Work[Array]:
    """Returns the signal `name` of each document. Those that share its work are kept too."""
    corpus, measure = cache.corpus, measure_of(name)
    if corpus.tables.lease and corpus.complete and len(corpus) > FEW_TOKENS:
        stretches = yield from cache.find(by_file.stretches_of)
        keys = by_file.keys_of(stretches, measure.key)
        found = by_file.load(keys, name)
        if missing := [place for place, each in enumerate(found) if each is None]:
            wanted = [(range(*stretches["documents"][place]), keys[place]) for place in missing]
            yield from cache.run(_measure_and_store, corpus, measure, wanted)
            found = by_file.load(keys, name)
        if len(loaded := [each for each in found if each is not None]) == len(keys):
            return np.concatenate(loaded)
    table = yield from cache.find(_measure_whole, measure)  # it is small, or the disk is full
    return table[name].copy()


def _measure_whole(corpus: Corpus, measure: Measure) -> Work[Records]:
    if not corpus.document_count:
        return measure.of_texts([b""])[:0]
    tables: list[Records] = []
    everything = [range(corpus.document_count)]
    yield from _measure(corpus, measure, everything, lambda _, table: tables.append(table))
    return tables[0]


def _measure_and_store(
    corpus: Corpus, measure: Measure, wanted: list[tuple[range, str]]
) -> Work[None]:
    stretches = [documents for documents, _ in wanted]

    def store(place: int, table: Records) -> None:
        by_file.store(wanted[place][1], table)

    if corpus.cluster is None:
        yield from _measure(corpus, measure, stretches, store)
        return
    rounds = np.cumsum(list(map(len, stretches))) // _DOCUMENTS_AT_ONCE
    for each in np.unique(rounds):
        places = np.flatnonzero(rounds == each).tolist()
        items = [stretches[place] for place in places]
        tasks = Tasks(measure.stage, _on_a_worker, (corpus, measure), items)
        for place, table in zip(places, (yield from spread(corpus.cluster, tasks)), strict=True):
            store(place, table)


def _on_a_worker(corpus: Corpus, measure: Measure, documents: range) -> Work[Records]:
    tables = []
    for _, block in _blocks(corpus, documents):
        if isinstance(block, list):
            tables.append(measure.of_texts(block))
        else:
            tables.append((yield from _measure_long(corpus, measure, block, 0, len(corpus))))
        yield Progress(measure.stage)
    return np.concatenate(tables)


def _measure(
    corpus: Corpus, measure: Measure, stretches: list[range], deliver: Deliver
) -> Work[None]:
    """Delivers each stretch as soon as it is whole, so that a cancelled run keeps those."""
    total = sum(corpus.document(s[-1]).stop - corpus.document(s[0]).start for s in stretches)
    call = measure.of_texts if total <= FEW_TOKENS else partial(CHILDREN.call, measure.of_texts)
    blocks = chain.from_iterable(
        ((place, *block) for block in _blocks(corpus, documents))
        for place, documents in enumerate(stretches)
    )
    running: deque[tuple[int, int, Future[Records] | range]] = deque()
    tables: list[Records] = []
    done = 0
    # The children end first, which frees the threads that wait for them.
    with ThreadPoolExecutor(CHILDREN.most) as threads, CHILDREN:
        while True:
            while len(running) < 2 * CHILDREN.most and (coming := next(blocks, None)):
                place, size, block = coming
                job = threads.submit(call, block) if isinstance(block, list) else block
                running.append((place, size, job))
            if not running:
                return
            place, size, job = running[0]
            try:
                yield Progress(measure.stage, done, total)
                if isinstance(job, range):
                    tables.append((yield from _measure_long(corpus, measure, job, done, total)))
                else:
                    while wait([job], _CANCEL_CHECK_SECONDS).not_done:
                        yield Progress(measure.stage, done, total)
                    tables.append(job.result())
            except BaseException:
                threads.shutdown(wait=False, cancel_futures=True)
                raise
            running.popleft()
            done += size
            if sum(map(len, tables)) == len(stretches[place]):
                deliver(place, np.concatenate(tables))
                tables = []


def _blocks(corpus: Corpus, documents: range) -> Iterator[tuple[int, list[bytes] | range]]:
    """Yields each block's number of tokens, and its texts, or where its one long text lies."""
    for some, read in text_readers(excerpt_of(corpus, documents)):
        first = documents[some[0]]
        start, stop = corpus.document(first).start, corpus.document(documents[some[-1]]).stop
        is_long = len(some) == 1 and stop - start > _LONG_TOKENS
        yield stop - start, range(start, start + text_length(corpus, first)) if is_long else read()


def _measure_long(
    corpus: Corpus, measure: Measure, span: range, done: int, total: int
) -> Work[Records]:
    def pieces() -> Iterator[bytes]:
        nonlocal done
        for ids in token_blocks(corpus.tokens, span):
            done += len(ids)
            yield corpus.tokenizer.vocabulary.bytes_of(ids)

    return measure.of_pieces(pieces(), lambda: Progress(measure.stage, done, total))
