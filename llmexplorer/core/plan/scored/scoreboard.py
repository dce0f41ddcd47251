"""The losses of the windows that have been scored so far, in whatever order, and their totals."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.plan.rows import Rows, rows_of
from llmexplorer.core.plan.scored.targets import Window
from llmexplorer.core.sampling.batches import Batches
from llmexplorer.core.scoring.totals import Totals

MOST_SURPRISES = 5
_WINDOWS_KEPT = 16_384  # more than any screen shows
LossRows = NDArray[np.floating]


class Surprise(NamedTuple):
    loss: float
    token_index: int
    token_id: int
    window: Window
    position: int  # in the stream


class Scoreboard:
    """A window counts once, however often it is scored."""

    def __init__(self, corpus: Corpus, plan: Plan) -> None:
        self.corpus, self.plan = corpus, plan
        self.totals = Totals(corpus.tokenizer.vocabulary, plan.spec.max_length)
        self.surprises: list[Surprise] = []  # the worst first
        self.window_count = 0
        self.losses: OrderedDict[Window, LossRows] = OrderedDict()  # of the latest windows
        self._is_counted = [np.zeros(side.count, np.bool_) for side in plan.sides]

    def suits(self, corpus: Corpus, plan: Plan) -> bool:
        """Tells whether that plan has the same windows and masks, if perhaps in other batches."""
        own = self.plan
        return (
            corpus is self.corpus
            and (plan.stream is own.stream or (plan.stream.is_whole and own.stream.is_whole))
            and [side.positions for side in plan.sides] == [side.positions for side in own.sides]
            and plan.spec.loss == own.spec.loss
            and own.with_spec(plan.spec) is not None
        )

    def rows_of(self, windows: Sequence[Window]) -> Rows:
        """Returns the rows of some windows of one side, trimmed to the longest of them."""
        side = self.plan.sides[windows[0].side]
        spans = side.spans_of(np.array([window.number for window in windows]))
        width = int(np.bincount(spans.rows, spans.lengths).max())
        narrow = replace(self.plan, spec=replace(self.plan.spec, max_length=width, stride=width))
        return rows_of(self.corpus, narrow, spans)

    def add(self, windows: Sequence[Window], rows: Rows, losses: LossRows) -> None:
        for window, row, positions in zip(windows, losses, rows.positions, strict=True):
            self.losses[window] = row[positions >= 0]
        while len(self.losses) > _WINDOWS_KEPT:
            self.losses.popitem(last=False)
        is_counted, numbers = self._is_counted[windows[0].side], [each.number for each in windows]
        is_new = ~is_counted[numbers]
        is_counted[numbers] = True
        self.window_count += int(is_new.sum())
        self.totals.add(losses[is_new], rows.targets[is_new], rows.position_ids[is_new])
        self._note_surprises(windows, rows, losses)

    def _note_surprises(self, windows: Sequence[Window], rows: Rows, losses: LossRows) -> None:
        at_rows, at_columns = np.nonzero(~np.isnan(losses))
        found, positions = losses[at_rows, at_columns], rows.positions[at_rows, at_columns] + 1
        token_indices = self.plan.stream.token_indices(positions)
        worst_first = np.argsort(-found, kind="stable")
        each_token_once = np.sort(np.unique(token_indices[worst_first], return_index=True)[1])
        candidates = list(self.surprises)
        for at in worst_first[each_token_once[:MOST_SURPRISES]].tolist():
            token_id = int(rows.targets[at_rows[at], at_columns[at]])
            place = windows[at_rows[at]], int(positions[at])
            candidates.append(Surprise(float(found[at]), int(token_indices[at]), token_id, *place))
        worst = {each.token_index: each for each in sorted(candidates)}
        self.surprises = sorted(worst.values(), reverse=True)[:MOST_SURPRISES]


class WholeScore:
    """A pass through every batch of each side, which adds up what `score` adds up."""

    def __init__(self, board: Scoreboard, plan: Plan) -> None:
        self._board, self.spec = board, plan.spec
        self._row_counts = [side.row_count for side in plan.sides]
        self._rows_done = [0] * len(plan.sides)
        vocabulary = board.corpus.tokenizer.vocabulary
        self.totals = [Totals(vocabulary, plan.spec.max_length) for _ in plan.sides]

    @property
    def done(self) -> int:
        return sum(self._rows_done)

    @property
    def total(self) -> int:
        return sum(self._row_counts)

    @property
    def is_complete(self) -> bool:
        return self.done == self.total

    def next_windows(self, batches: Sequence[Batches], most: int) -> list[Window]:
        side = 0 if self._rows_done[0] < self._row_counts[0] else 1
        rows = range(self._rows_done[side], self._row_counts[side])[:most]
        return [Window(side, number) for number in batches[side].windows_at(rows).tolist()]

    def count_in(self, windows: Sequence[Window]) -> None:
        """Adds what `next_windows` gave, once the board has all of their losses."""
        rows, side = self._board.rows_of(windows), windows[0].side
        losses = np.full(rows.targets.shape, np.nan)
        losses[rows.positions >= 0] = np.concatenate([self._board.losses[at] for at in windows])
        self.totals[side].add(losses, rows.targets, rows.position_ids)
        self._rows_done[side] += len(windows)
