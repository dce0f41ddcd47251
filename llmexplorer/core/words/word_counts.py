"""Count the words of a corpus, by any rule for splitting text into words.

The plain way decodes each passage and splits it. Where a rule has sure breaks, only the two ends of
a block go that way. Its middle is cut into stretches, each distinct stretch is split once, and its
repeats are only tallied. Both ways give the same words, counts and order after every block.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices
from llmexplorer.core.base.bulk import bulk_strings
from llmexplorer.core.base.bulk.packed import Packed
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import PassageReader, blocks_in
from llmexplorer.core.tokenizers.word_rules import WordRule
from llmexplorer.core.words.word_breaks import Middle, Stretches

MOST_DISTINCT_WORDS = 2_000_000
_MOST_WAITING_WORDS = 1_000_000  # they wait because numbering hashes all known words again
_NOTHING = np.empty(0, np.int64)


class WordCounts(NamedTuple):
    words: Packed  # in the order of their first places
    counts: Indices
    note: str = ""  # where counting stopped early, how far it came


class _Waiting(NamedTuple):
    """Words that have no row yet."""

    words: Packed
    counts: Indices | None  # None for the words of new stretches, which are tallied


class WordCounter:
    def __init__(self, corpus: Corpus, rule: WordRule, stops_early: bool = True) -> None:
        self._tokens, self._vocabulary = np.asarray(corpus.tokens), corpus.tokenizer.vocabulary
        self._rule, self._stops_early = rule, stops_early
        self._reader = PassageReader(self._vocabulary)
        self._words, self._note = Packed([]), ""
        self._counts = np.zeros(0, np.int64)  # without what waits, or is still in a tally
        self._waiting: list[_Waiting] = []
        self._waiting_words = 0
        self._lone_times = np.zeros(len(self._vocabulary), np.int64)  # of stretches of one token
        self._stretch_times = np.zeros(0, np.int64)  # of the numbered stretches
        self._stretch_sizes: list[Indices] = []  # how many words each of those has
        self._stretch_rows: list[Ids] = []  # and which

    def read(self, *spans: range) -> Iterator[int]:
        """Counts these tokens. After each block, yields the index of the token that follows it."""
        blocks = [block for span in spans for block in blocks_in(span)]
        parts = [self._tokens[block.start : block.stop] for block in blocks]
        stops = {span.stop for span in spans}
        for block, tokens, middle in zip(blocks, parts, self._middles(parts), strict=False):
            if middle and middle.span.start:
                self._count_plainly(tokens[: middle.span.start], is_last=True)
                self._tally(tokens, middle)
            tail = tokens[middle.span.stop :] if middle else tokens
            self._count_plainly(tail, is_last=block.stop in stops)
            if self._waiting_words > _MOST_WAITING_WORDS:
                self._number_waiting_words()
            if self._stops_early and block.stop < len(self._tokens) and self._has_too_many():
                self._note = (
                    f"Counted in the first {block.stop / len(self._tokens) * 100:.0f} % of the "
                    f"corpus, where the limit of {MOST_DISTINCT_WORDS:,} distinct words was "
                    f"reached."
                )
                return
            yield block.stop

    def result(self) -> WordCounts:
        """Returns the counts so far. Reading may go on afterwards."""
        self._settle_tallies()
        return WordCounts(self._words, self._counts.copy(), self._note)

    def _middles(self, blocks: Sequence[Ids]) -> Iterator[Middle | None]:
        if not self._rule.breaks or len(blocks) < 2:
            return repeat(None)
        return Stretches(self._vocabulary, self._rule.breaks).middles(blocks)

    def _has_too_many(self) -> bool:
        if len(self._words) + self._waiting_words > MOST_DISTINCT_WORDS:
            self._number_waiting_words()
        return len(self._words) > MOST_DISTINCT_WORDS

    def _count_plainly(self, tokens: Ids, is_last: bool) -> None:
        texts = self._reader.read(tokens, is_last)
        counts = Counter(chain.from_iterable(map(self._rule.split, texts)))
        words = Packed(list(map(str.encode, counts)))
        self._add(words, np.fromiter(counts.values(), np.int64, len(counts)))

    def _tally(self, tokens: Ids, middle: Middle) -> None:
        if middle.starts_afresh:
            self._settle_tallies()
            self._stretch_sizes, self._stretch_rows = [], []
        if middle.new_texts:
            words, sizes = _split_each(middle.new_texts, self._rule)
            self._add(words, None)
            self._stretch_sizes.append(sizes)
            needed = int(middle.numbers.max()) + 1
            if needed > len(self._stretch_times):  # it grows in leaps, to be copied seldom
                self._stretch_times = np.pad(self._stretch_times, (0, needed))
        np.add.at(self._stretch_times, middle.numbers, 1)
        np.add.at(self._lone_times, tokens[middle.span], 1)
        np.subtract.at(self._lone_times, middle.numbered_tokens, 1)

    def _settle_tallies(self) -> None:
        """Moves the tallies of the stretches to their words."""
        ids = np.flatnonzero(self._lone_times * ~self._vocabulary.is_special)
        if len(ids):
            pieces = Packed.cut_at(*self._vocabulary.bytes_and_offsets(ids))
            words, sizes = _split_each(pieces, self._rule)
            self._add(words, self._lone_times[ids].repeat(sizes))
        self._number_waiting_words()
        sizes = np.concatenate([_NOTHING, *self._stretch_sizes])
        rows = np.concatenate([_NOTHING, *self._stretch_rows])
        np.add.at(self._counts, rows, self._stretch_times[: len(sizes)].repeat(sizes))
        self._lone_times[:] = self._stretch_times[:] = 0

    def _add(self, words: Packed, counts: Indices | None) -> None:
        if words:
            self._waiting.append(_Waiting(words, counts))
            self._waiting_words += len(words)

    def _number_waiting_words(self) -> None:
        groups = [self._words, *(waiting.words for waiting in self._waiting)]
        self._words, all_rows = bulk_strings.numbered(groups)
        self._counts = np.pad(self._counts, (0, len(self._words) - len(self._counts)))
        for waiting, rows in zip(self._waiting, all_rows[1:], strict=True):
            if waiting.counts is None:
                self._stretch_rows.append(rows)
            else:
                np.add.at(self._counts, rows, waiting.counts)
        self._waiting, self._waiting_words = [], 0


def _split_each(texts: Packed, rule: WordRule) -> tuple[Packed, Indices]:
    """Returns the words of these texts in their order, and how many each text has."""
    doubtful = bulk_strings.rows_unlike(texts, rule.one_word)
    starts, stops = texts.offsets[doubtful].tolist(), texts.offsets[doubtful + 1].tolist()
    split = [
        rule.split(texts.data[start:stop].decode("utf-8", "replace"))
        for start, stop in zip(starts, stops, strict=True)
    ]
    sizes, is_doubtful = np.ones(len(texts), np.int64), np.zeros(len(texts), np.bool_)
    sizes[doubtful], is_doubtful[doubtful] = list(map(len, split)), True
    found = Packed(list(map(str.encode, chain.from_iterable(split))))
    # A word is a whole text, or else the next of those that were found.
    rows = np.arange(len(texts)).repeat(sizes)
    rows[is_doubtful.repeat(sizes)] = len(texts) + np.arange(len(found))
    words = bulk_strings.taken(bulk_strings.joined([texts, found]), rows)
    return bulk_strings.without_leading_spaces(words) if rule.drops_spaces else words, sizes
