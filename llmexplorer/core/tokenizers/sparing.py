"""A large ranked tokenizer for a few lines, which merges in Python instead of building tiktoken.

tiktoken holds the interpreter lock while it takes in 100,000 tokens, and an app stands still for
that long. In another process this is the ordinary tokenizer again, so large jobs lose nothing.
"""

import re
from functools import lru_cache
from itertools import pairwise

import numpy as np

from llmexplorer.core.base.arrays import Ids
from llmexplorer.core.tokenizers.base import Specials, Tokenizer
from llmexplorer.core.tokenizers.ranked import RankedTokenizer

_QUICKLY_BUILT = 60_000  # tokens
_LONGEST_WORD = 1000  # characters; the time to merge one grows with the square of its length


def sparing(tokenizer: Tokenizer) -> Tokenizer:
    """Returns a tokenizer that gives the same IDs, without an engine that is slow to build."""
    if type(tokenizer) is RankedTokenizer and len(tokenizer.vocabulary) > _QUICKLY_BUILT:
        return _SparingTokenizer(tokenizer)
    return tokenizer


class _SparingTokenizer(RankedTokenizer):
    def __init__(self, original: RankedTokenizer) -> None:
        vars(self).update(vars(original), _load_fast_engine=None)
        self._ids_of = lru_cache(50_000)(self._merge)

    def _encode_slowly(self, text: str, specials: Specials) -> Ids:
        ids: list[int] = []
        parts = re.split(f"({'|'.join(map(re.escape, specials))})", text) if specials else [text]
        for place, part in enumerate(parts):
            if place % 2:
                ids.append(self.vocabulary.specials[part])
                continue
            for word in self.pre_tokens(part):
                if len(word) > _LONGEST_WORD:
                    return super()._encode_slowly(text, specials)
                ids += self._ids_of(word.encode())
        return np.array(ids, np.uint32)

    def _merge(self, word: bytes) -> list[int]:
        ranks, never = self._ranks, len(self.vocabulary)
        if word in ranks:
            return [ranks[word]]
        parts = [bytes([byte]) for byte in word]
        pairs = [ranks.get(left + right, never) for left, right in pairwise(parts)]
        while (earliest := min(pairs, default=never)) < never:
            at = pairs.index(earliest)
            parts[at : at + 2] = [parts[at] + parts[at + 1]]
            del pairs[at]
            for beside in range(max(0, at - 1), min(at + 1, len(pairs))):
                pairs[beside] = ranks.get(parts[beside] + parts[beside + 1], never)
        return [ranks[part] for part in parts]
