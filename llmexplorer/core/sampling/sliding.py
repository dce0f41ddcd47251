"""Sliding windows and batches, as arithmetic. No window is ever stored.

A language model learns by predicting the next token. So a training example is a *window*: an
input of `max_length` tokens, and a target that is the same span one token later. Window k starts
`stride` tokens after window k - 1. With max_length 4 and stride 3:

    tokens             0  1  2  3  4  5  6  7  8  9
    window 0  input   [0  1  2  3]
              target     [1  2  3  4]
    window 1  input            [3  4  5  6]
              target              [4  5  6  7]

Window 2 would start at token 6, and its target would need a token 10, so there is none.
The windows are then put in an order, and each `batch_size` of them in a row make a *batch*.
"""

import operator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Ids, Indices
from llmexplorer.core.base.errors import SettingError

LARGEST_SETTING = 2**31 - 1


@dataclass(frozen=True)
class SamplingSpec:
    """How to cut a corpus into batches. The defaults are the book's."""

    max_length: int = 256
    stride: int = 128
    batch_size: int = 4
    shuffle: bool = True
    seed: int = 123
    drop_last: bool = True
    validation: float = 0.0  # the share of the tokens that is held out, at the end
    split_at_document: bool = False

    def __post_init__(self) -> None:
        for name in ("max_length", "stride", "batch_size"):
            self._require_whole_number(name, 1, LARGEST_SETTING)
        self._require_whole_number("seed", -(2**63), 2**64 - 1)  # what torch accepts
        for name in ("shuffle", "drop_last", "split_at_document"):
            if not isinstance(getattr(self, name), bool):
                raise SettingError(f"{name} must be true or false, not {getattr(self, name)!r}.")
        if not isinstance(self.validation, int | float) or not 0 <= self.validation < 1:
            raise SettingError(
                f"validation must be a share from 0 to below 1, such as 0.1, "
                f"not {self.validation!r}."
            )
        object.__setattr__(self, "validation", float(self.validation))

    def _require_whole_number(self, name: str, lowest: int, highest: int) -> None:
        value = getattr(self, name)
        whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
        if not whole or not lowest <= value <= highest:
            raise SettingError(
                f"{name} must be a whole number from {lowest:,} to {highest:,}, not {value!r}."
            )
        object.__setattr__(self, name, operator.index(value))  # NumPy's would overflow

    @property
    def overlap(self) -> float:
        """The share of a window's input that the next window repeats."""
        return max(0, self.max_length - self.stride) / self.max_length


