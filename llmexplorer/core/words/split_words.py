"""The words of a corpus that take more than one token, and what they cost."""

import csv
import io
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress, pairwise
from pathlib import Path

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices, pieces_of
from llmexplorer.core.base.bulk import bulk_strings
from llmexplorer.core.base.bulk.packed import Packed
from llmexplorer.core.base.disk.safe_writing import write_whole
from llmexplorer.core.base.visible import spreadsheet_safe
from llmexplorer.core.base.work import Progress, Work, finish
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.word_rules import rule_of
from llmexplorer.core.words.word_counts import WordCounter, WordCounts

_WORDS_AT_ONCE = 1 << 15


@dataclass(frozen=True, eq=False)
class SplitWords:
    """A table of words in alphabetical order. They are pre-tokens: " cat" and "cat" differ."""

    words: Packed
    counts: Indices
    fragment_counts: Indices
    fragment_ends: Indices
    fragments: Ids
    note: str = ""

    @property
    def tokens_spent(self) -> Indices:
        return self.counts * self.fragment_counts

    def word(self, row: int) -> str:
        return str(self.words[row], "utf-8")

    def ids(self, row: int) -> list[int]:
        end = self.fragment_ends[row]
        listed: list[int] = self.fragments[end - self.fragment_counts[row] : end].tolist()
        return listed

    def listed(self, rows: Indices) -> Iterator[tuple[str, list[int], int]]:
        """Yields the word, the IDs and the count of each row, faster than one at a time."""
        for some in np.split(rows, range(_WORDS_AT_ONCE, len(rows), _WORDS_AT_ONCE)):
            words = bulk_strings.decoded(bulk_strings.taken(self.words, some))
            ids = _runs(
                self.fragments, self.fragment_ends[some], self.fragment_counts[some]
            ).tolist()
            spans = pairwise([0, *self.fragment_counts[some].cumsum().tolist()])
            listed = [ids[start:stop] for start, stop in spans]
            yield from zip(words, listed, self.counts[some].tolist(), strict=True)

    def rows(self, containing: str = "", by: str = "tokens", descending: bool = True) -> Indices:
        """Returns the matching rows, sorted by "word", "fragments", "count" or "tokens"."""
        rows = self.words.containing(containing)
        keys = {
            "fragments": self.fragment_counts,
            "count": self.counts,
            "tokens": self.tokens_spent,
        }
        key = keys[by][rows] if by in keys else rows
        return rows[np.argsort(-key if descending else key, kind="stable")]


def count_split_words(corpus: Corpus, with_partials: bool = False) -> Work[SplitWords]:
    tokenizer = corpus.tokenizer
    counter = WordCounter(corpus, rule_of(tokenizer.pre_tokens, tokenizer.patterns))
    began, next_report = time.monotonic(), 0.5
    for done in counter.read(range(len(corpus))):
        so_far = None
        if with_partials and time.monotonic() - began > next_report:
            so_far = finish(_table(counter.result()._replace(note="Still counting."), tokenizer))
            next_report = 3 * (time.monotonic() - began)  # a table takes a while to make
        yield Progress("Counting words", done, len(corpus), so_far)
    return (yield from _table(counter.result(), tokenizer))


def _table(counted: WordCounts, tokenizer: Tokenizer) -> Work[SplitWords]:
    """Words that differ only in case or a leading space stay in the order of their first places."""
    tokenizer.prepare_for(len(counted.words.data))
    all_ids: list[Ids] = [np.empty(0, np.uint32)]
    all_sizes, keys = [np.empty(0, np.int64)], []
    for some in pieces_of(range(len(counted.words)), _WORDS_AT_ONCE):
        rows = np.arange(some.start, some.stop)
        words = bulk_strings.decoded(bulk_strings.taken(counted.words, rows))
        ids, sizes = tokenizer.encode_words(words)
        all_ids.append(ids)
        all_sizes.append(sizes)
        split = compress(words, (sizes > 1).tolist())
        keys.append(Packed([word.lstrip(" ").casefold().encode() for word in split]))
        yield Progress("Spelling words", some.stop, len(counted.words))
    ids, sizes = np.concatenate(all_ids), np.concatenate(all_sizes)
    rows = np.flatnonzero(sizes > 1)[bulk_strings.sorting_order(bulk_strings.joined(keys))]
    return SplitWords(
        bulk_strings.taken(counted.words, rows),
        counted.counts[rows],
        sizes[rows],
        np.cumsum(sizes[rows]),
        _runs(ids, np.cumsum(sizes)[rows], sizes[rows]),
        counted.note,
    )


def _runs(ids: Ids, ends: Indices, lengths: Indices) -> Ids:
    """Returns the runs of `ids` that have these ends and lengths, one after another."""
    places = np.repeat(ends - np.cumsum(lengths), lengths)
    places += np.arange(len(places))
    return ids[places]


def save_csv(table: SplitWords, rows: Indices, tokenizer: Tokenizer, path: Path) -> Work[int]:
    """Writes the rows and returns their number. Excel needs the byte-order mark to see UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["word", "fragments", "ids", "count", "tokens"])
    for done, (word, ids, count) in enumerate(table.listed(rows)):
        fragments = "|".join(map(tokenizer.vocabulary.spelling, ids))
        cells = map(spreadsheet_safe, [word, fragments, str(ids)])
        writer.writerow([*cells, count, count * len(ids)])
        if done % 4096 == 0:
            yield Progress("Saving", done, len(rows))
    write_whole(path, text.getvalue().encode("utf-8-sig"))
    return len(rows)
