"""The runs of words that a test set's strings stand for, and which of them are boilerplate."""

import numpy as np

from llmexplorer.core.base.arrays import Flags, Indices, Records
from llmexplorer.core.similarity.plain_words import LEAST_WEIGHT, RUN_WEIGHT, SHORTEST_STRING
from llmexplorer.core.similarity.word_hashes import LONGEST_RUN, WordBlock

_FEWEST_FOR_BOILERPLATE = 3  # records
# `place` counts the words of a file, and one more between two strings.
_RUN = np.dtype(
    [("hash", "u8"), ("opening", "u8"), ("string", "u4"), ("place", "u4"), ("length", "u1")]
)
NO_RUNS = np.zeros(0, _RUN)


class FileRuns:
    """Collects the runs of one file's strings."""

    def __init__(self) -> None:
        self._parts = [NO_RUNS]
        self._place, self._last_string = 0, -1
        self.short_count = 0

    def add(self, block: WordBlock, first_string: int) -> None:
        """Takes every run of the full weight, and the lighter strings whole."""
        if first_string + block.owners[0] == self._last_string:  # a long string goes on
            self._place -= LONGEST_RUN
        before, sizes = np.append(0, np.cumsum(block.weights)), np.diff(block.edges)
        rows, weights = np.repeat(np.arange(len(sizes)), sizes), np.diff(before[block.edges])
        self.short_count += int((weights < LEAST_WEIGHT).sum())
        stops = before.searchsorted(before[:-1] + RUN_WEIGHT)
        is_whole = (weights >= LEAST_WEIGHT) & (weights < RUN_WEIGHT)
        stops[block.edges[:-1][is_whole]] = block.edges[1:][is_whole]
        starts = np.flatnonzero(stops <= block.edges[rows + 1])
        stops, rows = stops[starts], rows[starts]
        runs = np.empty(len(starts), _RUN)
        runs["hash"], runs["length"] = block.spans.between(starts, stops), stops - starts
        runs["opening"] = block.spans.between(starts, starts + SHORTEST_STRING)
        runs["string"] = first_string + block.owners[rows]
        runs["place"] = self._place + starts + rows
        self._parts.append(runs)
        self._place += len(block.hashes) + len(sizes)
        self._last_string = first_string + int(block.owners[-1])

    def without_boilerplate(self, records: Indices, first_string: int) -> Records:
        """`records` has the record of each of the file's strings, or 0 for the whole file."""
        runs, self._parts = np.concatenate(self._parts), []
        record_count = len(np.unique(records[records > 0]))
        least = max(_FEWEST_FOR_BOILERPLATE, record_count // 2 + 1)
        hashes = np.sort(runs["hash"])
        frequent = np.unique(hashes[least - 1 :][hashes[least - 1 :] == hashes[: 1 - least]])
        if not len(frequent):
            return runs
        suspects = runs[np.isin(runs["hash"], frequent)]
        owners = records[suspects["string"] - first_string]
        pairs = np.unique((frequent.searchsorted(suspects["hash"]) << 32 | owners)[owners > 0])
        counts = np.bincount(pairs >> 32, minlength=len(frequent))
        is_boilerplate = np.isin(runs["hash"], frequent[counts >= least])
        kept: Records = runs[_tell_an_item(runs, is_boilerplate, self._place)]
        return kept


def _tell_an_item(runs: Records, is_boilerplate: Flags, size: int) -> Flags:
    """Tells which runs lie outside the boilerplate, or hold a whole stretch that does.

    A prompt's last twelve words and a question's first would match every question that starts so.
    """
    starts = runs["place"].astype(np.int32)
    stops = starts + runs["length"]

    def covered(chosen: Flags) -> Flags:
        reach = np.zeros(size, np.int32)
        reach[starts[chosen]] = stops[chosen]
        return np.maximum.accumulate(reach) > np.arange(size, dtype=np.int32)

    is_own = covered(~is_boilerplate) & ~covered(is_boilerplate)
    own_before = np.append(0, np.cumsum(is_own))
    edges = np.flatnonzero(np.diff(is_own, prepend=False, append=False))
    next_stop = np.append(edges[1::2], size + 1)[edges[::2].searchsorted(starts)]
    is_outside: Flags = own_before[stops] - own_before[starts] == runs["length"]
    holds_a_stretch: Flags = next_stop <= stops
    return is_outside | holds_a_stretch
