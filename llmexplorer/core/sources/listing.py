"""From the paths that a user names to the files behind them, and how to tell that they changed."""

import hashlib
import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from llmexplorer.core.errors import ExplorerError, SettingError, explained


@dataclass(frozen=True)
class SourceFile:
    path: Path
    name: str  # as shown and exported: never an absolute path
    size: int
    times: tuple[int, int]  # modified, and status changed: a copy can preserve the first


@dataclass(frozen=True)
class Listing:
    files: tuple[SourceFile, ...]
    is_one_named_file: bool

    @cached_property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    @cached_property
    def stamp(self) -> str:
        """Changes whenever a source does."""
        files = [
            (str(file.path.absolute()), file.name, file.size, file.times) for file in self.files
        ]
        return hashlib.sha256(ascii([files, self.is_one_named_file]).encode()).hexdigest()


def list_sources(paths: Sequence[Path]) -> Listing:
    if not paths:
        raise SettingError("Name at least one file.")
    files = []
    for path in paths:
        with explained("open", path):
            status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise ExplorerError(f"{path} is a folder, a pipe or a device. Name a file.")
        files.append(_source_file(path, path.name, status))
    return Listing(tuple(files), len(paths) == 1)


def _source_file(path: Path, name: str, status: os.stat_result) -> SourceFile:
    return SourceFile(path, name, status.st_size, (status.st_mtime_ns, status.st_ctime_ns))
