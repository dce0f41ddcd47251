"""What a click, an arrow key and a tooltip mean in the grid of windows."""

from bisect import bisect_left, bisect_right

from llmexplorer.core.base.units import counted
from llmexplorer.core.base.visible import visible
from llmexplorer.core.corpus.places import place_of
from llmexplorer.core.plan.token_uses import parts_of
from llmexplorer.core.sampling.batches import IGNORED
from llmexplorer.gui.pages.sampling.diagram.grid import Grid, Spot
from llmexplorer.gui.state.descriptions import position_details, span_opening, window_place
from llmexplorer.gui.state.state import State


def _position_at(state: State, spot: Spot) -> int | None:
    position = None if spot.column is None else state.side.token_at(spot.window_index, spot.column)
    return None if position is None else position + (spot.line == "target")


def choose(state: State, spot: Spot) -> None:
    """Makes the window current, and selects the token if there is one."""
    position = _position_at(state, spot)
    if position is None:
        state.go_to_window(spot.window_index)
    else:
        state.select_position(position, spot.window_index)


def step_selection(state: State, grid: Grid, step: int) -> None:
    """Selects the next cell or bar of the current window, or for -1 the one before."""
    parts = parts_of(state.corpus, state.plan, state.side, grid.current)
    stops = range(parts.used) if grid.shows_pieces else parts.columns.starts.tolist()
    columns = (state.side.column_of(grid.current, each) for each in state.selected_positions)
    column = next((each for each in columns if each is not None), None)
    if column is None:
        place = 0 if step > 0 else len(stops) - 1
    else:
        place = bisect_right(stops, column) if step > 0 else bisect_left(stops, column) - 1
    choose(state, Spot(grid.current, "input", stops[max(0, min(place, len(stops) - 1))]))


def spot_details(state: State, grid: Grid, spot: Spot) -> str:
    window_index, position = spot.window_index, _position_at(state, spot)
    parts = parts_of(state.corpus, state.plan, state.side, window_index)
    padding = counted(grid.length - parts.used, "cell")
    if spot.column is None:
        place = window_place(state.batches_of(state.side), window_index)
        documents = counted(len(parts), "document")
        return f"window {window_index:,}: {place}\n{documents}, and {padding} of padding"
    if position is None:
        return (
            f"{padding} of padding\nThe input is end-of-text, and the target {IGNORED}.\n"
            "Positions start again at 0, as in position_ids."
        )
    if grid.shows_pieces:
        return position_details(state, position)
    part = parts[int(parts.columns.stops.searchsorted(spot.column, "right"))]
    source = place_of(state.corpus, state.plan.stream.token_index(part.span.start))
    lines = [
        f"document {part.document:,} · {visible(str(source), ' ')}",
        f"{counted(part.span.length, 'input')} in columns {part.column:,}–{part.columns[-1]:,}",
        span_opening(state, part.span)[:80],
    ]
    return "\n".join(lines)
