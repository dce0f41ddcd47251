"""The words of a corpus that take more than one token, and what they cost."""

import csv
import io
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from llmexplorer.core.base.arrays import Ids, Indices
from llmexplorer.core.base.packed import Packed
from llmexplorer.core.base.safe_writing import write_whole
from llmexplorer.core.base.visible import spreadsheet_safe
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.passages import MOST_DISTINCT_WORDS, passages, stopped_early
from llmexplorer.core.tokenizers.base import Tokenizer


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
    counts: Counter[str] = Counter()
    began, next_report = time.monotonic(), 0.5
    for done, texts in passages(corpus):
        for text in texts:
            counts.update(corpus.tokenizer.pre_tokens(text))
        if len(counts) > MOST_DISTINCT_WORDS and done < len(corpus):
            return _table(counts, corpus.tokenizer, stopped_early(done, len(corpus)))
        so_far = None
        if with_partials and time.monotonic() - began > next_report:
            so_far = _table(counts, corpus.tokenizer, "Still counting.")
            next_report = 3 * (time.monotonic() - began)  # a table takes a while to make
        yield Progress("Counting words", done, len(corpus), so_far)
    return _table(counts, corpus.tokenizer)


def _table(counts: Counter[str], tokenizer: Tokenizer, note: str = "") -> SplitWords:
    words = sorted(counts, key=lambda word: word.lstrip(" ").casefold())
    ids, sizes = tokenizer.encode_words(words)
    is_split = sizes > 1
    words = [words[row] for row in np.flatnonzero(is_split).tolist()]
    return SplitWords(
        Packed([word.encode() for word in words]),
        np.array([counts[word] for word in words], np.int64),
        sizes[is_split],
        np.cumsum(sizes[is_split]),
        ids[np.repeat(is_split, sizes)],
        note,
    )


def save_csv(table: SplitWords, rows: Indices, tokenizer: Tokenizer, path: Path) -> Work[int]:
    """Writes the rows and returns their number. Excel needs the byte-order mark to see UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["word", "fragments", "ids", "count", "tokens"])
    for done, row in enumerate(rows.tolist()):
        ids, count = table.ids(row), int(table.counts[row])
        fragments = "|".join(map(tokenizer.vocabulary.spelling, ids))
        cells = map(spreadsheet_safe, [table.word(row), fragments, str(ids)])
        writer.writerow([*cells, count, count * len(ids)])
        if done % 4096 == 0:
            yield Progress("Saving", done, len(rows))
    write_whole(path, text.getvalue().encode("utf-8-sig"))
    return len(rows)
