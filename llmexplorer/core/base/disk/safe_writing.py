"""All-or-nothing writing.

Files are written into a hidden staging folder beside their place and flushed to disk. Only then
are they renamed into place, and if a rename fails the earlier ones are undone. A kill can leave
the staging folder behind, with some files renamed and some not; each file is whole either way, and
the next transaction for the same place clears up.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, Self

from llmexplorer.core.base.disk.files import refuse_special
from llmexplorer.core.base.disk.leases import Lease, exclusively, remove_if_free
from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.base.units import format_size

_JOURNAL = "journal.json"


class Transaction:
    """Writes the file `out` and siblings of it, or with `is_folder`, files inside `out`."""

    def __init__(self, out: Path, is_folder: bool = False) -> None:
        self._out = Path(os.path.realpath(out))  # write through a link, not over it
        self.folder = self._out if is_folder else self._out.parent
        refuse_special(out)
        self._home = self.folder if self.folder.exists() else self._out.parent
        self._prefix = (
            f".llmexplorer-{hashlib.sha256(os.fsencode(self._out.name)).hexdigest()[:8]}-"
        )
        self._names: list[str] = []
        self._holds_the_only_copies = False
        self._flush: Future[None] | None = None

    def alone(self) -> AbstractContextManager[None]:
        """Keeps other writers of this place waiting, so that their renames never mix with ours."""
        return exclusively(self._out.parent)

    def _leftovers(self) -> list[Path]:
        homes = {self._home, self._out.parent}
        return [staging for home in homes for staging in home.glob(f"{self._prefix}*")]

    def unfinished_names(self) -> set[str]:
        """Returns the files that a killed transaction was renaming or removing."""
        names: set[str] = set()
        for staging in self._leftovers():
            with suppress(OSError, ValueError):
                names.update(json.loads((staging / _JOURNAL).read_bytes()))
        return names

    def __enter__(self) -> Self:
        if not self._home.is_dir():
            raise ExplorerError(f"The folder {self._home} does not exist. Create it first.")
        for staging in self._leftovers():
            if not (staging / _JOURNAL).exists():  # a journal is needed until we have finished
                remove_if_free(staging)
        with explained("write to", self._home):
            self._lease = Lease.create(self._home, self._prefix)
        self._new, self._old = self._lease.folder / "new", self._lease.folder / "old"
        self._flusher = ThreadPoolExecutor(1)
        return self

    def __exit__(self, *error: object) -> None:
        self._flusher.shutdown()
        if self._holds_the_only_copies:
            self._lease.release()
        else:
            self._lease.remove()

    def require_space(self, size: int, way_out: str) -> None:
        free = shutil.disk_usage(self._home).free
        if size > free:
            raise ExplorerError(
                f"Not enough disk space in {self._home}: this needs {format_size(size)}, and "
                f"{format_size(free)} is free. {way_out}"
            )

    @contextmanager
    def create(self, name: str) -> Iterator[IO[bytes]]:
        with explained("write", self.folder / name):
            self._new.mkdir(exist_ok=True)
            with (self._new / name).open("wb") as file:
                self._names.append(name)
                try:
                    yield file
                finally:
                    flush, self._flush = self._flush, None
                    if flush:
                        flush.result()
                file.flush()
                os.fsync(file.fileno())

    def expect(self, names: Sequence[str]) -> Path:
        """Returns the folder in which others must put these files, flushed, before the commit."""
        with explained("write", self._out):
            self._new.mkdir(exist_ok=True)
        self._names += names
        return self._new

    def flush_behind(self, file: IO[bytes]) -> None:
        """Keeps the disk busy while we compute, so that little is left for the last flush."""
        if self._flush is None or self._flush.done():
            if self._flush:
                self._flush.result()
            self._flush = self._flusher.submit(os.fsync, file.fileno())

    @property
    def scratch(self) -> Path:
        """A folder on the same disk, for files that are not part of the result."""
        return self._new.parent

    def staged(self, name: str) -> Path:
        return self._new / name

    def commit(self, obsolete: Sequence[str] = ()) -> list[Path]:
        """Puts the files in place in the order of their creation, and removes `obsolete` ones."""
        with explained("write", self._out):
            if not self.folder.exists():
                os.replace(self._new, self._out)
            else:
                self._swap([name for name in obsolete if name not in self._names])
        for staging in self._leftovers():
            remove_if_free(staging)
        return [self.folder / name for name in self._names]

    def _swap(self, obsolete: list[str]) -> None:
        self._old.mkdir()
        names = [*obsolete, *self._names]
        (self._lease.folder / _JOURNAL).write_text(json.dumps(names), encoding="ascii")
        touched: list[str] = []
        try:
            for name in names:
                target = self.folder / name
                if os.path.lexists(target) and len(names) > 1:
                    self._keep_for_undoing(name)
                touched.append(name)
                if name in obsolete:
                    target.unlink(missing_ok=True)
                else:
                    os.replace(self._new / name, target)
        except BaseException:
            self._holds_the_only_copies = True  # until all is undone
            for name in reversed(touched if len(names) > 1 else []):
                if os.path.lexists(self._old / name):
                    os.replace(self._old / name, self.folder / name)
                else:
                    (self.folder / name).unlink(missing_ok=True)
            self._holds_the_only_copies = False
            raise

    def _keep_for_undoing(self, name: str) -> None:
        try:
            os.link(self.folder / name, self._old / name)
        except OSError:  # the file system has no hard links
            os.replace(self.folder / name, self._old / name)


def write_whole(path: Path, data: bytes) -> None:
    """Writes one small file, all or nothing."""
    with Transaction(path) as transaction:
        with transaction.create(Path(os.path.realpath(path)).name) as file:
            file.write(data)
        transaction.commit()
