"""The documents that lie just on either side of a threshold."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.work import Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.columns.column import Numbers
from llmexplorer.core.columns.registry import column


class Neighbour(NamedTuple):
    document: int
    value: float


@dataclass(frozen=True, eq=False)
class Ranking:
    """The documents that have a number, from the lowest to the highest."""

    documents: Indices
    numbers: Numbers

    def around(self, threshold: float, count: int) -> tuple[list[Neighbour], list[Neighbour]]:
        """Returns some below the threshold, and some at or above it. The nearest come first.

        >>> Ranking(np.array([2, 0, 1]), np.array([1.0, 4.0, 5.0])).around(5, 1)
        ([Neighbour(document=0, value=4.0)], [Neighbour(document=1, value=5.0)])
        """
        place = int(self.numbers.searchsorted(threshold))
        below, above = slice(max(0, place - count), place), slice(place, place + count)
        return self._neighbours(below)[::-1], self._neighbours(above)

    def _neighbours(self, places: slice) -> list[Neighbour]:
        return list(map(Neighbour, self.documents[places].tolist(), self.numbers[places].tolist()))


def ranking_of(cache: ResultCache, name: str) -> Work[Ranking]:
    """Sorts once, so that each step of a drag is one look-up."""
    values = yield from column(cache.corpus, name).values(cache)
    numbers = values.by_document(np.where(values.is_number, values.numbers, np.nan), np.nan)
    order = np.argsort(numbers, kind="stable")[: np.count_nonzero(~np.isnan(numbers))]
    return Ranking(order, numbers[order])
