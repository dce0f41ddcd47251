"""Near copies: MinHash proposes candidates, and each is compared exactly with those that stay.

A shingle, a run of five words, counts as the upper 32 bits of its hash, made odd. Value i of a
signature takes the least product of a shingle and factor i, multiplies it by `_SCRAMBLE`, both
modulo 2^32, and keeps the upper 8 bits. Factor i is the upper 32 bits of `mixed(i)`, made odd.

Two documents of similarity s share one of the 16 bands of 4 with the chance 1 - (1 - s^4)^16:
99.98 % at 0.8. Among pages from one template, bands say little, since all pages share them. There
the rare shingles propose too.
"""

from collections import Counter, OrderedDict
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Flags, Indices, Records, records
from llmexplorer.core.base.bulk.span_hashes import Hashes
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.spreading import by_excerpts, on_a_worker
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.similarity.plain_words import SHINGLE_WORDS
from llmexplorer.core.similarity.word_hashes import DocumentWords, WordBlock, groups_of, mixed

VALUES, BANDS = 64, 16
_LOOKING = "Looking for near copies"
_SCRAMBLE = np.uint32(0x9E3779B1)
_CANDIDATE = np.dtype([("document", np.int64), ("signature", np.uint8, VALUES)])
LEAST_SIMILARITY = Fraction(4, 5)
# These three bound the work for one document, so that pages from one template take linear time.
# They are part of the result: changing one changes which documents stay.
_MOST_IN_BUCKET = 32  # the first that stay
_LEAST_AGREEMENT = 38  # values of 64; a pair at 0.8 has fewer once in 20,000 times
_MOST_COMPARED = 8  # those that agree best

_RARITIES = (16, 256, 4096)  # a shingle is rare up to so many uses; each gives its own keys
_KEYS_EACH = 8
_NO_KEY = 2**32 - 2  # even, as no product of odd numbers is
_MOST_COUNTER_BITS = 26

_MOST_SLOTS = 2**31 - 1  # of all buckets, whose starts are kept in 32 bits
_TOKENS_AT_ONCE = 1 << 18
_MOST_SHINGLE_BYTES = 160_000_000
_BYTES_OF_AN_ENTRY = 250
_CONFIRMING = "Confirming near copies"


def candidates_of(corpus: Corpus) -> Work[Records]:
    """Returns each `document` that shares a band with another, and its `signature`."""
    documents, signatures = yield from signatures_of(corpus)
    is_candidate = np.zeros(len(documents), np.bool_)
    for band in bands_of(signatures).T:
        order, is_first = sorted_band(band)
        is_candidate[order[~(is_first & np.roll(is_first, -1))]] = True
        yield Progress(_LOOKING)
    candidates = np.empty(int(is_candidate.sum()), _CANDIDATE)
    candidates["document"], candidates["signature"] = (
        documents[is_candidate],
        signatures[is_candidate],
    )
    return candidates


def signatures_of(corpus: Corpus) -> Work[tuple[Indices, NDArray[np.uint8]]]:
    """Returns the documents that have a shingle, and their signatures."""
    found = yield from by_excerpts(corpus, _LOOKING, _signatures_in)
    if len(found) == 1:
        return found[0]
    documents = np.concatenate([first + own for first, (own, _) in found.items()])
    return documents, np.concatenate([signatures for _, signatures in found.values()])


