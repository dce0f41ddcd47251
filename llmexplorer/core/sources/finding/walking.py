"""Find the files at any depth of a folder."""

import errno
import os
import stat
from dataclasses import dataclass
from functools import partial
from itertools import filterfalse
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from llmexplorer.core.base.disk.export_marks import is_export_folder, split_of
from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.sources.finding.selection import is_hidden, is_our_export, names_to_look_into
from llmexplorer.core.sources.finding.source_file import FileState, Folder, as_text, entries_of
from llmexplorer.core.sources.report import Skip

_NAMES_AT_ONCE = 500


class Skipped(NamedTuple):
    name: str
    reason: Skip


@dataclass(frozen=True)
class _Visit(Folder):
    lineage: frozenset[tuple[int, int]]  # itself and the folders above it: a link may lead back up


class Walk:
    """The folders under a path with their files, and the entries that are none to read."""

    def __init__(self, path: Path, status: os.stat_result, prefix: str) -> None:
        self.folders: list[Folder] = []
        self.skipped: list[Skipped] = []
        lineage = frozenset([identity(status)])
        self._top = _Visit(path.absolute(), os.path.realpath(path), prefix, [], lineage)
        self._waiting = [self._top]
        while self._waiting:
            self._visit(self._waiting.pop())
        self.folders.sort(key=attrgetter("prefix"))

    def _visit(self, folder: _Visit) -> None:
        with explained("read", folder.path):
            names = sorted(os.listdir(folder.path))
        holds_an_export = is_export_folder(folder.path)
        for start in range(0, len(names), _NAMES_AT_ONCE):
            some = names[start : start + _NAMES_AT_ONCE]
            doubtful = some if holds_an_export else names_to_look_into(some)
            usual = list(filterfalse(set(doubtful).__contains__, some)) if doubtful else some
            entries = _plain_files(folder.path, usual)
            if entries is None:
                entries, doubtful = [], some
            if doubtful:
                for name in doubtful:
                    if status := self._look_into(folder, name, holds_an_export):
                        entries += entries_of([name], [status])
                entries.sort()
            folder.entries.extend(entries)
        if folder.entries:
            self.folders.append(folder)

    def _look_into(self, folder: _Visit, name: str, holds_an_export: bool) -> os.stat_result | None:
        """Returns the status of a file to read. Anything else is skipped, or visited later."""
        path, shown = folder.path / name, folder.prefix + name
        status = None if is_hidden(name) else _status_of(path, self._top.path)
        is_the_export = holds_an_export and folder is self._top  # which the user is opening
        if not status or _is_marked_hidden(status):
            self.skipped.append(Skipped(as_text(shown), Skip.HIDDEN))
        elif stat.S_ISDIR(status.st_mode) and identity(status) not in folder.lineage:
            real_path = os.path.join(folder.real_path, name)
            lineage = folder.lineage | {identity(status)}
            self._waiting.append(_Visit(path, real_path, f"{shown}/", [], lineage))
        elif not stat.S_ISREG(status.st_mode):
            self.skipped.append(Skipped(as_text(shown), Skip.NO_FILE))
        elif not is_the_export and is_our_export(name, holds_an_export, partial(split_of, path)):
            self.skipped.append(Skipped(as_text(shown), Skip.OUR_EXPORT))
        else:
            return status
        return None


def _plain_files(folder: Path, names: list[str]) -> list[FileState] | None:
    """Returns their entries if each is a visible file, as nearly all are."""
    start = os.path.join(folder, "")
    try:
        statuses = list(map(os.stat, [start + name for name in names]))
    except OSError:
        return None
    if not all(map(stat.S_ISREG, set(map(attrgetter("st_mode"), statuses)))):
        return None
    if os.name == "nt" and any(map(_is_marked_hidden, statuses)):
        return None
    return list(entries_of(names, statuses))


def identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _is_marked_hidden(status: os.stat_result) -> bool:
    return bool(getattr(status, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN)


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
