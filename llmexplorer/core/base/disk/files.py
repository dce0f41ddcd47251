"""Open only what is a file: a pipe can keep its reader waiting for ever."""

import os
import stat
from pathlib import Path
from typing import BinaryIO

from llmexplorer.core.base.errors import ExplorerError


def refuse_special(path: Path) -> None:
    """Raises if `path` is a pipe, a socket or a device. A missing one is left to the caller."""
    try:
        mode = os.stat(path).st_mode
    except OSError:
        return
    if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
        raise ExplorerError(f"{path} is a pipe or a device. Name an ordinary file.")


def open_regular(path: Path) -> BinaryIO:
    """Opens an ordinary file for reading bytes."""
    refuse_special(path)
    return path.open("rb")
