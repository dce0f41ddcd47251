"""Learn a BPE vocabulary.

Start with the 256 byte values as tokens. Count every adjacent pair of tokens inside the words of
the corpus, and give the most frequent pair a new ID; a tie goes to the lowest pair of IDs. Replace
that pair everywhere, and repeat. From "low" 5 times, "lower" 2, "newest" 6 and "widest" 3, the
first merges are es (9), est (9), lo (7) and low (7).

Counting afresh for each merge would take hours. Instead each distinct word is held once, with its
count as a weight, and a merge updates only the pairs that stood beside it.
"""

import heapq
from array import array
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from llmexplorer.core.base.work import Progress, Work

BYTE_VALUES = 256
LEADERS = 5  # how many of the best pairs are recorded at each step
_NOTHING = -1  # stands between words, and where a token was merged into its left neighbour

Pair = tuple[int, int]


@dataclass(frozen=True)
class Step:
    leaders: list[tuple[Pair, int]]  # the most frequent pairs and their counts; the first is merged
    tokens_after: int  # the length of the corpus


class _Words:
    """All the distinct words end to end, as a linked list of tokens."""

    def __init__(self, word_counts: Mapping[bytes, int]) -> None:
        self.tokens, self.weights = array("i", [_NOTHING]), array("q", [0])
        self.pair_counts: defaultdict[Pair, int] = defaultdict(int)
        self.pair_places: defaultdict[Pair, array[int]] = defaultdict(partial(array, "i"))
        for word, count in word_counts.items():
            for place, pair in enumerate(pairwise(word), len(self.tokens)):
                self.pair_counts[pair] += count
                self.pair_places[pair].append(place)
            self.tokens.extend([*word, _NOTHING])
            self.weights.extend([count] * (len(word) + 1))
        self.before = array("i", range(-1, len(self.tokens) - 1))
        self.after = array("i", range(1, len(self.tokens) + 1))
        self.length = sum(len(word) * count for word, count in word_counts.items())

    def merge(self, pair: Pair, new: int) -> set[Pair]:
        """Replace `pair` with `new`, left to right. Returns the pairs that this creates."""
        tokens, before, after, counts = self.tokens, self.before, self.after, self.pair_counts
        (left, right), created = pair, set()
        for place in self.pair_places.pop(pair):
            second = after[place]
            if tokens[place] != left or tokens[second] != right:
                continue  # an earlier merge took one of the two
            weight, previous, following = self.weights[place], before[place], after[second]
            if (neighbour := tokens[previous]) != _NOTHING:
                counts[neighbour, left] -= weight
                counts[neighbour, new] += weight
                self.pair_places[neighbour, new].append(previous)
                created.add((neighbour, new))
            if (neighbour := tokens[following]) != _NOTHING:
                counts[right, neighbour] -= weight
                counts[new, neighbour] += weight
                self.pair_places[new, neighbour].append(place)
                created.add((new, neighbour))
            tokens[place], tokens[second] = new, _NOTHING
            after[place], before[following] = following, place
            self.length -= weight
        counts[pair] = 0
        return created


def learn_merges(word_counts: Mapping[bytes, int], most_merges: int) -> Work[list[Step]]:
    """Step i creates the token 256 + i. There are fewer steps if no pair is left."""
    words = _Words(word_counts)
    # Negated, the smallest entry is the highest count, and among equal counts the lowest pair.
    ranking = [(-count, pair) for pair, count in words.pair_counts.items()]
    heapq.heapify(ranking)
    steps: list[Step] = []
    while len(steps) < most_merges and (leaders := _leaders(ranking, words.pair_counts)):
        for pair in words.merge(leaders[0][0], BYTE_VALUES + len(steps)):
            heapq.heappush(ranking, (-words.pair_counts[pair], pair))
        steps.append(Step(leaders, words.length))
        if len(steps) < 64 or len(steps) % 64 == 0:
            yield Progress("Merging", len(steps), most_merges)
    return steps


def _leaders(ranking: list[tuple[int, Pair]], counts: Mapping[Pair, int]) -> list[tuple[Pair, int]]:
    """Once ranked, a pair's count only falls, so a stale entry is mended when it comes up."""
    leaders: list[tuple[Pair, int]] = []
    while ranking and len(leaders) < LEADERS:
        negated, pair = heapq.heappop(ranking)
        if counts[pair] == -negated > 0:
            leaders.append((pair, counts[pair]))
        elif counts[pair] > 0:
            heapq.heappush(ranking, (-counts[pair], pair))
    for pair, count in leaders:
        heapq.heappush(ranking, (-count, pair))
    return leaders
