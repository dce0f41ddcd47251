"""Where a model runs, and whether it has room there."""

from collections.abc import Iterator
from contextlib import contextmanager

import psutil
import torch

from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.base.units import format_size

_WAY_OUT = "Close other programs, or choose a smaller model or max_length."


def choose_device(name: str | None = None) -> torch.device:
    """Returns the device of that name, or the best that torch has."""
    best = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None
    if name is None:
        return best or torch.device("cpu")
    names = ["cpu"]
    if best is not None:
        names += [best.type, *(f"{best.type}:{n}" for n in range(torch.accelerator.device_count()))]
    if name not in names:
        raise SettingError(f"torch has no device {name!r} here. It has: {', '.join(names)}.")
    return torch.device(name)


def require_memory(size: int, name: str) -> None:
    """Asks first, since a system that runs out ends the process without a word."""
    free = psutil.virtual_memory().available
    if size > free:
        raise ExplorerError(
            f"There is too little memory for {name}: it needs {format_size(size)}, and "
            f"{format_size(free)} is free. {_WAY_OUT}"
        )


def is_lack_of_memory(error: Exception) -> bool:
    """On a CPU and on Apple's GPUs, torch raises a plain `RuntimeError`."""
    phrases = ("allocate memory", "not enough memory", "out of memory", "bad_alloc")
    is_typed = isinstance(error, MemoryError | torch.OutOfMemoryError)
    return is_typed or any(phrase in str(error).lower() for phrase in phrases)


@contextmanager
def memory_explained(name: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError, OSError) as error:
        if not is_lack_of_memory(error):
            raise
        raise ExplorerError(f"There is too little memory for {name}. {_WAY_OUT}") from error
