"""Windows in the order in which they are trained on, and their rows as arrays or text."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Ids, Indices
from llmexplorer.core.sampling.windows import Ranges, Spans, Windows

IGNORED = -100  # the target that `cross_entropy` leaves out of the loss
_LINE_WIDTH = 80
_ROW_INDENT = " " * len("tensor([")


@dataclass(frozen=True, eq=False)
class Batches:
    """Row r holds window `order[r]`, and each `batch_size` rows make a batch."""

    windows: Windows
    order: NDArray[np.int32] | None = None  # None: as they stand in the text
    row_of_window: NDArray[np.int32] | None = None  # the inverse; only `place_of` needs it

    def window_at(self, row: int) -> int:
        return row if self.order is None else int(self.order[row])

    def windows_at(self, rows: range) -> Indices:
        if self.order is None:
            return np.arange(rows.start, rows.stop, dtype=np.int64)
        return self.order[rows.start : rows.stop].astype(np.int64)

    def spans(self, rows: range) -> Spans:
        return self.windows.spans_of(self.windows_at(rows))

    def place_of(self, window_index: int) -> tuple[int, int] | None:
        """Returns a window's batch and its row in that batch, or None if drop_last discards it."""
        if self.order is None:
            row = window_index
        elif self.row_of_window is None:
            row = int(np.argmax(self.order == window_index))
        else:
            row = int(self.row_of_window[window_index])
        return divmod(row, self.windows.spec.batch_size) if row < self.windows.row_count else None

    def times_seen(self, token_index: int) -> int:
        """Returns in how many rows this token is an input."""
        holding = self.windows.holding(token_index)
        if self.order is None or not holding:
            return len(range(holding.start, min(holding.stop, self.windows.row_count)))
        before, through = self._dropped.searchsorted([holding.start, holding.stop])
        return len(holding) - int(through - before)

    def kept_runs(self) -> Ranges:
        """Returns the unbroken runs of windows that drop_last keeps."""
        if self.order is None:
            starts, stops = np.array([0]), np.array([self.windows.row_count])
        else:
            starts = np.append(0, self._dropped + 1)
            stops = np.append(self._dropped, self.windows.count)
        return Ranges(starts[starts < stops], stops[starts < stops])

    @cached_property
    def never_input(self) -> int:
        """How many tokens are an input in no row."""
        return self.windows.token_count - self.windows.count_inputs(self.kept_runs())

    @cached_property
    def _dropped(self) -> Indices:
        return np.sort(self.windows_at(range(self.windows.row_count, self.windows.count)))


def row_bytes(max_length: int) -> int:
    """Returns the size of a window's input, target and start as int64."""
    return 8 * (2 * max_length + 1)


def gather(tokens: Ids, starts: Indices, length: int) -> Indices:
    """Returns a row of `length` tokens from each start.

    The rows are fresh copies of type int64, which is what `nn.Embedding` and `cross_entropy` take.
    """
    every_stretch = np.lib.stride_tricks.sliding_window_view(tokens, length)
    return every_stretch[starts].astype(np.int64, copy=False)


def fill_rows(tokens: Ids, spans: Spans, max_length: int, padding: int) -> Indices:
    """Returns a row for each window: the tokens of its spans, then padding.

    These are the inputs. For the targets, pass `tokens[1:]`.

    >>> spans = Spans(rows=np.array([0, 1]), starts=np.array([0, 3]), lengths=np.array([3, 1]))
    >>> fill_rows(np.array([10, 11, 12, 13, 14]), spans, max_length=3, padding=0).tolist()
    [[10, 11, 12], [13, 0, 0]]
    """
    if (spans.lengths == max_length).all():
        return gather(tokens, spans.starts, max_length)
    positions = cell_positions(spans, max_length)
    rows: Indices = np.where(positions < 0, padding, np.asarray(tokens)[positions].astype(np.int64))
    return rows


def cell_positions(spans: Spans, max_length: int) -> Indices:
    """Returns the position of each input of these windows, and -1 for padding."""
    used = np.bincount(spans.rows, spans.lengths).astype(np.int64)
    cells_before = np.cumsum(spans.lengths) - spans.lengths
    positions = np.arange(used.sum()) + np.repeat(spans.starts - cells_before, spans.lengths)
    rows = np.full((len(used), max_length), -1, np.int64)
    rows[np.arange(max_length) < used[:, None]] = positions
    return rows


def position_ids(spans: Spans, max_length: int) -> Indices:
    """Returns a row for each window that counts from 0 in each span, and in the padding.

    >>> packed = Spans(rows=np.array([0, 0]), starts=np.array([0, 9]), lengths=np.array([3, 2]))
    >>> position_ids(packed, max_length=6).tolist()
    [[0, 1, 2, 0, 1, 0]]
    """
    used = np.bincount(spans.rows, spans.lengths).astype(np.int64)
    after_each_row = np.cumsum(np.bincount(spans.rows))
    lengths = np.insert(spans.lengths, after_each_row, max_length - used)
    firsts = np.repeat(np.cumsum(lengths) - lengths, lengths)
    counted: Indices = (np.arange(len(firsts)) - firsts).reshape(-1, max_length)
    return counted


def tensor_literal(rows: Indices) -> str:
    """Returns what `print(torch.tensor(rows))` would, except that nothing is left out."""
    width = max(len(str(rows.min())), len(str(rows.max())))
    per_line = (_LINE_WIDTH - len(_ROW_INDENT)) // (width + len(", "))
    printed = []
    for row in rows.tolist():
        numbers = [str(token_id).rjust(width) for token_id in row]
        lines = [", ".join(numbers[at : at + per_line]) for at in range(0, len(row), per_line)]
        printed.append("[" + f",\n{_ROW_INDENT} ".join(lines) + "]")
    return "tensor([" + f",\n{_ROW_INDENT}".join(printed) + "])"
