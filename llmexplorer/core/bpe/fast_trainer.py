"""Learn the same merges as `plain_trainer`, fast enough for megabytes. Read that one first.

Two things spare it from counting again at each step:

- A merge changes only the pairs beside it. When "e s" merges in "n e w e s t", "w e" and "s t" lose
  the word's count, and "w es" and "es t" gain it. Each pair knows its places, so no other is seen.
- The pairs wait in a heap, with the most frequent on top.
"""

import heapq
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import pairwise

from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.bpe.plain_trainer import BYTE_VALUES, LEADERS, Pair, PairCount, Step

_NOTHING = -1  # stands between words, and where a token was merged into its left neighbour


def learn_merges(word_counts: Mapping[bytes, int], most_merges: int) -> Work[list[Step]]:
    """Returns the steps that create tokens 256, 257 and so on, while any pair is left."""
    words = _Words(word_counts)
    ranking = _Ranking(words.pair_counts)
    steps: list[Step] = []
    for new_id in range(BYTE_VALUES, BYTE_VALUES + most_merges):
        leaders = ranking.leaders()
        if not leaders:
            break  # every word is one token
        chosen = leaders[0]
        created = words.merge((chosen.left, chosen.right), new_id)
        ranking.add(created)

        steps.append(Step(leaders, words.length))
        if len(steps) < 64 or len(steps) % 64 == 0:  # the first merges are the slow ones
            yield Progress("Merging", len(steps), most_merges)
    return steps


class _Words:
    """All the distinct words end to end, as a linked list of tokens."""

    def __init__(self, word_counts: Mapping[bytes, int]) -> None:
        self.tokens = array("i", [_NOTHING])
        self.weights = array("q", [0])  # for each token, how often its word occurs
        self.pair_counts: defaultdict[Pair, int] = defaultdict(int)
        self.pair_places: defaultdict[Pair, array[int]] = defaultdict(partial(array, "i"))
        for word, count in word_counts.items():
            for place, pair in enumerate(pairwise(word), len(self.tokens)):
                self.pair_counts[pair] += count
                self.pair_places[pair].append(place)
            self.tokens.extend([*word, _NOTHING])
            self.weights.extend([count] * (len(word) + 1))
        # The places of each token's neighbours.
        self.before = array("i", range(-1, len(self.tokens) - 1))
        self.after = array("i", range(1, len(self.tokens) + 1))
        self.length = sum(len(word) * count for word, count in word_counts.items())

    def merge(self, pair: Pair, new: int) -> set[Pair]:
        """Replaces each `pair` with `new`, left to right. Returns the pairs that this creates."""
        tokens, before, after, counts = self.tokens, self.before, self.after, self.pair_counts
        left, right = pair
        created = set()
        for place in self.pair_places.pop(pair):
            second = after[place]
            if tokens[place] != left or tokens[second] != right:
                continue  # an earlier merge took one of the two
            weight, previous, following = self.weights[place], before[place], after[second]
            neighbour = tokens[previous]
            if neighbour != _NOTHING:
                counts[neighbour, left] -= weight
                counts[neighbour, new] += weight
                self.pair_places[neighbour, new].append(previous)
                created.add((neighbour, new))
            neighbour = tokens[following]
            if neighbour != _NOTHING:
                counts[right, neighbour] -= weight
                counts[new, neighbour] += weight
                self.pair_places[new, neighbour].append(place)
                created.add((new, neighbour))
            tokens[place], tokens[second] = new, _NOTHING
            after[place], before[following] = following, place
            self.length -= weight
        counts[pair] = 0
        return created


class _Ranking:
    """The pairs by falling count. A tie goes to the lowest IDs.

    A heap has its smallest entry on top, so the counts are negated. Once a pair is ranked its count
    can only fall, so an entry that is out of date can wait to be mended until it comes to the top.
    """

    def __init__(self, counts: Mapping[Pair, int]) -> None:
        self._counts = counts  # merging keeps them up to date
        self._heap = [(-count, pair) for pair, count in counts.items()]
        heapq.heapify(self._heap)

    def add(self, pairs: Iterable[Pair]) -> None:
        for pair in pairs:
            if count := self._counts[pair]:
                heapq.heappush(self._heap, (-count, pair))

    def leaders(self) -> list[PairCount]:
        """Returns the most frequent pairs, which stay in the ranking."""
        heap, counts = self._heap, self._counts
        best: list[Pair] = []
        while heap and len(best) < LEADERS:
            negated_count, pair = heapq.heappop(heap)
            count = counts[pair]
            if count == 0:
                continue
            if count == -negated_count:
                best.append(pair)
            else:
                heapq.heappush(heap, (-count, pair))
        self.add(best)
        return [PairCount(*pair, counts[pair]) for pair in best]
