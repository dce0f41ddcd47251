"""A token can be a target in many windows. This chooses the one whose loss it is shown with."""

from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.plan.rows import is_in_loss
from llmexplorer.core.sampling.windows import Windows


class Window(NamedTuple):
    side: int  # its place in `Plan.sides`
    number: int


class Target(NamedTuple):
    window: Window
    column: int
    position: int  # in the stream
    context: int  # how many tokens the model is given before it
    is_masked: bool


def targets_among(
    corpus: Corpus, plan: Plan, tokens: range, current: Window | None
) -> dict[int, Target]:
    """Returns, by token index, those of the tokens that are a target in some window.

    The current window is taken if it is one of those, and else the one that gives most context.
    """
    placings = plan.stream.placings(tokens)
    if not placings:
        return {}
    positions = np.concatenate([np.arange(p.positions.start, p.positions.stop) for p in placings])
    found = np.concatenate(
        [_candidates(plan, side, positions, current) for side in range(len(plan.sides))], axis=1
    )
    positions, contexts, is_current = found[3:]
    token_indices = plan.stream.token_indices(positions)
    best_first = np.lexsort((positions, -contexts, -is_current, token_indices))
    chosen = best_first[np.diff(token_indices[best_first], prepend=-1) > 0]
    counts = is_in_loss(corpus, plan, positions[chosen]).tolist()
    details = zip(token_indices[chosen].tolist(), found[:5, chosen].T.tolist(), counts, strict=True)
    return {
        token_index: Target(Window(side, number), column, position, context, not in_loss)
        for token_index, (side, number, column, position, context), in_loss in details
    }


def _candidates(plan: Plan, side: int, positions: Indices, current: Window | None) -> Indices:
    """Returns six rows: side, window, column, position, context, and 1 for the current window."""
    windows = plan.sides[side]
    positions = positions[(positions > windows.first_token) & (positions < windows.end_token)]
    firsts, stops = windows.holding_each(positions - 1)  # the earliest gives most context
    is_held = firsts < stops
    if not is_held.any():
        return np.empty((6, 0), np.int64)
    positions, firsts, stops = positions[is_held], firsts[is_held], stops[is_held]
    wanted = current.number if current and current.side == side else -1
    is_current = (firsts <= wanted) & (wanted < stops)
    numbers = np.where(is_current, wanted, firsts)
    columns, contexts = _places(windows, numbers, positions - 1)
    sides = np.full_like(numbers, side)
    return np.stack([sides, numbers, columns, positions, contexts, is_current])


def _places(windows: Windows, numbers: Indices, inputs: Indices) -> tuple[Indices, Indices]:
    """Returns each input's column in its window, and how many tokens of its span end with it."""
    distinct, rows = np.unique(numbers, return_inverse=True)
    spans = windows.spans_of(distinct)
    cells_before = np.cumsum(spans.lengths) - spans.lengths
    first_columns = cells_before - cells_before[spans.rows.searchsorted(spans.rows)]
    keys = spans.rows * windows.end_token + spans.starts
    order = np.argsort(keys)
    own = order[keys[order].searchsorted(rows * windows.end_token + inputs, "right") - 1]
    offsets = inputs - spans.starts[own]
    return first_columns[own] + offsets, offsets + 1
