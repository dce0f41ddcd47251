"""One window as a row of cells. They are looked up singly, since a row can have billions."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, islice

import numpy as np

from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.places import Place, place_of
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.plan.rows import has_masks, is_in_loss
from llmexplorer.core.plan.token_uses import id_at
from llmexplorer.core.sampling.batches import IGNORED
from llmexplorer.core.sampling.windows import Span

MOST_NAMED = 40  # of a row's documents
_MOST_COUNTED = 131_072  # cells


class RowCells:
    """Gives what `rows_of` gives, for one column at a time."""

    def __init__(self, corpus: Corpus, plan: Plan, spans: list[Span]) -> None:
        self._corpus, self._plan, self.spans = corpus, plan, spans
        self._has_masks = has_masks(corpus, plan.spec)
        self._first_columns = [0, *accumulate(span.length for span in spans)]
        self.used = self._first_columns[-1]  # the columns after these are padding

    def position_id(self, column: int) -> int:
        return column - self._first_columns[bisect_right(self._first_columns, column) - 1]

    def position(self, column: int) -> int | None:
        """Returns where a column's input stands in the stream, or None for padding."""
        if column >= self.used:
            return None
        span = self.spans[bisect_right(self._first_columns, column) - 1]
        return span.start + self.position_id(column)

    def is_masked(self, column: int) -> bool:
        """Tells whether a column has a target that is left out of the loss."""
        if not self._has_masks or (position := self.position(column)) is None:
            return False
        return not is_in_loss(self._corpus, self._plan, np.array([position + 1]))[0]

    @cached_property
    def masked_count(self) -> int | None:
        """How many targets are masked, or None where counting them would stall the app."""
        if not self._has_masks:
            return 0
        if self.used > _MOST_COUNTED:
            return None
        targets = [np.arange(span.targets.start, span.targets.stop) for span in self.spans]
        return self.used - int(is_in_loss(self._corpus, self._plan, np.concatenate(targets)).sum())

    def input_id(self, column: int) -> int:
        position = self.position(column)
        if position is None:
            return self._corpus.tokenizer.end_of_text or 0
        return id_at(self._plan.stream, position)

    def target_id(self, column: int) -> int:
        position = self.position(column)
        if position is None or self.is_masked(column):
            return IGNORED
        return id_at(self._plan.stream, position + 1)

    @cached_property
    def openings(self) -> list[int]:
        """The first token index of each document in the row, up to one more than are named."""
        positions = np.fromiter(islice(self._document_starts(), MOST_NAMED + 1), np.int64)
        found: list[int] = self._plan.stream.token_indices(positions).tolist()
        return found

    @cached_property
    def places(self) -> list[Place]:
        return [place_of(self._corpus, opening) for opening in self.openings]

    def _document_starts(self) -> Iterator[int]:
        ends = self._plan.stream.document_ends
        for span in self.spans:
            yield span.start
            if not self._plan.spec.by_document:
                first = bisect_right(ends, span.start)
                yield from ends[first : bisect_right(ends, span.inputs[-1], first)]
