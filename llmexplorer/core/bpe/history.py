"""What a training learned: step through its merges, tell them in words, or save a tokenizer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from llmexplorer.core.base.arrays import Indices, Records
from llmexplorer.core.base.bulk.packed import Packed
from llmexplorer.core.base.disk.files import open_regular
from llmexplorer.core.base.disk.safe_writing import write_whole
from llmexplorer.core.base.errors import ExplorerError, already_exists, explained
from llmexplorer.core.base.units import counted
from llmexplorer.core.bpe.merging import Merge, merge_bytes, single_bytes
from llmexplorer.core.bpe.plain_trainer import BYTE_VALUES, LEADERS, Pair, PairCount, Step
from llmexplorer.core.corpus.corpus import Corpus, refuse_sources
from llmexplorer.core.tokenizers import byte_level
from llmexplorer.core.tokenizers.base import MergeRule
from llmexplorer.core.tokenizers.pre_tokens import GPT2_PATTERN, PreTokenizer
from llmexplorer.core.tokenizers.vocabulary import Vocabulary

PRE_TOKENIZER = PreTokenizer(GPT2_PATTERN)
_PAIR_COUNT = np.dtype([(name, np.int64) for name in PairCount._fields])
_NO_PAIR = PairCount(0, 0, times=0)
FEW_WORDS = 24  # distinct ones: a text with no more is shown whole
_LONGEST_EXAMPLE = 300  # bytes
_ENOUGH_EFFORT = 10_000  # splitting a word takes the square of its length
_MOST_TRIED = 400  # words, in the search for examples of a token


class Example(NamedTuple):
    """A word of the text, as it was split at some step."""

    ids: list[int]
    times: int


@dataclass(frozen=True, eq=False)
class History:
    """The steps of one training, in arrays, which pass quickly from one process to another."""

    leaders: Records  # a row of PairCount for each step, padded with _NO_PAIR
    lengths: Indices  # the tokens in the text after 0, 1, 2... merges
    notes: list[str]
    # The distinct words: a few as they come in the text, or many with the most frequent first.
    words: Packed = field(default_factory=lambda: Packed([]))
    word_counts: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    sample_note: str = ""  # the one of the notes that holds at every step

    @classmethod
    def of(cls, steps: list[Step], first_length: int, notes: list[str]) -> Self:
        numbers: list[int] = []
        for step in steps:
            for leader in step.leaders:
                numbers += leader
            for _ in range(LEADERS - len(step.leaders)):
                numbers += _NO_PAIR
        leaders = np.array(numbers, np.int64).view(_PAIR_COUNT).reshape(-1, LEADERS)
        return cls(leaders, np.array([first_length, *(step.tokens_after for step in steps)]), notes)

    @property
    def merge_count(self) -> int:
        return len(self.leaders)

    @property
    def merged(self) -> Records:
        """The PairCount that each step chose."""
        return self.leaders[:, 0]

    def leaders_after(self, merge_count: int) -> list[PairCount]:
        """Returns the most frequent pairs after this many merges. The first is merged next."""
        if merge_count >= self.merge_count:
            return []
        leaders = map(PairCount._make, self.leaders[merge_count].tolist())
        return [leader for leader in leaders if leader.times]

    @cached_property
    def _pairs(self) -> list[Pair]:
        return list(zip(self.merged["left"].tolist(), self.merged["right"].tolist(), strict=True))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        pieces = single_bytes(bytes(range(BYTE_VALUES)))
        for left, right in self._pairs:
            pieces.append(pieces[left] + pieces[right])
        specials = {byte_level.END_OF_TEXT: len(pieces)}
        return Vocabulary([*pieces, byte_level.END_OF_TEXT.encode()], specials)

    @cached_property
    def _id_of(self) -> dict[bytes, int]:
        return {piece: token_id for token_id, piece in enumerate(self.vocabulary.pieces[:-1])}

    def _rule_of(self, left: bytes, right: bytes) -> MergeRule | None:
        token_id = self._id_of.get(left + right)
        if token_id is None:
            return None
        return MergeRule(priority=token_id, token_id=token_id)  # IDs are given out in order

    @cached_property
    def _merges_of(self) -> Callable[[bytes], list[Merge]]:
        """All of a word's merges. Stepping asks for the same words again and again."""
        return lru_cache(1024)(lambda word: merge_bytes(word, self._rule_of).merges)

    def split(self, text: str, merge_count: int) -> list[int]:
        """Returns the IDs of `text` as they were after only the first merges."""
        ids = []
        for pre_token in PRE_TOKENIZER.split(text):
            ids += self._split_word(pre_token.encode("utf-8", "replace"), merge_count)
        return ids

    def _split_word(self, word: bytes, merge_count: int) -> list[int]:
        ids = list(word)
        for merge in self._merges_of(word):
            if merge.rank >= BYTE_VALUES + merge_count:
                break
            ids[merge.position : merge.position + 2] = [merge.rank]
        return ids

    @cached_property
    def is_small(self) -> bool:
        """Whether `examples` gives the whole text."""
        return len(self.words) <= FEW_WORDS and all(
            len(word) <= _LONGEST_EXAMPLE for word in self.words
        )

    def examples(self, merge_count: int, most: int = 12) -> list[Example]:
        """Returns all words of a small text, or else frequent ones that use the newest token."""
        newest = BYTE_VALUES + merge_count - 1
        takes_any = self.is_small or not merge_count
        places = (
            range(len(self.words))
            if takes_any
            else self.words.holding(self.vocabulary.pieces[newest])
        )
        found, effort = [], 0
        for place in islice(places, _MOST_TRIED):
            word = self.words[place]
            if len(word) > _LONGEST_EXAMPLE:
                continue
            ids = self._split_word(word, merge_count)
            if takes_any or newest in ids:
                found.append(Example(ids, int(self.word_counts[place])))
            effort += len(word) ** 2
            has_enough = len(found) == most or (found and effort > _ENOUGH_EFFORT)
            if has_enough and not self.is_small:
                break
        return found

    def save(self, path: Path) -> None:
        tokens = list(map(byte_level.spell, self.vocabulary.pieces))
        merges = [f"{tokens[left]} {tokens[right]}" for left, right in self._pairs]
        write_whole(
            path,
            byte_level.tokenizer_json(
                byte_level.BYTE_ALPHABET, byte_level.lines_of(merges)
            ).encode(),
        )


