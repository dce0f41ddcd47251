"""Where long work runs is the caller's choice: it passes a runner, `here` or `in_process`."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from llmexplorer.core.base.work import Work

T = TypeVar("T")


class Runner(Protocol):
    def __call__(self, function: Callable[..., Work[T]], /, *arguments: object) -> Work[T]: ...


def here(function: Callable[..., Work[T]], /, *arguments: object) -> Work[T]:
    """Runs `function(*arguments)` in this process."""
    return function(*arguments)