@dataclass(frozen=True)
class Windows:
    """The windows over the tokens from `first_token` up to `end_token`."""

    spec: SamplingSpec
    first_token: int
    end_token: int

    @property
    def token_count(self) -> int:
        return self.end_token - self.first_token

    @cached_property
    def count(self) -> int:
        # The same range as in the book's loop: every start that leaves room for a target.
        return len(range(0, self.token_count - self.spec.max_length, self.spec.stride))

    @property
    def row_count(self) -> int:
        """The windows that end up in a batch: drop_last discards a short last batch."""
        return self.count - (self.count % self.spec.batch_size if self.spec.drop_last else 0)

    @property
    def batch_count(self) -> int:
        return len(range(0, self.row_count, self.spec.batch_size))

    def start(self, window_index: int) -> int:
        return self.first_token + window_index * self.spec.stride

    def input(self, window_index: int) -> range:
        start = self.start(window_index)
        return range(start, start + self.spec.max_length)

    def target(self, window_index: int) -> range:
        start = self.start(window_index) + 1
        return range(start, start + self.spec.max_length)

    def holding(self, token_index: int) -> range:
        """The windows whose input has this token: those that start at it, or not long before."""
        offset = token_index - self.first_token
        first = (offset - self.spec.max_length) // self.spec.stride + 1
        last = offset // self.spec.stride
        return range(max(first, 0), min(last + 1, self.count))

    def nearest(self, token_index: int) -> int:
        """The last window that starts at or before this token, or else window 0."""
        return max(0, min((token_index - self.first_token) // self.spec.stride, self.count - 1))

    def rows_of(self, batches: range) -> range:
        """Lay all the batches end to end: these batches are then these rows."""
        size = self.spec.batch_size
        return range(batches.start * size, min(batches.stop * size, self.row_count))


@dataclass(frozen=True)
class Plan:
    """A corpus's windows. Each side of the validation cut has its own, so none crosses it."""

    spec: SamplingSpec
    training: Windows
    validation: Windows | None

    @classmethod
    def of(cls, spec: SamplingSpec, token_count: int, cut: int | None = None) -> "Plan":
        if not spec.validation:
            return cls(spec, Windows(spec, 0, token_count), None)
        if cut is None:
            cut = int(token_count * (1 - spec.validation))
        in_order_and_whole = replace(spec, shuffle=False, drop_last=False)
        return cls(spec, Windows(spec, 0, cut), Windows(in_order_and_whole, cut, token_count))

    @property
    def sides(self) -> list[Windows]:
        return [self.training, self.validation] if self.validation else [self.training]

    def side_of(self, token_index: int) -> Windows:
        if self.validation and token_index >= self.validation.first_token:
            return self.validation
        return self.training


@dataclass(frozen=True, eq=False)
class Batches:
    """Windows in the order in which they are trained on: row r holds window `order[r]`."""

    windows: Windows
    order: NDArray[np.int32] | None = None  # None: as they stand in the text
    row_of_window: NDArray[np.int32] | None = None  # the inverse; only `place_of` needs it

    def window_at(self, row: int) -> int:
        return row if self.order is None else int(self.order[row])

    def place_of(self, window_index: int) -> tuple[int, int] | None:
        """A window's batch and its row in that batch, or None if drop_last discards it."""
        if self.order is None:
            row = window_index
        elif self.row_of_window is None:
            row = int(np.argmax(self.order == window_index))
        else:
            row = int(self.row_of_window[window_index])
        return divmod(row, self.windows.spec.batch_size) if row < self.windows.row_count else None

    def starts(self, rows: range) -> Indices:
        """The token index at which each of these rows starts."""
        return self.windows.first_token + self._window_indices(rows) * self.windows.spec.stride

    def _window_indices(self, rows: range) -> Indices:
        if self.order is None:
            return np.arange(rows.start, rows.stop, dtype=np.int64)
        return self.order[rows.start : rows.stop].astype(np.int64)

    @cached_property
    def _dropped(self) -> Indices:
        return np.sort(self._window_indices(range(self.windows.row_count, self.windows.count)))

    def times_seen(self, token_index: int) -> int:
        """In how many rows this token is an input."""
        holding = self.windows.holding(token_index)
        if self.order is None or not holding:
            return len(range(holding.start, min(holding.stop, self.windows.row_count)))
        before, through = self._dropped.searchsorted([holding.start, holding.stop])
        return len(holding) - int(through - before)

    def kept_runs(self) -> tuple[Indices, Indices]:
        """The first and the last window of each unbroken run that drop_last keeps."""
        dropped = np.array([self.windows.row_count]) if self.order is None else self._dropped
        end = self.windows.row_count if self.order is None else self.windows.count
        firsts, lasts = np.append(0, dropped + 1), np.append(dropped, end) - 1
        return firsts[firsts <= lasts], lasts[firsts <= lasts]

    @cached_property
    def never_input(self) -> int:
        """How many tokens are an input in no row."""
        length, stride = self.windows.spec.max_length, self.windows.spec.stride
        firsts, lasts = self.kept_runs()
        if not len(firsts):
            return self.windows.token_count
        # Each kept window adds the tokens before the next kept one starts, at most its length.
        within_runs = int((lasts - firsts).sum()) * min(stride, length)
        between_runs = int(np.minimum((firsts[1:] - lasts[:-1]) * stride, length).sum())
        return self.windows.token_count - (within_runs + between_runs + length)


def gather(tokens: Ids, starts: Indices, length: int) -> NDArray[np.int64]:
    """A row of `length` tokens from each start: inputs from `starts`, targets from `starts + 1`.

    The rows are fresh copies of type int64, which is what `nn.Embedding` and `cross_entropy` take.
    """
    every_span = np.lib.stride_tricks.sliding_window_view(tokens, length)
    return every_span[starts].astype(np.int64, copy=False)
