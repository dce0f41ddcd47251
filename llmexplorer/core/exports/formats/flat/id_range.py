"""Find token IDs that lie outside a vocabulary."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from llmexplorer.core.base.arrays import Ids
from llmexplorer.core.base.work import Progress, Work


def first_outside(ids: Ids, vocab_size: int) -> int | None:
    """Returns the position of the first such ID, counted through all the rows."""
    if not ids.size or 0 <= int(ids.min()) <= int(ids.max()) < vocab_size:
        return None
    return int(np.argmax((ids < 0) | (ids >= vocab_size)))


def first_id_fault(path: Path, stream: Iterable[Ids], vocab_size: int) -> Work[str | None]:
    done = 0
    for block in stream:
        if (at := first_outside(block, vocab_size)) is not None:
            return out_of_range(path, f"token {done + at}", block[at], vocab_size)
        done += len(block)
        yield Progress("Checking the IDs")
    return None


def out_of_range(path: Path, where: str, token_id: object, vocab_size: int) -> str:
    return f"{path}: {where} has the ID {token_id}, out of the range 0 to {vocab_size - 1}."
