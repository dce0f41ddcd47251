"""How the documents spread over the values of one name, in the terms that a rule can use."""

import math
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.columns.column import Numbers, Values
from llmexplorer.core.columns.registry import FILE, column
from llmexplorer.core.columns.rule_syntax import Rule
from llmexplorer.core.columns.rules import file_rule
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.fields import Type
from llmexplorer.core.recipe.outcome import Fate, Outcome

MOST_BARS = 36
MOST_VALUES = 500
_NO_GROUP = -1
_LOG_SERIES = (  # the edges within a power of ten, from fine to coarse
    (1, 1.2, 1.4, 1.7, 2, 2.5, 3, 3.5, 4, 5, 6, 7, 8.5),
    (1, 1.5, 2, 3, 5, 7),
    (1, 2, 5),
    (1,),
)


@dataclass(frozen=True, eq=False)
class Distribution:
    name: str
    groups: NDArray[np.int16]  # each document's bar or value, or _NO_GROUP
    counts: Indices  # of documents, for each group

    @property
    def ungrouped(self) -> int:
        """How many documents lack the name, or have a value that is not listed."""
        return len(self.groups) - int(self.counts.sum())


@dataclass(frozen=True, eq=False)
class Histogram(Distribution):
    edges: list[float]  # round numbers; a bar holds its lower edge and not its upper one
    is_log: bool

    def rule(self, edge: int, below: bool) -> Rule:
        """Returns the rule that holds for the bars on one side of an edge."""
        return Rule(self.name, "<" if below else ">=", repr(self.edges[edge]).removesuffix(".0"))

    def count(self, edge: int, below: bool) -> int:
        return int((self.counts[:edge] if below else self.counts[edge:]).sum())


@dataclass(frozen=True, eq=False)
class Tally(Distribution):
    values: list[str]  # the commonest first
    rules: list[Rule]  # that hold for each of those

    def rule(self, place: int) -> Rule:
        return self.rules[place]


def distribution_of(cache: ResultCache, name: str) -> Work[Distribution]:
    """Returns a histogram where most values of `name` are numbers, and else a tally."""
    yield Progress("Counting")
    named = column(cache.corpus, name)
    values = yield from named.values(cache)
    is_number = values.is_number
    if named.kind == "number" or is_number.sum() > (values.types >= Type.TRUTH.value).sum():
        numbers = np.where(is_number, values.numbers, np.nan)
        return _histogram(name, values.by_document(numbers, np.nan))
    return _tally(name, values, (yield from cache.find(_first_cells_alike, name)))


def dropped_counts(distribution: Distribution, outcome: Outcome | None) -> Indices:
    """Returns for each bar or value how many of its documents are dropped."""
    if outcome is None:
        return np.zeros_like(distribution.counts)
    dropped = distribution.groups.compress(outcome.fates == Fate.DROPPED.value)
    return _counts(dropped, len(distribution.counts))


def _counts(groups: NDArray[np.int16], group_count: int) -> Indices:
    return np.bincount(groups + 1, minlength=group_count + 1)[1:]


def _histogram(name: str, numbers: Numbers) -> Histogram:
    is_known = ~np.isnan(numbers)
    known, groups = numbers[is_known], np.full(len(numbers), _NO_GROUP, np.int16)
    if not len(known):
        return Histogram(name, groups, _counts(groups, 0), [], False)
    low, high = float(known.min()), float(known.max())
    is_whole, positive = bool((known == np.floor(known)).all()), known[known > 0]
    has_long_tail = low >= 0 and high > 0 and high > 6 * float(np.median(positive))
    edges = _log_edges(low, float(positive.min()), high, is_whole) if has_long_tail else []
    is_log, edges = bool(edges), edges or _even_edges(low, high, is_whole)
    groups[is_known] = np.searchsorted(edges, known, "right") - 1
    return Histogram(name, groups, _counts(groups, len(edges) - 1), edges, is_log)


def _log_edges(low: float, least_positive: float, high: float, is_whole: bool) -> list[float]:
    """Returns no edges if the numbers span too many powers of ten."""
    powers = range(math.floor(math.log10(least_positive)) - 1, math.floor(math.log10(high)) + 2)
    for series in _LOG_SERIES:
        edges = [0.0, *(float(f"{digits}e{power}") for power in powers for digits in series)]
        edges = [edge for edge in edges if not is_whole or edge.is_integer()]
        edges = _around(edges, least_positive, high)
        if low < edges[0]:
            edges.insert(0, 0.0)
        if len(edges) <= MOST_BARS + 1:
            return edges
    return []


def _even_edges(low: float, high: float, is_whole: bool) -> list[float]:
    """Returns round edges, an equal step apart, around the numbers from `low` to `high`.

    >>> _even_edges(3, 6, is_whole=True)
    [3.0, 4.0, 5.0, 6.0, 7.0]
    """
    # Steps far below the numbers' own size would give edges that a float cannot tell apart.
    spread = high / (MOST_BARS - 2) - low / (MOST_BARS - 2) or abs(high) / 100
    least = max(spread, abs(high) * 1e-14, is_whole)
    power = Decimal(10) ** math.floor(math.log10(least))
    step = next(power * digit for digit in (1, 2, 5, 10) if power * digit >= least)
    first, last = (math.floor(Decimal(end) / step) for end in (low, high))
    return _around([float(step * at) for at in range(first - 1, last + 3)], low, high)


def _around(edges: list[float], low: float, high: float) -> list[float]:
    """Returns the fewest of the edges whose bars hold `low` and `high`."""
    first, last = np.searchsorted(edges, [low, high], "right").tolist()
    return edges[max(0, first - 1) : last + 1]


def _tally(name: str, values: Values, cells: Indices) -> Tally:
    """Counts the documents of each value. `cells` has the first cell with each one's value."""
    counts = np.bincount(cells[cells != _NO_GROUP])
    firsts = np.flatnonzero(counts)
    listed = firsts[np.argsort(-counts[firsts], kind="stable")[:MOST_VALUES]]
    places = np.full(len(counts) + 1, _NO_GROUP, np.int16)  # the last is for _NO_GROUP itself
    places[listed] = np.arange(len(listed))
    labels, rules = [], []
    files = values.strings.decoded() if name == FILE.name else []
    for cell in listed.tolist():
        is_truth = values.types[cell] == Type.TRUTH
        label = str(values.of_cell(cell)).lower() if is_truth else values.written(cell)
        labels.append(label)
        rules.append(file_rule(label, files) if files else Rule(name, "=", label))
    return Tally(name, places[cells], counts[listed], labels, rules)


def _first_cells_alike(corpus: Corpus, name: str) -> Work[Indices]:
    """Returns for each document the first cell that is written as its own, or _NO_GROUP."""
    values = yield from column(corpus, name).values(ResultCache(corpus))
    codes, is_truth = values.strings.codes(), values.types == Type.TRUTH.value
    codes[is_truth] = len(codes) + values.numbers[is_truth]  # true and "True" are one to a rule
    is_unspelled = values.is_number & ~values.has_string
    pairs = values.numbers[is_unspelled] + 1j * values.types[is_unspelled]  # 3 is not 3.0
    codes[is_unspelled] = len(codes) + 2 + np.unique(pairs, return_inverse=True)[1]
    cells = np.flatnonzero(values.types != Type.LACKING.value)
    first_with_code = np.full(2 * len(codes) + 2, len(codes))
    np.minimum.at(first_with_code, codes[cells], cells)
    firsts = np.full(len(codes), _NO_GROUP)
    firsts[cells] = first_with_code[codes[cells]]
    return values.by_document(firsts, _NO_GROUP)
