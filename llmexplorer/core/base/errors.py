"""The errors that users are meant to read: each names the cause and the way out."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

from llmexplorer.core.base.problems import Fix, Kind, Problem


class ExplorerError(Exception):
    """Bad input or a disk error, explained for the user."""

    def __init__(self, problem: Problem | str = "") -> None:
        if not isinstance(problem, Problem):
            problem = Problem(Kind.BAD_INPUT, str(problem))
        super().__init__(problem.for_python())
        self.problem = problem


class SettingError(ExplorerError, ValueError):
    """A setting or an argument has a value that makes no sense."""


def already_exists(path: os.PathLike[str]) -> ExplorerError:
    message = f"{os.fspath(path)} already exists, and is replaced only on request."
    fix = Fix("Replace", {"force": True})
    return ExplorerError(Problem(Kind.ALREADY_EXISTS, message, fix, {"path": os.fspath(path)}))


def missing_extra(extra: str, purpose: str) -> ExplorerError:
    return ExplorerError(
        f"{purpose} needs the '{extra}' extra. In llmexplorer's folder, run: "
        f'pip install ".[{extra}]"'
    )


_WAYS_OUT = {
    errno.ENOENT: "no such file or folder. Check the path",
    errno.EACCES: "permission denied. Change its permissions or choose another place",
    errno.EPERM: "permission denied. Change its permissions or choose another place",
    errno.EROFS: "the disk is read-only. Choose another folder",
    errno.ENOSPC: "the disk is full. Free some space or choose another disk",
    errno.EDQUOT: "your disk quota is full. Free some space or choose another disk",
    errno.EFBIG: "the file is too large for this disk or its limits. Choose another disk",
    errno.EISDIR: "it is a folder. Name a file",
    errno.ENOTDIR: "part of the path is a file, not a folder. Check the path",
}


def cause_of(error: OSError) -> str:
    """Returns what went wrong in plain words, with the way out where we know one."""
    return _WAYS_OUT.get(error.errno or 0) or error.strerror or str(error)


@contextmanager
def explained(action: str, path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn an `OSError` into a message: `with explained("read", path): ...`."""
    try:
        yield
    except OSError as error:
        raise ExplorerError(f"Cannot {action} {os.fspath(path)}: {cause_of(error)}.") from error
