"""What the tab shows: the current window with its batch's shapes, or the book's small example."""

from typing import NamedTuple

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.model.embedding_code import Lookup
from llmexplorer.core.model.embeddings import BOOK_EXAMPLE, BOOK_EXAMPLE_IDS, MOST_POSITIONS, Strip
from llmexplorer.core.plan.rows import rows_of
from llmexplorer.core.sampling.batches import Batches
from llmexplorer.core.sampling.trimming import batch_width
from llmexplorer.gui.pages.model.embeddings.drawing import Block, Line, Scene
from llmexplorer.gui.pages.model.embeddings.marks import Token
from llmexplorer.gui.pages.sampling.row_cells import RowCells
from llmexplorer.gui.state.descriptions import side_prefix, window_place
from llmexplorer.gui.state.state import State

_SAMPLED_ROWS = 1024  # that set the colours' scale


class Sizes(NamedTuple):
    """Of the tables. What is not known yet is 0."""

    vocabulary: int
    positions: int | None  # None without such a table
    width: int


class CurrentBatch:
    """The batch that holds the current window. A window that is in none stands alone."""

    def __init__(self, state: State, window_index: int) -> None:
        self._corpus, self._plan, self._side = state.corpus, state.plan, state.side
        side, batches = state.side, state.batches_of(state.side)
        place = batches.place_of(window_index) if batches else None
        self._batches = batches if place else None
        self._rows, self.row = range(window_index, window_index + 1), 0
        if place:
            self._rows, self.row = side.rows_of(range(place[0], place[0] + 1)), place[1]
        self.place = window_place(batches, window_index)
        self.size = len(self._rows)
        self.length = side.spec.max_length
        if side.spec.trim:
            self.length = batch_width(side, self._windows())

    def _windows(self) -> Indices:
        return (self._batches or Batches(self._side)).windows_at(self._rows)

    def lookup(self, whole: bool) -> Lookup:
        """Returns the batch's IDs, or only the window's."""
        windows = self._windows() if whole else self._windows()[self.row : self.row + 1]
        rows = rows_of(self._corpus, self._plan, self._side.spans_of(windows))
        positions = rows.position_ids[:, : self.length] if self._plan.spec.by_document else None
        return Lookup(rows.inputs[:, : self.length], positions, self.row if whole else 0)


def window_scene(state: State, window_index: int, sizes: Sizes, strip: Strip | None) -> Scene:
    plan, vocabulary = state.plan, state.corpus.tokenizer.vocabulary
    cells = RowCells(state.corpus, plan, state.side.spans(window_index))
    batch = CurrentBatch(state, window_index)

    def line_at(column: int) -> Line:
        token_id, position = cells.input_id(column), cells.position_id(column)
        in_stream = cells.position(column)
        if in_stream is None:
            token = Token(token_id, "padding", f"Padding, with ID {token_id}", is_special=True)
        else:
            token = Token.of(vocabulary, token_id, plan.stream.token_index(in_stream))
        token = token._replace(tip=f"{token.tip}\nposition {position:,}")
        if strip is None:
            return Line(token, position, [None] * len(blocks))
        rows = [strip.token_row(token_id), strip.input_row(token_id, position)]
        if sizes.positions is not None:
            rows.insert(1, strip.position_row(position))
        return Line(token, position, rows)

    def rows_of_table(count: int) -> str:
        return f"rows of the {count:,} × {sizes.width:,} table" if count else "rows of a table"

    width = sizes.width or "…"
    shape = f"({batch.size}, {batch.length}, {width})"
    blocks = [
        Block("token embeddings", rows_of_table(sizes.vocabulary), shape),
        Block("input embeddings", "what the first layer sees", shape, "="),
    ]
    if sizes.positions is not None:
        of_positions = shape if plan.spec.by_document else f"({batch.length}, {width})"
        blocks.insert(
            1, Block("position embeddings", rows_of_table(sizes.positions), of_positions, "+")
        )
    count = min(batch.length, MOST_POSITIONS)
    ids = Block(
        f"{side_prefix(state)}window {window_index:,}",
        f"its first {count:,} IDs" if count < batch.length else batch.place,
        f"({batch.size}, {batch.length})",
    )
    if strip is None:
        return Scene(ids, blocks, count, line_at, sizes.width or 256)
    spread = float(strip.tokens[:_SAMPLED_ROWS].std())
    return Scene(
        ids, blocks, count, line_at, sizes.width, strip.columns.start, spread if spread > 0 else 1
    )


def example_scene(strip: Strip | None) -> Scene:
    count, width = len(BOOK_EXAMPLE_IDS), BOOK_EXAMPLE.width
    table = [strip.token_row(each) if strip else None for each in range(BOOK_EXAMPLE.vocab_size)]

    def line_at(place: int) -> Line:
        token_id = BOOK_EXAMPLE_IDS[place]
        return Line(Token(token_id, tip=f"ID {token_id}"), place, [table[token_id]])

    picked = Block("token embeddings", "the rows that they pick", f"({count}, {width})")
    ids = Block("input IDs", "", f"({count},)")
    return Scene(ids, [picked], count, line_at, width, whole_table=table)
