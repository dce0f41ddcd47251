"""Decide which candidates are near copies: each is compared exactly with documents that stay."""

from collections import OrderedDict
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Indices, Records, records
from llmexplorer.core.base.bulk.span_hashes import Hashes
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.spreading import on_a_worker
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.similarity.signatures import BANDS, bands_of, shingles_of, sorted_band
from llmexplorer.core.similarity.word_hashes import DocumentWords, groups_of

LEAST_SIMILARITY = Fraction(4, 5)
# These three bound the work for one document, so that pages from one template take linear time.
# They are part of the result: changing one changes which documents stay.
_MOST_IN_BUCKET = 32  # the first that stay
_LEAST_AGREEMENT = 38  # values of 64; a pair at 0.8 has fewer once in 20,000 times
_MOST_COMPARED = 8  # those that agree best

_MOST_SLOTS = 2**31 - 1  # of all buckets, whose starts are kept in 32 bits
_TOKENS_AT_ONCE = 1 << 18
_MOST_SHINGLE_BYTES = 160_000_000
_BYTES_OF_AN_ENTRY = 250
_STAGE = "Confirming near copies"


def near_copies(corpus: Corpus, candidates: Records, protected: int) -> Work[Records]:
    """Returns each `copy` with its `original`, the first that stays and is like it.

    The candidates come in the order of their right to stay. The first `protected` always do.
    Each choice rests on those before it, so a cluster cannot divide this.
    """
    return on_a_worker(corpus, _STAGE, _confirmed, corpus, candidates, protected)


def _confirmed(corpus: Corpus, candidates: Records, protected: int) -> Work[Records]:
    documents = candidates["document"]
    signatures = np.ascontiguousarray(candidates["signature"])
    buckets, sets = _Buckets(signatures), _ShingleSets(corpus)
    rows = np.flatnonzero((buckets.of_rows >= 0).any(axis=1))
    pairs: list[Indices] = [np.zeros((0, 2), np.int64)]
    for group in groups_of(sets.words.lengths[documents[rows]], _TOKENS_AT_ONCE):
        yield from sets.prepare(documents[rows[group]])
        found = []
        for row in rows[group].tolist():
            document, own = int(documents[row]), buckets.of_row(row)
            rivals = buckets.members(own) if row >= protected else []
            for other in documents[_likeliest(signatures, row, rivals)].tolist() if rivals else ():
                if _are_alike(sets.of(document), sets.of(other)):
                    found.append((document, other))
                    sets.forget(document)
                    break
            else:
                buckets.add(own, row)
        pairs.append(np.array(found, np.int64).reshape(-1, 2))
        yield Progress(_STAGE, group.stop, len(rows))
    copies, originals = np.concatenate(pairs).T
    return records(copy=copies, original=originals)


def _likeliest(signatures: NDArray[np.uint8], row: int, rivals: list[int]) -> Indices:
    """Returns the rivals that are worth comparing, in their order."""
    rows = np.array(rivals)
    agreement = (signatures.take(rows, axis=0) == signatures[row]).sum(axis=1)
    is_close = agreement >= _LEAST_AGREEMENT
    close: Indices = rows[is_close]
    if len(close) > _MOST_COMPARED:
        return np.sort(close[np.argsort(-agreement[is_close], kind="stable")[:_MOST_COMPARED]])
    return close


def _are_alike(ours: Hashes, theirs: Hashes) -> bool:
    both = np.concatenate([ours, theirs])
    both.sort(kind="stable")  # merges the two sorted halves
    shared = int(np.count_nonzero(both[1:] == both[:-1]))
    either = len(both) - shared
    return shared * LEAST_SIMILARITY.denominator >= either * LEAST_SIMILARITY.numerator


class _Buckets:
    """For each value of a band that several rows have, the rows that stay so far.

    All buckets lie in one array, each as its count and then its rows: lists would take
    ten times the memory.
    """

    def __init__(self, signatures: NDArray[np.uint8]) -> None:
        self.of_rows = np.empty((len(signatures), BANDS), np.int32)  # starts; -1 where alone
        used = 0
        for band, column in zip(bands_of(signatures).T, self.of_rows.T, strict=True):
            order, is_first = sorted_band(band)
            sizes = np.diff(np.flatnonzero(is_first), append=len(order))
            room = np.where(sizes > 1, 1 + sizes.clip(max=_MOST_IN_BUCKET), 0)
            starts = np.where(sizes > 1, used + np.cumsum(room) - room, -1)
            column[order] = np.repeat(starts, sizes)
            used += int(room.sum())
            if used > _MOST_SLOTS:
                raise ExplorerError(
                    f"{len(signatures):,} documents resemble others, which is too many to compare "
                    f"at once. Drop near copies from the files in several parts."
                )
        self._slots = np.zeros(used, np.int32).data

    def of_row(self, row: int) -> list[int]:
        return [start for start in self.of_rows[row].tolist() if start >= 0]

    def members(self, buckets: list[int]) -> list[int]:
        slots = self._slots
        rows: set[int] = set()
        for start in buckets:
            if count := slots[start]:
                rows.update(slots[start + 1 : start + 1 + count])
        return sorted(rows)

    def add(self, buckets: list[int], row: int) -> None:
        slots = self._slots
        for start in buckets:
            if slots[start] < _MOST_IN_BUCKET:
                slots[start] += 1
                slots[start + slots[start]] = row


class _ShingleSets:
    """Documents' distinct shingles, sorted. What is not used for long is forgotten."""

    def __init__(self, corpus: Corpus) -> None:
        self.words = DocumentWords(corpus)
        self._known: OrderedDict[int, Hashes] = OrderedDict()
        self._bytes = 0

    def prepare(self, documents: Indices) -> Iterator[Progress]:
        """Finds many sets at once, which is far quicker than one by one."""
        parts: dict[int, list[Hashes]] = {}
        for block in self.words.blocks(documents):
            shingles, counts = shingles_of(block)
            start = 0
            for owner, stop in zip(block.owners.tolist(), np.cumsum(counts).tolist(), strict=True):
                parts.setdefault(owner, []).append(shingles[start:stop])
                start = stop
            if len(documents) == 1:  # it may be long
                yield Progress(_STAGE)
        while self._bytes > _MOST_SHINGLE_BYTES:
            self.forget(next(iter(self._known)))
        for document, pieces in parts.items():
            shingles = np.concatenate(pieces)
            shingles.sort()
            is_new = np.ones(len(shingles), np.bool_)
            np.not_equal(shingles[1:], shingles[:-1], out=is_new[1:])
            self._known[document] = distinct = shingles[is_new]
            self._bytes += distinct.nbytes + _BYTES_OF_AN_ENTRY

    def of(self, document: int) -> Hashes:
        if document not in self._known:
            list(self.prepare(np.array([document])))
        self._known.move_to_end(document)
        return self._known[document]

    def forget(self, document: int) -> None:
        if (shingles := self._known.pop(document, None)) is not None:
            self._bytes -= shingles.nbytes + _BYTES_OF_AN_ENTRY
