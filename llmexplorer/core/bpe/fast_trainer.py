"""Learn the same merges as `plain_trainer`, fast enough for megabytes. Read that one first.

Two things spare it from counting again at each step:

- A merge changes only the pairs beside it. When "e s" merges in "n e w e s t", "w e" and "s t" lose
  the word's count, and "w es" and "es t" gain it. Each pair knows its places, so no other is seen.
- The pairs wait in a heap, with the most frequent on top.
"""

import heapq
from array import array
from bisect import insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from llmexplorer.core.base.arrays import Ids
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.bpe.plain_trainer import BYTE_VALUES, LEADERS, PairCount, Step

_GAP = -1  # stands between words
# A pair is one number here, left * _IDS + right, which sorts as the pair does and is far quicker.
_IDS = 1 << 20  # more than any vocabulary has
_PAIRS = _IDS * _IDS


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
        created = words.merge(chosen.left, chosen.right, new_id)
        ranking.add(created)

        steps.append(Step(leaders, words.length))
        if len(steps) < 64 or len(steps) % 64 == 0:  # the first merges are the slow ones
            yield Progress("Merging", len(steps), most_merges)
    return steps


class _Words:
    """All the distinct words end to end. Each byte holds the ID of the token that covers it.

    So nothing moves when tokens merge. The place of a pair is the first byte of its right token:

        place     1    2    3    4    5    6
        before    n    e    w    e    s    t      "w e" is at 4, "e s" at 5 and "s t" at 6
        after     n    e    w    es   es   t      "w es" is at 4, and "es t" at 6
    """

    def __init__(self, word_counts: Mapping[bytes, int]) -> None:
        lengths = np.array([0, *map(len, word_counts)])
        text = np.frombuffer(b"".join(word_counts), np.uint8)
        tokens = np.insert(text.astype(np.intc), lengths.cumsum(), _GAP)
        weights = np.array([0, *word_counts.values()], np.intc).repeat(lengths + 1)
        # NumPy is quick with many items at once, and a list with one at a time.
        self.tokens: list[int] = tokens.tolist()
        self.weights: list[int] = weights.tolist()  # for each byte, how often its word occurs
        self.sizes = [1] * BYTE_VALUES  # of each token, in bytes
        self.length = int(weights[tokens != _GAP].sum(dtype=np.int64))
        self.pair_counts: dict[int, int] = {}
        self.pair_places: dict[int, array[int]] = {}
        for pair, places in _pairs_of_bytes(tokens):
            self.pair_counts[pair] = int(weights[places].sum(dtype=np.int64))
            self.pair_places[pair] = array("i", places.tobytes())

    def merge(self, left: int, right: int, new: int) -> list[int]:
        """Replaces each `left right` with `new`, left to right. Returns the pairs this creates."""
        tokens, left_size, right_size = self.tokens, self.sizes[left], self.sizes[right]
        self.sizes.append(left_size + right_size)
        covered = [new] * self.sizes[new]
        # The places where the new tokens start and end, by the neighbour that they have there.
        starts, ends = defaultdict(list), defaultdict(list)
        for place in self.pair_places.pop(left * _IDS + right):
            if tokens[place - 1] != left or tokens[place] != right:
                continue  # an earlier merge took one of the two
            start, end = place - left_size, place + right_size
            tokens[start:end] = covered
            starts[tokens[start - 1]].append(start)
            ends[tokens[end]].append(end)
        # At the edge of a word there is no pair to change, but the text is shorter all the same.
        starts.pop(_GAP, None)
        self.length -= sum(map(self.weights.__getitem__, ends.pop(_GAP, ())))

        # In "abab" a token is first the old neighbour of a new one, and then new itself. So the
        # ends come first: they make the pair "ab a", which the starts turn into "ab ab".
        created = []
        for neighbour, places in ends.items():
            created.append(new * _IDS + neighbour)
            self.length -= self._move(places, right * _IDS + neighbour, created[-1])
        for neighbour, places in starts.items():
            created.append(neighbour * _IDS + new)
            self._move(places, neighbour * _IDS + left, created[-1])
        self.pair_counts[left * _IDS + right] = 0
        return created

    def _move(self, places: list[int], old_pair: int, new_pair: int) -> int:
        """Hands these places from one pair to another. Returns how often they occur."""
        count = sum(map(self.weights.__getitem__, places))
        self.pair_counts[old_pair] -= count
        self.pair_counts[new_pair] = count
        self.pair_places[new_pair] = array("i", places)
        return count


def _pairs_of_bytes(tokens: Ids) -> Iterator[tuple[int, Ids]]:
    """Yields each pair that there is before the first merge, with its places."""
    for right in range(BYTE_VALUES):
        places = np.flatnonzero(tokens == right).astype(np.intc)
        lefts = tokens[places - 1]
        for left in np.unique(lefts[lefts != _GAP]).tolist():
            yield left * _IDS + right, places[lefts == left]


class _Ranking:
    """The pairs by falling count. A tie goes to the lowest IDs.

    A heap has its smallest entry on top, so an entry is the pair less its count times _PAIRS. Once
    a pair is ranked its count can only fall, so an entry that is out of date can wait to be mended
    until it comes to the top.
    """

    def __init__(self, counts: Mapping[int, int]) -> None:
        self._counts = counts  # merging keeps them up to date
        self._heap: list[int] = []
        self._best: list[int] = []  # the last leaders stay out of the heap: most will lead again
        self.add(counts)

    def add(self, pairs: Iterable[int]) -> None:
        for pair in pairs:
            if count := self._counts[pair]:
                heapq.heappush(self._heap, pair - count * _PAIRS)

    def leaders(self) -> list[PairCount]:
        """Returns the most frequent pairs, which stay in the ranking."""
        heap, best = self._heap, [entry for entry in self._best if self._holds(entry)]
        while heap and (len(best) < LEADERS or heap[0] < best[-1]):
            entry = heapq.heappop(heap)
            if self._holds(entry):
                insort(best, entry)
            if len(best) > LEADERS:
                heapq.heappush(heap, best.pop())
        self._best = best
        pairs = [entry % _PAIRS for entry in best]
        return [PairCount(pair // _IDS, pair % _IDS, self._counts[pair]) for pair in pairs]

    def _holds(self, entry: int) -> bool:
        """Returns whether an entry is up to date. If not, its pair is ranked anew."""
        negated_count, pair = divmod(entry, _PAIRS)
        if self._counts[pair] == -negated_count:
            return True
        self.add([pair])
        return False
