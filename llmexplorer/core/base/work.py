"""Long work is a generator: each yield reports progress and is a chance to cancel by closing it."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Progress:
    stage: str
    done: int = 0
    total: int = 0  # 0 where it is not known
    partial: Any = None  # the result so far, for work that can show one

    @property
    def fraction(self) -> float:
        return min(1.0, self.done / self.total) if self.total else 0.0


Work = Generator[Progress, None, T]


def finish(work: Work[T], report: Callable[[Progress], object] = lambda progress: None) -> T:
    """Run `work` to its end and return its result. If `report` raises, the work is cancelled."""
    with closing(work):
        while True:
            try:
                progress = next(work)
            except StopIteration as end:
                result: T = end.value
                return result
            report(progress)


def relabel(work: Work[T], change: Callable[[Progress], Progress]) -> Work[T]:
    """The same work, with each of its reports passed through `change`."""
    with closing(work):
        while True:
            try:
                progress = next(work)
            except StopIteration as end:
                result: T = end.value
                return result
            yield change(progress)


def one_step(stage: str, function: Callable[[], T]) -> Work[T]:
    """A plain call, as work."""
    yield Progress(stage)
    return function()


class Runner(Protocol):
    """Where long work runs is the caller's choice: it passes `here` or `in_process`."""

    def __call__(self, function: Callable[..., Work[T]], /, *arguments: object) -> Work[T]: ...


def here(function: Callable[..., Work[T]], /, *arguments: object) -> Work[T]:
    """Runs `function(*arguments)` in this process."""
    return function(*arguments)
