"""Folders that are known to be in use for just as long as some process holds them.

The system drops a lease when its holder dies, so what a kill leaves behind can be told from the
work of another running instance. On POSIX a lease is a shared `flock`; on Windows it is an open
file, which cannot be deleted.
"""

import os
import shutil
import sys
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_LOCK = "lock"


class Lease:
    """Keeps `folder` from `remove_if_free` until released or garbage-collected."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        descriptor = os.open(folder / _LOCK, os.O_RDONLY | os.O_CREAT, 0o644)
        self.release = weakref.finalize(self, os.close, descriptor)
        _lock(descriptor, exclusive=False, wait=True)
        (folder / _LOCK).stat()  # raises if the folder was removed while we waited

    @classmethod
    def create(cls, parent: Path, prefix: str) -> "Lease":
        while True:
            folder = parent / f"{prefix}{os.urandom(4).hex()}"
            folder.mkdir()
            with suppress(FileNotFoundError):  # a sweep found it before we held it
                return cls(folder)

    def remove(self) -> None:
        self.release()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __reduce__(self) -> tuple[type["Lease"], tuple[Path]]:
        return Lease, (self.folder,)


def remove_if_free(folder: Path) -> bool:
    """Deletes `folder` unless it is leased. Returns whether it is gone."""
    try:
        if sys.platform == "win32":
            (folder / _LOCK).unlink(missing_ok=True)
            shutil.rmtree(folder)
        else:
            with open(folder / _LOCK, "ab") as lock:
                _lock(lock.fileno(), exclusive=True, wait=False)
                shutil.rmtree(folder)
    except OSError:
        return not folder.exists()
    return True


@contextmanager
def exclusively(folder: Path) -> Iterator[None]:
    """Waits until nobody else holds `folder` so. It locks the folder itself, and leaves no file."""
    with ExitStack() as stack:
        with suppress(OSError):  # a missing folder is reported by whoever writes to it
            descriptor = os.open(folder, os.O_RDONLY | getattr(os, "O_DIRECTORY", 0))
            stack.callback(os.close, descriptor)
            _lock(descriptor, exclusive=True, wait=True)
        yield


def _lock(descriptor: int, exclusive: bool, wait: bool) -> None:
    if sys.platform != "win32":
        import fcntl

        try:
            kind = fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH
            fcntl.flock(descriptor, kind if wait else kind | fcntl.LOCK_NB)
        except BlockingIOError:
            raise
        except OSError:
            pass  # some network file systems have no locks; go on without
