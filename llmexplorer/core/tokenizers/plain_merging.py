"""tiktoken's merging in plain Python: ten times slower, but with no engine to build first."""

import re
import unicodedata
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from llmexplorer.core.base.arrays import Ids
from llmexplorer.core.tokenizers.base import Specials
from llmexplorer.core.tokenizers.pre_tokens import PreTokenizer

_LONGEST_RUN = 1000  # characters; the time to merge a word grows with the square of its length
_NEVER = 1 << 32  # the rank of a pair that is no token


def can_merge_plainly(text: str) -> bool:
    """Tells whether `PlainMerger` is quick on this text, and sure to split it as tiktoken does."""
    stretches = (text[at : at + _LONGEST_RUN] for at in range(0, len(text), _LONGEST_RUN))
    if any(len(each) == _LONGEST_RUN and len(each.split(None, 1)) < 2 for each in stretches):
        return False
    return text.isascii() or all(map(_is_settled, set(text)))


def _is_settled(character: str) -> bool:
    """Libraries know different versions of Unicode, and so differ on what is a letter."""
    now, in_2002 = unicodedata.category(character), unicodedata.ucd_3_2_0.category(character)
    is_no_letter = now[0] in "PS" or now == "Cf"
    return now == in_2002 != "Cn" or (is_no_letter and in_2002 == "Cn")


class PlainMerger:
    def __init__(
        self, ranks: Mapping[bytes, int], special_ids: Mapping[str, int], splitter: PreTokenizer
    ) -> None:
        self._ranks, self._special_ids, self._splitter = ranks, special_ids, splitter

    def encode(self, text: str, specials: Specials) -> Ids:
        ids: list[int] = []
        parts = re.split(f"({'|'.join(map(re.escape, specials))})", text) if specials else [text]
        for place, part in enumerate(parts):
            if place % 2:
                ids.append(self._special_ids[part])
                continue
            words = self._splitter.split(part)
            merged = {word: self._merge(word.encode()) for word in set(words)}
            for word in words:
                ids += merged[word]
        return np.array(ids, np.uint32)

    def _merge(self, word: bytes) -> list[int]:
        ranks = self._ranks
        if word in ranks:
            return [ranks[word]]
        parts = [word[at : at + 1] for at in range(len(word))]
        pairs = [ranks.get(left + right, _NEVER) for left, right in pairwise(parts)]
        while pairs and (earliest := min(pairs)) < _NEVER:
            at = pairs.index(earliest)
            parts[at] += parts.pop(at + 1)
            del pairs[at]
            if at:
                pairs[at - 1] = ranks.get(parts[at - 1] + parts[at], _NEVER)
            if at < len(pairs):
                pairs[at] = ranks.get(parts[at] + parts[at + 1], _NEVER)
        return [ranks[part] for part in parts]
