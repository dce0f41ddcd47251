"""How far a window is padded: to max_length or, with `trim`, to its batch's longest row."""

from llmexplorer.core.plan.token_uses import WindowSpans
from llmexplorer.core.sampling.trimming import batch_width, is_trimmed
from llmexplorer.gui.state.state import State


def padded_width(state: State, window_index: int, parts: WindowSpans) -> int:
    """Returns the cells of a window's row. Under `trim`, one that is in no batch has no padding."""
    side = state.side
    if not is_trimmed(side.spec):
        return side.spec.max_length
    batches = state.batches_of(side)
    place = batches.place_of(window_index) if batches else None
    if batches is None or place is None:
        return parts.used
    rows = side.rows_of(range(place[0], place[0] + 1))
    return batch_width(side, batches.windows_at(rows))
