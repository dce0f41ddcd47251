"""The word-level tokenizer of the book's section 2.3, for contrast with BPE.

It gives each distinct word of a corpus an ID. That is simple, but any word that the corpus lacks
becomes <|unk|>, and what it said is lost. BPE spells the same word from fragments.
"""

import re
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

from llmexplorer.core.base.packed import Packed
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.passages import MOST_DISTINCT_WORDS, passages, stopped_early
from llmexplorer.core.tokenizers.byte_level import END_OF_TEXT
from llmexplorer.core.tokenizers.vocabulary import Vocabulary

UNKNOWN = "<|unk|>"
_MARKS = ["--", *",.:;?_!\"()'"]


def split_into_words(text: str) -> list[str]:
    """Returns the words. Whitespace between them goes, and each mark stays as a word."""
    for mark in _MARKS:
        text = text.replace(mark, f" {mark} ")
    return text.split()


@dataclass(frozen=True, eq=False)
class WordLevel:
    entries: Packed  # the sorted words, then end-of-text and unknown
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

    def encode(self, text: str) -> tuple[list[int], list[int]]:
        """Returns the IDs, and the byte of `text` at which each word ends."""
        ids, ends, at = [], [], 0
        for word in split_into_words(re.sub(re.escape(END_OF_TEXT), r" \g<0> ", text)):
            at = text.index(word, at) + len(word)
            ids.append(self.id_of(word))
            ends.append(len(text[:at].encode("utf-8", "replace")))
        return ids, ends


def build_word_level(corpus: Corpus) -> Work[WordLevel]:
    distinct: set[str] = set()
    total, note = 0, ""
    for done, texts in passages(corpus):
        words = split_into_words(" ".join(texts))
        distinct.update(words)
        total += len(words)
        if len(distinct) > MOST_DISTINCT_WORDS and done < len(corpus):
            note = stopped_early(done, len(corpus))
            break
        yield Progress("Collecting words", done, len(corpus))
    entries = [word.encode() for word in [*sorted(distinct), END_OF_TEXT, UNKNOWN]]
    return WordLevel(Packed(entries), total, note)
