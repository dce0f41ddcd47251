"""Open a file without waiting on a pipe, and replace one without showing half of it."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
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


@contextmanager
def replacing(path: Path, drafts: Path | None = None) -> Iterator[Path]:
    """Yields a draft to write, which replaces `path` in one step unless the block raises.

    Every draft has a name of its own, so writers may race. It ends as `path` does, and lies beside
    it or in the folder `drafts`, which must be on the same disk.
    """
    draft = (drafts or path.parent) / f"draft-{os.urandom(8).hex()}{path.suffix}"
    try:
        yield draft
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
