"""The files to be read, as they were when they were listed, and how to tell that they changed."""

import hashlib
import marshal
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import NamedTuple

from llmexplorer.core.sources.finding.splits import Side

# Name on disk, size, time modified, and time of status change: a copy can preserve the first time.
FileState = tuple[str, int, int, int]

_STATE = [attrgetter(name) for name in ("st_size", "st_mtime_ns", "st_ctime_ns")]
_MARSHAL_VERSION = 2  # the last in which equal values always give the same bytes


@dataclass(frozen=True)
class SourceFile:
    folder: Path  # absolute, as the user spelled it
    real_folder: str  # the same whether or not the user came through ".." or a link
    entry: FileState
    name: str  # as shown and exported: never an absolute path
    is_named: bool  # by the user, not found in a folder: so it is never skipped
    side: Side = Side.ALL  # of an archive: which of its members are read

    @property
    def path(self) -> Path:
        return self.folder / self.entry[0]

    @property
    def size(self) -> int:
        return self.entry[1]

    def identities(self) -> Iterator[object]:
        yield self.real_folder, self.entry, self.name, self.is_named
        if self.side is not Side.ALL:
            yield self.side.name


@dataclass(frozen=True)
class Folder:
    """The files that lie right in a folder."""

    path: Path
    real_path: str
    prefix: str  # of its files' names
    entries: list[FileState]  # sorted

    def names(self) -> list[str]:
        return [as_text(self.prefix + name) for name in map(itemgetter(0), self.entries)]


class Tree(NamedTuple):
    """The files at any depth of a folder. A corpus that is cached needs no object for each."""

    folders: list[Folder]  # sorted, and none is empty

    def files(self) -> list[SourceFile]:
        """Returns the files, sorted by name."""
        found = (
            SourceFile(folder.path, folder.real_path, entry, name, is_named=False)
            for folder in self.folders
            for entry, name in zip(folder.entries, folder.names(), strict=True)
        )
        return sorted(found, key=attrgetter("name"))

    def identities(self) -> Iterator[object]:
        yield len(self.folders)
        for folder in self.folders:
            yield folder.real_path, folder.prefix, folder.entries


def entries_of(names: list[str], statuses: list[os.stat_result]) -> Iterator[FileState]:
    sizes, modified, changed = (map(value_of, statuses) for value_of in _STATE)
    return zip(names, sizes, modified, changed, strict=True)


def named_file(path: Path, status: os.stat_result) -> SourceFile:
    folder, (entry,) = path.absolute().parent, entries_of([path.name], [status])
    return SourceFile(folder, os.path.realpath(folder), entry, as_text(path.name), is_named=True)


def as_text(name: str) -> str:
    """Returns a file's name as text, which it need not be."""
    return name.encode("utf-8", "backslashreplace").decode()


def stamp_of(found: Iterable[SourceFile | Tree], is_alone: bool) -> str:
    digest = hashlib.sha256(bytes([is_alone]))
    for each in found:
        for identity in each.identities():
            digest.update(marshal.dumps(identity, _MARSHAL_VERSION))  # type: ignore[arg-type]
    return digest.hexdigest()


def is_unchanged(file: SourceFile) -> bool:
    try:
        return file.entry in entries_of([file.entry[0]], [file.path.stat()])
    except OSError:
        return False