def _signatures_in(corpus: Corpus) -> Work[tuple[Indices, NDArray[np.uint8]]]:
    count = corpus.document_count
    documents, signatures = np.empty(count, np.int64), np.empty((count, VALUES), np.uint8)
    factors = _odd_halves(mixed(np.arange(VALUES, dtype=np.uint64)))
    filled, last_lows = 0, np.zeros(VALUES, np.uint32)
    for block in DocumentWords(corpus).blocks(np.arange(count)):
        shingles, counts = shingles_of(block)
        owners = block.owners[counts > 0]
        if len(owners):
            lows = _lows(_odd_halves(shingles), counts[counts > 0], factors)
            if filled and documents[filled - 1] == owners[0]:  # a long document goes on
                filled, lows = filled - 1, np.minimum(lows, last_lows)
            rows = slice(filled, filled + len(owners))
            documents[rows], signatures[rows] = owners, (lows * _SCRAMBLE) >> 24
            filled, last_lows = rows.stop, lows[-1]
        yield Progress(_LOOKING, int(block.owners[-1]), count)
    return documents[:filled], signatures[:filled]


def shingles_of(block: WordBlock) -> tuple[Hashes, Indices]:
    """Returns the hashes of all shingles, and how many each text has."""
    starts, counts = block.runs(SHINGLE_WORDS)
    return block.spans.between(starts, starts + SHINGLE_WORDS), counts


def bands_of(signatures: NDArray[np.uint8]) -> NDArray[np.uint32]:
    return signatures.view("<u4")


def sorted_band(band: NDArray[np.uint32]) -> tuple[Indices, Flags]:
    """Returns the rows in the order of their values, and which is the first with its value."""
    keys = band.astype(np.uint64) << np.uint64(32) | np.arange(len(band), dtype=np.uint64)
    keys.sort()  # several times faster than argsort
    is_first = np.diff((keys >> np.uint64(32)).astype(np.int64), prepend=-1) != 0
    return keys.astype(np.uint32).astype(np.int64), is_first


def _odd_halves(hashes: Hashes) -> NDArray[np.uint32]:
    return (hashes >> np.uint64(32)).astype(np.uint32) | np.uint32(1)


def _lows(
    shingles: NDArray[np.uint32], counts: Indices, factors: NDArray[np.uint32]
) -> NDArray[np.uint32]:
    """Returns for each text and factor the least product."""
    firsts, products = np.cumsum(counts) - counts, np.empty_like(shingles)
    lows = np.empty((len(factors), len(counts)), np.uint32)
    for factor, row in zip(factors, lows, strict=True):
        np.multiply(shingles, factor, out=products)
        np.minimum.reduceat(products, firsts, out=row)
    return lows.T


def near_copies(corpus: Corpus, candidates: Records, protected: int) -> Work[Records]:
    """Returns each `copy` with its `original`, the first that stays and is like it.

    The candidates come in the order of their right to stay. The first `protected` always do.
    Each choice rests on those before it, so a cluster cannot divide this.
    """
    return on_a_worker(corpus, _CONFIRMING, _confirmed, corpus, candidates, protected)


def _confirmed(corpus: Corpus, candidates: Records, protected: int) -> Work[Records]:
    documents = candidates["document"]
    signatures = np.ascontiguousarray(candidates["signature"])
    buckets, sets = _Buckets(bands_of(signatures)), _ShingleSets(corpus)
    rare_buckets = _Buckets((yield from _rare_keys(sets.words, documents[buckets.is_crowded])))
    places = np.cumsum(buckets.is_crowded) - 1  # among the crowded
    rows = np.flatnonzero((buckets.of_rows >= 0).any(axis=1))
    pairs: list[Indices] = [np.zeros((0, 2), np.int64)]
    for group in groups_of(sets.words.lengths[documents[rows]], _TOKENS_AT_ONCE):
        yield from sets.prepare(documents[rows[group]])
        found = []
        for row in rows[group].tolist():
            document, own = int(documents[row]), buckets.of_row(row)
            rare = rare_buckets.of_row(places[row]) if buckets.is_crowded[row] else []
            rivals = sorted(set(buckets.members(own))) if row >= protected else []
            likely = _likeliest(signatures, row, rivals).tolist() if rivals else []
            if rare and row >= protected:
                sharing = Counter(rare_buckets.members(rare)).most_common(_MOST_COMPARED)
                likely = sorted({*likely, *(other for other, _ in sharing)})
            for other in documents[likely].tolist() if likely else ():
                if _are_alike(sets.of(document), sets.of(other)):
                    found.append((document, other))
                    sets.forget(document)
                    break
            else:
                buckets.add(own, row)
                rare_buckets.add(rare, row)
        pairs.append(np.array(found, np.int64).reshape(-1, 2))
        yield Progress(_CONFIRMING, group.stop, len(rows))
    copies, originals = np.concatenate(pairs).T
    return records(copy=copies, original=originals)


