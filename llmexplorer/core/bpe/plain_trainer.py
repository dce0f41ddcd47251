"""Learn BPE's merges in the plainest way: count, choose, merge, and again.

A word starts as its bytes, so the first 256 tokens can spell anything. Each step finds the two
tokens that stand side by side most often, and makes of them one new token. From "low" 5 times,
"lower" 2, "newest" 6 and "widest" 3:

    pair   count   the words afterwards
                   l o w    l o w e r    n e w e s t    w i d e s t
    e s      9     l o w    l o w e r    n e w es t     w i d es t
    es t     9     l o w    l o w e r    n e w est      w i d est
    l o      7     lo w     lo w e r     n e w est      w i d est
    lo w     7     low      low e r      n e w est      w i d est

Not handled: speed. Every step counts everything again. `fast_trainer` gives the same steps.
"""

from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

BYTE_VALUES = 256
LEADERS = 5  # how many of the most frequent pairs a step records

Pair = tuple[int, int]  # the IDs of two neighbours
Word = tuple[int, ...]  # the IDs that spell it so far


class PairCount(NamedTuple):
    left: int
    right: int
    times: int


class Step(NamedTuple):
    leaders: list[PairCount]  # the pair that was merged, then the runners-up
    tokens_after: int  # the length of the text


def learn_merges(word_counts: Mapping[bytes, int], most_merges: int) -> list[Step]:
    """Returns the steps that create tokens 256, 257 and so on, while any pair is left.

    `word_counts` says how often each word occurs, and `most_merges` is the most steps to take.

    >>> steps = learn_merges({b"low": 5, b"lower": 2, b"newest": 6, b"widest": 3}, most_merges=2)
    >>> [step.leaders[0] for step in steps]  # "e" is 101, "s" 115, "t" 116, and "es" becomes 256
    [PairCount(left=101, right=115, times=9), PairCount(left=256, right=116, times=9)]
    """
    words = {tuple(word): count for word, count in word_counts.items()}
    steps = []
    for new_id in range(BYTE_VALUES, BYTE_VALUES + most_merges):
        counts = count_pairs(words)
        if not counts:
            break  # every word is one token
        ranking = most_frequent_first(counts)
        chosen = ranking[0]
        words = {merge_pair(word, chosen, new_id): count for word, count in words.items()}

        leaders = [PairCount(left, right, counts[left, right]) for left, right in ranking[:LEADERS]]
        steps.append(Step(leaders, sum(len(word) * count for word, count in words.items())))
    return steps


def count_pairs(words: Mapping[Word, int]) -> Counter[Pair]:
    """Returns how often each pair of neighbours occurs. No pair reaches across two words."""
    counts: Counter[Pair] = Counter()
    for word, count in words.items():
        for pair in pairwise(word):
            counts[pair] += count
    return counts


def most_frequent_first(counts: Counter[Pair]) -> list[Pair]:
    """Returns the pairs by falling count. A tie goes to the lowest IDs."""
    return sorted(counts, key=lambda pair: (-counts[pair], pair))


def merge_pair(word: Word, pair: Pair, new_id: int) -> Word:
    """Returns the word with `new_id` in place of each `pair`, from left to right.

    >>> merge_pair((1, 1, 1, 2), (1, 1), new_id=9)
    (9, 1, 2)
    """
    merged: list[int] = []
    for token_id in word:
        if merged and (merged[-1], token_id) == pair:
            merged[-1] = new_id
        else:
            merged.append(token_id)
    return tuple(merged)
