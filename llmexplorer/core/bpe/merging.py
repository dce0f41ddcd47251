"""Apply learned merges to a word: how BPE encodes.

The word starts as single bytes. Over and over, the pair of neighbours that was learned earliest
becomes one token, until no pair is left that was ever learned. With GPT-2's merges:

    A k w i r w   ->   A k w ir w   ->   Ak w ir w

A common word ends as one token. A word that training never saw ends as several, but never as
"unknown".

Not handled: long words. Every merge looks at all the pairs again.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from llmexplorer.core.tokenizers.base import MergeRule

RuleOf = Callable[[bytes, bytes], MergeRule | None]  # None for a pair that was never learned


class Merge(NamedTuple):
    left: bytes
    right: bytes
    rank: int  # the ID of the token that they become
    position: int  # of `left`, among the parts as they were before this merge


class MergedWord(NamedTuple):
    merges: list[Merge]  # in the order applied
    parts: list[bytes]  # the tokens that are left


def single_bytes(word: bytes) -> list[bytes]:
    return [bytes([byte]) for byte in word]


def merge_bytes(word: bytes, rule_of: RuleOf) -> MergedWord:
    """Returns the tokens of `word`, and the merges that made them.

    >>> learned = {(b"e", b"s"): MergeRule(0, 256), (b"es", b"t"): MergeRule(1, 257)}
    >>> merge_bytes(b"best", lambda left, right: learned.get((left, right))).parts
    [b'b', b'est']
    """
    parts = single_bytes(word)
    merges = []
    while merge := earliest_learned(parts, rule_of):
        parts[merge.position : merge.position + 2] = [merge.left + merge.right]
        merges.append(merge)
    return MergedWord(merges, parts)


def earliest_learned(parts: list[bytes], rule_of: RuleOf) -> Merge | None:
    """Returns the merge of the neighbours that were learned earliest; of equals, the leftmost."""
    earliest, choice = None, None
    for position, (left, right) in enumerate(pairwise(parts)):
        rule = rule_of(left, right)
        if rule and (earliest is None or rule.priority < earliest):
            earliest, choice = rule.priority, Merge(left, right, rule.token_id, position)
    return choice
