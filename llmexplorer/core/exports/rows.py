"""The rows of an export, as writers take them and as readers give them back."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Ids, Indices, blocks
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.exports.meta import Meta
from llmexplorer.core.sampling.batches import Batches

MOST_UNUSED_IDS = 65_536


def unused_ids(tokens: Ids, batches: Batches) -> list[int] | None:
    """The tokens that are in no row, such as the tail, or None if they are many.

    With these, an export of rows can be opened again as its whole text.
    """
    side = batches.windows
    if side.token_count - side.row_count * (side.spec.max_length + 1) > MOST_UNUSED_IDS:
        return None
    used = side.covered_by(batches.kept_runs(), with_targets=True)
    gap_starts, gap_stops = (
        np.append(side.first_token, used.stops),
        np.append(used.starts, side.end_token),
    )
    if (gap_stops - gap_starts).sum() > MOST_UNUSED_IDS:
        return None
    gaps = zip(gap_starts.tolist(), gap_stops.tolist(), strict=True)
    return [token_id for start, stop in gaps for token_id in tokens[start:stop].tolist()]


@dataclass(frozen=True)
class Rows:
    """Some rows of the batches over these tokens."""

    tokens: Ids
    batches: Batches
    span: range

    @property
    def max_length(self) -> int:
        return self.batches.windows.spec.max_length

    def start_blocks(self, values_each: int = 1) -> Iterator[Indices]:
        return (self.batches.spans(block).first_starts for block in blocks(self.span, values_each))


class StoredRows(ABC):
    """One `.pt` file of an export, memory-mapped."""

    def __init__(self, path: Path, content: dict[str, Any], meta: Meta) -> None:
        self.path, self.meta = path, meta
        self.max_length: int = meta["max_length"]
        self._content = content
        self.starts: Indices = self._array("starts", ["int64"], (None,))

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def corpus_starts(self) -> Indices:
        """Each row's token index in the corpus."""
        return self.starts

    @property
    @abstractmethod
    def arrays(self) -> list[NDArray[Any]]:
        """Every tensor, in the order of the checksum."""

    @abstractmethod
    def pairs(self, rows: Indices) -> tuple[Indices, Indices]:
        """Fresh int64 copies of the inputs and the targets."""

    def _array(self, key: str, dtypes: list[str], shape: tuple[int | None, ...]) -> NDArray[Any]:
        try:
            array: NDArray[Any] = self._content[key].numpy()
        except (KeyError, AttributeError, TypeError, RuntimeError):
            raise ExplorerError(f"{self.path} is damaged: it has no tensor {key!r}.") from None
        fits = array.ndim == len(shape) and all(
            wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
        )
        if not fits or array.dtype not in map(np.dtype, dtypes):
            wanted_shape = ", ".join("n" if size is None else str(size) for size in shape)
            raise ExplorerError(
                f"{self.path} is damaged: {key} is {array.dtype} of shape {array.shape}, "
                f"and should be {' or '.join(dtypes)} of shape ({wanted_shape})."
            )
        return array
