"""What a training learned: step through its merges, or save them as a tokenizer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

import numpy as np

from llmexplorer.core.base.arrays import Indices, Records
from llmexplorer.core.base.errors import ExplorerError, already_exists, explained
from llmexplorer.core.base.files import open_regular
from llmexplorer.core.base.safe_writing import write_whole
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


@dataclass(frozen=True, eq=False)
class History:
    """The steps of one training, in arrays, which pass quickly from one process to another."""

    leaders: Records  # a row of PairCount for each step, padded with _NO_PAIR
    lengths: Indices  # the tokens in the text after 0, 1, 2... merges
    notes: list[str]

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
            word = pre_token.encode("utf-8", "replace")
            word_ids = list(word)
            for merge in self._merges_of(word):
                if merge.rank >= BYTE_VALUES + merge_count:
                    break
                word_ids[merge.position : merge.position + 2] = [merge.rank]
            ids += word_ids
        return ids

    def save(self, path: Path) -> None:
        tokens = list(map(byte_level.spell, self.vocabulary.pieces))
        merges = [f"{tokens[left]} {tokens[right]}" for left, right in self._pairs]
        write_whole(path, byte_level.tokenizer_json(byte_level.BYTE_ALPHABET, merges).encode())


def require_replaceable(path: Path, corpus: Corpus, force: bool) -> None:
    """Raises unless `path` is free or, with `force`, holds a tokenizer that was trained here."""
    if not path.absolute().parent.is_dir():
        raise ExplorerError(f"The folder {path.parent} does not exist. Create it first.")
    if not path.exists():
        return
    refuse_sources(corpus, path)
    opening = byte_level.tokenizer_json(byte_level.BYTE_ALPHABET, []).encode().split(b'"id"')[0]
    with explained("read", path), open_regular(path) as file:
        if file.read(len(opening)) != opening:
            raise ExplorerError(f"{path} exists and was not trained here. Choose another name.")
    if not force:
        raise already_exists(path)