def require_replaceable(path: Path, corpus: Corpus, force: bool) -> None:
    """Raises unless `path` is free or, with `force`, holds a tokenizer that was trained here."""
    if not path.absolute().parent.is_dir():
        raise ExplorerError(f"The folder {path.parent} does not exist. Create it first.")
    if not path.exists():
        return
    refuse_sources(corpus, path)
    opening = byte_level.tokenizer_json(byte_level.BYTE_ALPHABET, "").encode().split(b'"id"')[0]
    with explained("read", path), open_regular(path) as file:
        if file.read(len(opening)) != opening:
            raise ExplorerError(f"{path} exists and was not trained here. Choose another name.")
    if not force:
        raise already_exists(path)


def what_happened(history: History, step: int) -> str:
    """Describes the merge with this number, counted from 1. Step 0 is the text in bytes."""
    after = counted(int(history.lengths[step]), "token")
    if not step:
        return f"Nothing is merged yet. Every byte is a token, so the text has {after}."
    chosen, *others = history.leaders_after(step - 1)
    is_tied = bool(others) and others[0].times == chosen.times
    pair = "One of the most frequent pairs" if is_tied else "The most frequent pair"
    often = "once" if chosen.times == 1 else f"{chosen.times:,} times"
    before = history.lengths[step - 1]
    overlaps = before - history.lengths[step] < chosen.times
    return (
        f"{pair}, seen {often}, becomes token {BYTE_VALUES + step - 1}. "
        f"The text shrinks from {before:,} to {after}"
        + (": of two pairs that overlap, one merges." if overlaps else ".")
    )


def vocabulary_after(history: History, step: int) -> str:
    """Adds up the vocabulary at a step, and at the last one says why the training ended."""
    total = (
        f"Vocabulary: {BYTE_VALUES} bytes + {counted(step, 'merge')} + end-of-text "
        f"= {BYTE_VALUES + step + 1:,} entries."
    )
    if step < history.merge_count:
        return total
    return f"{total} {why_it_ended(history)}"


def why_it_ended(history: History) -> str:
    if history.lengths[-1] == history.word_counts.sum():
        return "No pair is left: every word is one token."
    return "The vocabulary is full, so training ends here."
