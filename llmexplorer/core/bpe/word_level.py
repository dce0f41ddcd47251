"""The word-level tokenizer of the book's section 2.3, for contrast with BPE.

It gives each distinct word of a corpus an ID. That is simple, but any word that the corpus lacks
becomes <|unk|>, and what it said is lost. BPE spells the same word from fragments.
"""

import re
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.bulk import bulk_strings
from llmexplorer.core.base.bulk.packed import Packed
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.tokenizers.byte_level import END_OF_TEXT
from llmexplorer.core.tokenizers.vocabulary import Vocabulary
from llmexplorer.core.tokenizers.word_rules import ANY, BLANKS, Break, WordRule
from llmexplorer.core.words.word_counts import WordCounter

UNKNOWN = "<|unk|>"
_SINGLE_MARKS = ",.:;?_!\"()'"
_MARKS = ["--", *_SINGLE_MARKS]


def split_into_words(text: str) -> list[str]:
    """Returns the words. Whitespace between them goes, and each mark stays as a word."""
    for mark in _MARKS:
        if mark in text:
            text = text.replace(mark, f" {mark} ")
    return text.split()


def pattern_of(word: str) -> str:
    """Returns a pattern that finds the word only where `split_into_words` gives it."""
    if word in _MARKS:
        return re.escape(word)
    inside = rf"[^\s{_SINGLE_MARKS}]"
    # Dashes pair off from the left, so an odd one starts the next word.
    before = rf"(?:(?<!{inside})|(?<=(?<!-)(?:--)+))"
    after = rf"(?:(?!{inside})|(?<!-)(?=--))"
    return before + re.escape(word) + after


@dataclass(frozen=True, eq=False)
class WordLevel:
    entries: Packed  # the sorted words, then end-of-text and unknown
    counts: Indices  # of each word, without the two special entries
    word_tokens: int  # the length of the corpus in words
    note: str = ""

    @property
    def distinct_words(self) -> int:
        return len(self.entries) - 2

    @cached_property
    def vocabulary(self) -> Vocabulary:
        specials = {END_OF_TEXT: self.distinct_words, UNKNOWN: self.distinct_words + 1}
        return Vocabulary(self.entries, specials, unknown_id=specials[UNKNOWN])

    def id_of(self, word: str) -> int:
        data = word.encode("utf-8", "replace")
        place = bisect_left(self.entries, data, hi=self.distinct_words)
        if self.entries[place] == data:
            return place
        return self.vocabulary.specials[END_OF_TEXT if word == END_OF_TEXT else UNKNOWN]

    def look_up(self, query: str, by_count: bool = False, descending: bool = False) -> Indices:
        """Returns the IDs of the entries that hold `query`, after the one whose ID it is."""
        ids = self.entries.containing(query)
        key = np.append(self.counts, [0, 0])[ids] if by_count else ids
        ids = ids[np.argsort(-key if descending else key, kind="stable")]
        if query.strip().isdecimal() and len(query) < 12 and int(query) < len(self.entries):
            return np.append(int(query), ids[ids != int(query)])
        return ids

    def encode(self, text: str) -> tuple[list[int], list[int]]:
        """Returns the IDs, and the byte of `text` at which each word ends."""
        ids, ends, at = [], [], 0
        for word in split_into_words(re.sub(re.escape(END_OF_TEXT), r" \g<0> ", text)):
            at = text.index(word, at) + len(word)
            ids.append(self.id_of(word))
            ends.append(len(text[:at].encode("utf-8", "replace")))
        return ids, ends


# For speed only: a word ends on both sides of a blank or a single mark, and a text that has neither
# is one word, unless it has two dashes in a row.
_PARTING = BLANKS + _SINGLE_MARKS.encode()
RULE = WordRule(
    split_into_words,
    breaks=[Break(ANY, _PARTING), Break(_PARTING, ANY)],
    one_word=rf" ?-?(?:[^\x00- \x7f-\xff{_SINGLE_MARKS}-]-?)+",
    drops_spaces=True,
)


def build_word_level(corpus: Corpus) -> Work[WordLevel]:
    counter = WordCounter(corpus, RULE)
    for done in counter.read(range(len(corpus))):
        yield Progress("Collecting words", done, len(corpus))
    words, counts, note = counter.result()
    in_order = bulk_strings.sorting_order(words)
    specials = Packed([END_OF_TEXT.encode(), UNKNOWN.encode()])
    entries = bulk_strings.joined([bulk_strings.taken(words, in_order), specials])
    return WordLevel(entries, counts[in_order], int(counts.sum()), note)
