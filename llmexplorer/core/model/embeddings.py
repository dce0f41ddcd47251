"""The two tables that turn IDs and positions into a model's input: seeded, or a model's own.

A table can take gigabytes, and a screen shows a few of its columns. So the tables pass by in
blocks of rows, and only a strip of columns is handed out. torch is imported only where it runs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.work import Progress, Work

if TYPE_CHECKING:
    import torch

    from llmexplorer.core.model.language_model import LanguageModel

Floats = NDArray[np.float32]
MOST_POSITIONS = 1 << 17  # rows of a position table that are handed out
_BLOCK_NUMBERS = 1 << 20
_MOST_KEPT_NUMBERS = 1 << 26  # a larger table is drawn again whenever it is read
_DRAWN_TOGETHER = 16  # torch draws normal numbers in groups of this many


@dataclass(frozen=True)
class Seeded:
    """`Embedding(vocab_size, width)`, then `Embedding(context, width)`, after `manual_seed`."""

    vocab_size: int
    context: int
    width: int
    seed: int


BOOK_EXAMPLE = Seeded(vocab_size=6, context=4, width=3, seed=123)
BOOK_EXAMPLE_IDS = (2, 3, 5, 1)


@dataclass(frozen=True, eq=False)
class Strip:
    """Some columns of both tables."""

    width: int  # of the whole tables
    columns: range
    tokens: Floats
    positions: Floats | None  # None for a model that has no such table

    def token_row(self, token_id: int) -> Floats | None:
        return self.tokens[token_id] if token_id < len(self.tokens) else None

    def position_row(self, position: int) -> Floats | None:
        if self.positions is None or position >= len(self.positions):
            return None
        row: Floats = self.positions[position]
        return row

    def input_row(self, token_id: int, position: int) -> Floats | None:
        token, place = self.token_row(token_id), self.position_row(position)
        if token is None or self.positions is None:
            return token
        return None if place is None else token + place


class Neighbour(NamedTuple):
    token_id: int
    similarity: float  # the cosine of the angle between the two rows


def strip_of(model: "LanguageModel | None", seeded: Seeded | None, columns: range) -> Work[Strip]:
    """Returns these columns of the seeded tables, or without `seeded` of the model's."""
    import torch

    generator = torch.Generator()
    tokens = yield from _cut(_token_blocks(model, seeded, generator), columns)
    if seeded:
        blocks = _drawn(seeded.context, seeded.width, generator)
        drawn = yield from _cut(blocks, columns, MOST_POSITIONS)
        return Strip(seeded.width, columns, tokens, drawn)
    model = _required(model)
    table, positions = model.position_table, None
    if table is not None:
        positions = yield from _cut(_blocks_of(table), columns, MOST_POSITIONS)
    return Strip(model.token_table.shape[1], columns, tokens, positions)


def nearest(
    model: "LanguageModel | None", seeded: Seeded | None, token_id: int, id_count: int, most: int
) -> Work[list[Neighbour] | None]:
    """Returns the IDs below `id_count` whose rows point most nearly the way that this one's does.

    It returns None for an ID that has no row of its own, as where a trial did not keep it.
    """
    import torch

    if seeded is None and (kept := _required(model).kept_ids) is not None:
        ids = kept.cpu().numpy()
    else:
        ids = np.arange(seeded.vocab_size if seeded else len(_required(model).token_table))
    if token_id not in ids:
        return None
    row = token_id
    for block in _token_blocks(model, seeded, torch.Generator()):
        if row < len(block):
            break
        row -= len(block)
        yield Progress("Finding the row")
    direction = block[row] / (np.linalg.norm(block[row]) or 1)
    cosines = []
    for block in _token_blocks(model, seeded, torch.Generator()):
        lengths = np.sqrt(np.einsum("ij,ij->i", block, block))
        cosines.append(np.einsum("ij,j->i", block, direction) / np.where(lengths, lengths, 1))
        yield Progress("Comparing rows")
    ids = ids[(ids != token_id) & (ids < id_count)]
    similarity = np.concatenate(cosines)[ids]
    best = np.argsort(-similarity, kind="stable")[:most]
    return [Neighbour(int(ids[each]), float(similarity[each])) for each in best]


def _required(model: "LanguageModel | None") -> "LanguageModel":
    if model is None:
        raise ExplorerError("No model is loaded.")
    return model


def _cut(blocks: Iterator[Floats], columns: range, most_rows: int | None = None) -> Work[Floats]:
    parts, row_count = [], 0
    for block in blocks:
        parts.append(block[:, columns.start : columns.stop].copy())
        row_count += len(block)
        if most_rows and row_count >= most_rows:
            break
        yield Progress("Reading the tables")
    return np.concatenate(parts)[:most_rows]


def _token_blocks(
    model: "LanguageModel | None", seeded: Seeded | None, generator: "torch.Generator"
) -> Iterator[Floats]:
    """Yields the token table. A seeded one leaves `generator` where the next table starts."""
    if seeded is None:
        yield from _blocks_of(_required(model).token_table)
    elif seeded.vocab_size * seeded.width > _MOST_KEPT_NUMBERS:
        yield from _drawn(seeded.vocab_size, seeded.width, generator.manual_seed(seeded.seed))
    else:
        blocks, state_after = _kept_table(seeded.vocab_size, seeded.width, seeded.seed)
        generator.set_state(state_after)
        yield from blocks


@lru_cache(1)
def _kept_table(rows: int, width: int, seed: int) -> "tuple[list[Floats], torch.Tensor]":
    import torch

    generator = torch.Generator().manual_seed(seed)
    return list(_drawn(rows, width, generator)), generator.get_state()


def _drawn(rows: int, width: int, generator: "torch.Generator") -> Iterator[Floats]:
    """Yields the very numbers that `torch.nn.Embedding(rows, width)` draws at once.

    That holds if every block but the last is whole groups, and the last is at least one group.
    """
    import torch

    step = _DRAWN_TOGETHER * max(1, _BLOCK_NUMBERS // (_DRAWN_TOGETHER * width))
    while rows:
        count = rows if rows < step + _DRAWN_TOGETHER else step
        yield torch.empty(count, width).normal_(generator=generator).numpy()
        rows -= count


def _blocks_of(table: "torch.Tensor") -> Iterator[Floats]:
    step = max(1, _BLOCK_NUMBERS // table.shape[1])
    for first in range(0, len(table), step):
        yield table[first : first + step].detach().float().cpu().numpy()
