"""Work that falls into independent pieces, which may be done here or on a cluster."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from llmexplorer.core.base.arrays import pieces_of
from llmexplorer.core.base.work import Work

T = TypeVar("T")
_ALIGNMENT = 1 << 16  # so that no two machines write to the same page of a shared file


@dataclass(frozen=True)
class Tasks(Generic[T]):
    """`function(*shared, item)` for each item. The function must be one that pickle can name."""

    stage: str
    function: Callable[..., Work[T]]
    shared: tuple[Any, ...]
    items: Sequence[Any]
    needed_paths: Sequence[Path] = ()  # that every worker must see, besides the cache
    most_at_once: int | None = None

    def here(self) -> Work[list[T]]:
        results = []
        for item in self.items:
            results.append((yield from self.function(*self.shared, item)))
        return results


def task_count(size: int) -> int:
    """Returns into how many tasks to cut so many tokens or bytes: seconds of work each, at most."""
    return max(4, min(size >> 22, 1024), size >> 26)


def ranges_for(cluster: str | None, size: int) -> list[range]:
    """Cuts `range(size)` into tasks. Without a cluster, it stays whole."""
    if cluster is None:
        return [range(size)]
    each = -(-max(1, size) // (task_count(size) * _ALIGNMENT)) * _ALIGNMENT
    return list(pieces_of(range(size), each))
