"""From the paths that a user names to the files behind them, and how to tell that they changed."""

import errno
import hashlib
import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from llmexplorer.core.base.errors import ExplorerError, SettingError, explained
from llmexplorer.core.base.export_marks import is_export_folder, split_of
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.report import Skip
from llmexplorer.core.sources.selection import is_hidden, is_our_export, reasons_to_skip


@dataclass(frozen=True)
class SourceFile:
    path: Path
    name: str  # as shown and exported: never an absolute path
    size: int
    times: tuple[int, int]  # modified, and status changed: a copy can preserve the first
    is_named: bool  # by the user, not found in a folder: so it is never skipped


class Skipped(NamedTuple):
    name: str
    reason: Skip


@dataclass(frozen=True)
class Listing:
    paths: tuple[Path, ...]  # what it was made from
    options: ReadingOptions
    files: tuple[SourceFile, ...]
    skipped: tuple[Skipped, ...]
    validation_paths: tuple[Path, ...] = ()
    held_out_count: int = 0  # of the last files, which those paths lead to

    @property
    def is_one_named_file(self) -> bool:
        return len(self.paths) == len(self.files) == 1 and self.files[0].is_named

    def again(self) -> "Listing":
        """Returns the listing of the same paths as they are now."""
        return list_sources(self.paths, self.options, self.validation_paths)

    @cached_property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    @cached_property
    def stamp(self) -> str:
        """Returns a hash that changes whenever a source does."""
        stamp = stamp_of(self.files, self.is_one_named_file)
        return f"{stamp}-{self.held_out_count}" if self.held_out_count else stamp


def stamp_of(files: Sequence[SourceFile], is_alone: bool) -> str:
    identities = [
        (os.fspath(file.path), file.name, file.size, file.times, file.is_named) for file in files
    ]
    return hashlib.sha256(ascii([identities, is_alone]).encode()).hexdigest()


def is_unchanged(file: SourceFile) -> bool:
    try:
        return _source_file(file.path, file.name, file.path.stat(), file.is_named) == file
    except OSError:
        return False


def list_sources(
    paths: Sequence[Path], options: ReadingOptions, validation_paths: Sequence[Path] = ()
) -> Listing:
    """Returns the files: named ones in their order, and a folder's sorted by relative path.

    Those of `validation_paths` come last and only there, whatever the globs say.
    """
    if not paths:
        raise SettingError("Name at least one file or folder.")
    listing = _list(paths, options, names_folders=len(paths) > 1)
    if not validation_paths:
        return listing
    held_out = _list(validation_paths, options.without_globs(), names_folders=True)
    return _with_held_out(listing, held_out)


def _with_held_out(listing: Listing, held_out: Listing) -> Listing:
    last = {_identity_of(file): file for file in held_out.files}
    if not last:
        raise ExplorerError(f"{held_out.paths[0]} holds no file to use for validation.")
    training = []
    for file in listing.files:
        identity = _identity_of(file)
        if identity in last:  # it keeps its name, which a rule may mention
            last[identity] = replace(last[identity], name=file.name)
        else:
            training.append(file)
    if listing.files and not training:
        raise ExplorerError("Every file is named for validation, so none is left for training.")
    files, skipped = (*training, *last.values()), sorted({*listing.skipped, *held_out.skipped})
    return Listing(listing.paths, listing.options, files, tuple(skipped), held_out.paths, len(last))


def _identity_of(file: SourceFile) -> tuple[int, int]:
    with explained("open", file.path):
        return _identity(file.path.stat())


def _list(paths: Sequence[Path], options: ReadingOptions, names_folders: bool) -> Listing:
    files: list[SourceFile] = []
    skipped: list[Skipped] = []
    for path in paths:
        with explained("open", path):
            status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            prefix = f"{path.resolve().name}/" if names_folders else ""
            top = _Folder(path.absolute(), prefix, frozenset([_identity(status)]))
            files += _chosen_files(top, options, skipped)
        elif stat.S_ISREG(status.st_mode):
            files.append(_source_file(path.absolute(), path.name, status, is_named=True))
        else:
            raise ExplorerError(f"{path} is a pipe or a device. Save its text to a file first.")
    absolute = tuple(path.absolute() for path in paths)
    return Listing(absolute, options, tuple(files), tuple(sorted(skipped)))


@dataclass(frozen=True)
class _Folder:
    path: Path
    prefix: str  # of its files' names
    lineage: frozenset[tuple[int, int]]  # itself and the folders above it: a link may lead back up


def _chosen_files(
    top: _Folder, options: ReadingOptions, skipped: list[Skipped]
) -> list[SourceFile]:
    found = sorted(_walk(top, skipped), key=lambda file: file.name)
    paths = [file.name.removeprefix(top.prefix) for file in found]
    reasons = reasons_to_skip(paths, options, top.prefix.rstrip("/"))
    chosen = []
    for file, reason in zip(found, reasons, strict=True):
        if reason:
            skipped.append(Skipped(file.name, reason))
        else:
            chosen.append(file)
    return chosen


def _walk(top: _Folder, skipped: list[Skipped]) -> list[SourceFile]:
    """Returns the files at any depth of a folder, and adds the other entries to `skipped`."""
    files, waiting = [], [top]
    while waiting:
        folder = waiting.pop()
        with explained("read", folder.path):
            paths = list(folder.path.iterdir())
        holds_an_export = is_export_folder(folder.path)
        is_the_export = holds_an_export and folder is top  # which the user is opening
        for path in paths:
            name = folder.prefix + path.name
            status = None if is_hidden(path.name) else _status_of(path, top.path)
            if not status or getattr(status, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN:
                skipped.append(Skipped(_as_text(name), Skip.HIDDEN))
            elif stat.S_ISDIR(status.st_mode) and _identity(status) not in folder.lineage:
                waiting.append(_Folder(path, f"{name}/", folder.lineage | {_identity(status)}))
            elif not stat.S_ISREG(status.st_mode):
                skipped.append(Skipped(_as_text(name), Skip.NO_FILE))
            elif not is_the_export and is_our_export(
                path.name, holds_an_export, partial(split_of, path)
            ):
                skipped.append(Skipped(_as_text(name), Skip.OUR_EXPORT))
            else:
                files.append(_source_file(path, name, status, is_named=False))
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
    times = status.st_mtime_ns, status.st_ctime_ns
    return SourceFile(path, _as_text(name), status.st_size, times, is_named)


def _as_text(name: str) -> str:
    """Returns a file's name as text, which it need not be."""
    return name.encode("utf-8", "backslashreplace").decode()
