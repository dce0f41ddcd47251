"""From the paths that a user names to the files behind them, and how to tell that they changed."""

import errno
import hashlib
import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from llmexplorer.core.base.errors import ExplorerError, SettingError, explained
from llmexplorer.core.sources.selection import is_hidden


@dataclass(frozen=True)
class SourceFile:
    path: Path
    name: str  # as shown and exported: never an absolute path
    size: int
    times: tuple[int, int]  # modified, and status changed: a copy can preserve the first
    is_named: bool  # by the user, not found in a folder: so it is never skipped


@dataclass(frozen=True)
class Listing:
    paths: tuple[Path, ...]  # what it was made from
    files: tuple[SourceFile, ...]
    is_one_named_file: bool
    hidden: int = 0  # entries that were skipped
    not_files: int = 0  # broken links, pipes and devices

    @cached_property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    @cached_property
    def stamp(self) -> str:
        """Returns a hash that changes whenever a source does."""
        files = [
            (os.path.abspath(file.path), file.name, file.size, file.times, file.is_named)
            for file in self.files
        ]
        return hashlib.sha256(ascii([files, self.is_one_named_file]).encode()).hexdigest()


def list_sources(paths: Sequence[Path]) -> Listing:
    """Returns the files: named ones in their order, and a folder's sorted by relative path."""
    if not paths:
        raise SettingError("Name at least one file or folder.")
    files: list[SourceFile] = []
    skipped = {"hidden": 0, "not_files": 0}
    for path in paths:
        with explained("open", path):
            status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            prefix = f"{path.resolve().name}/" if len(paths) > 1 else ""
            found = _walk(_Folder(path, prefix, frozenset([_identity(status)])), skipped)
            files += sorted(found, key=lambda file: file.name)
        elif stat.S_ISREG(status.st_mode):
            files.append(_source_file(path, path.name, status, is_named=True))
        else:
            raise ExplorerError(f"{path} is a pipe or a device. Save its text to a file first.")
    is_one_named_file = len(paths) == len(files) == 1 and files[0].is_named
    return Listing(tuple(paths), tuple(files), is_one_named_file, **skipped)


@dataclass(frozen=True)
class _Folder:
    path: Path
    prefix: str  # of its files' names
    lineage: frozenset[tuple[int, int]]  # itself and the folders above it: a link may lead back up


def _walk(top: _Folder, skipped: dict[str, int]) -> list[SourceFile]:
    """Returns the files at any depth of a folder, and counts the other entries in `skipped`."""
    files, waiting = [], [top]
    while waiting:
        folder = waiting.pop()
        with explained("read", folder.path):
            paths = list(folder.path.iterdir())
        for path in paths:
            if is_hidden(path.name):
                skipped["hidden"] += 1
                continue
            status, name = _status_of(path, top.path), folder.prefix + path.name
            if getattr(status, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN:
                skipped["hidden"] += 1
            elif stat.S_ISREG(status.st_mode):
                files.append(_source_file(path, name, status, is_named=False))
            elif stat.S_ISDIR(status.st_mode) and _identity(status) not in folder.lineage:
                waiting.append(_Folder(path, f"{name}/", folder.lineage | {_identity(status)}))
            else:
                skipped["not_files"] += 1
    return files


def _status_of(path: Path, top: Path) -> os.stat_result:
    """Returns the status of what `path` leads to, or of the link itself if that is broken."""
    with explained("read", path):
        try:
            return path.stat() if path.exists() else path.lstat()
        except OSError as error:
            if error.errno != errno.ENAMETOOLONG:
                raise
    raise ExplorerError(
        f"Cannot read {top}: a path in it, {len(path.relative_to(top).parts):,} levels down, is "
        f"longer than this system allows. Move those files higher up."
    )


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _source_file(path: Path, name: str, status: os.stat_result, is_named: bool) -> SourceFile:
    name = name.encode("utf-8", "backslashreplace").decode()  # a file's name need not be text
    return SourceFile(
        path, name, status.st_size, (status.st_mtime_ns, status.st_ctime_ns), is_named
    )