def _rare_keys(words: DocumentWords, documents: Indices) -> Work[NDArray[np.uint32]]:
    """Returns for each document MinHash values of the shingles that it shares with only a few."""
    keys = np.full((len(documents), len(_RARITIES), _KEYS_EACH), _NO_KEY, np.uint32)
    bits = min(_MOST_COUNTER_BITS, int(words.lengths[documents].sum()).bit_length() + 3)
    uses, shift = np.zeros(1 << bits, np.uint16), np.uint64(64 - bits)
    for block in words.blocks(documents):
        slots, times = np.unique(shingles_of(block)[0] >> shift, return_counts=True)
        uses[slots] = (uses[slots] + times).clip(max=_RARITIES[-1] + 1)
        yield Progress(_CONFIRMING)
    factors = _odd_halves(mixed(np.arange(keys.shape[1] * _KEYS_EACH, dtype=np.uint64)))
    order = np.argsort(documents)
    ordered = documents[order]
    for block in words.blocks(documents):
        shingles, counts = shingles_of(block)
        rows = np.repeat(order[ordered.searchsorted(block.owners)], counts)
        used = uses[shingles >> shift]
        for tier, own_factors in enumerate(factors.reshape(-1, _KEYS_EACH)):
            is_rare = (used > 1) & (used <= _RARITIES[tier])
            owners = rows[is_rare]
            firsts = np.flatnonzero(np.diff(owners, prepend=-1))
            sizes = np.diff(firsts, append=len(owners))
            lows = _lows(_odd_halves(shingles[is_rare]), sizes, own_factors)
            keys[owners[firsts], tier] = np.minimum(keys[owners[firsts], tier], lows)
        yield Progress(_CONFIRMING)
    return keys.reshape(len(documents), len(factors))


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

    def __init__(self, bands: NDArray[np.uint32]) -> None:
        self.of_rows = np.empty(bands.shape, np.int32)  # starts; -1 where alone
        self.is_crowded = np.zeros(len(bands), np.bool_)  # with more rivals than are compared
        used = 0
        for band, column in zip(bands.T, self.of_rows.T, strict=True):
            order, is_first = sorted_band(band)
            sizes = np.diff(np.flatnonzero(is_first), append=len(order))
            self.is_crowded[order] |= np.repeat(sizes > _MOST_COMPARED, sizes)
            is_shared = (sizes > 1) & (band[order[is_first]] != _NO_KEY)
            room = np.where(is_shared, 1 + sizes.clip(max=_MOST_IN_BUCKET), 0)
            starts = np.where(is_shared, used + np.cumsum(room) - room, -1)
            column[order] = np.repeat(starts, sizes)
            used += int(room.sum())
            if used > _MOST_SLOTS:
                raise ExplorerError(
                    f"{len(bands):,} documents resemble others, which is too many to compare "
                    f"at once. Drop near copies from the files in several parts."
                )
        self._slots = np.zeros(used, np.int32).data

    def of_row(self, row: int) -> list[int]:
        return [start for start in self.of_rows[row].tolist() if start >= 0]

    def members(self, buckets: list[int]) -> list[int]:
        """Returns a row once for each of these buckets that it is in."""
        slots = self._slots
        rows: list[int] = []
        for start in buckets:
            if count := slots[start]:
                rows.extend(slots[start + 1 : start + 1 + count])
        return rows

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
                yield Progress(_CONFIRMING)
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
