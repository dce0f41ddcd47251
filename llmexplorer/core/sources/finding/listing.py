"""From the paths that a user names to the files behind them."""

import stat
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from operator import itemgetter
from pathlib import Path

from llmexplorer.core.base.errors import ExplorerError, SettingError, explained
from llmexplorer.core.sources.finding.selection import may_skip_any, reasons_to_skip
from llmexplorer.core.sources.finding.source_file import (
    Folder,
    SourceFile,
    Tree,
    is_unchanged,
    named_file,
    stamp_of,
)
from llmexplorer.core.sources.finding.walking import Skipped, Walk, identity
from llmexplorer.core.sources.options import ReadingOptions

__all__ = ["Listing", "SourceFile", "is_unchanged", "list_sources", "stamp_of"]


@dataclass(frozen=True)
class Listing:
    paths: tuple[Path, ...]  # what it was made from
    options: ReadingOptions
    found: tuple[SourceFile | Tree, ...]
    skipped: tuple[Skipped, ...]
    validation_paths: tuple[Path, ...] = ()
    held_out_count: int = 0  # of the last files, which those paths lead to

    @cached_property
    def files(self) -> tuple[SourceFile, ...]:
        lists = (each.files() if isinstance(each, Tree) else [each] for each in self.found)
        return tuple(chain.from_iterable(lists))

    @property
    def file_count(self) -> int:
        """Returns `len(files)` without making them."""
        trees = [each for each in self.found if isinstance(each, Tree)]
        in_trees = sum(len(folder.entries) for tree in trees for folder in tree.folders)
        return len(self.found) - len(trees) + in_trees

    @property
    def is_one_named_file(self) -> bool:
        return len(self.paths) == self.file_count == 1 and self.files[0].is_named

    def again(self) -> "Listing":
        """Returns the listing of the same paths as they are now."""
        return list_sources(self.paths, self.options, self.validation_paths)

    @cached_property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    @cached_property
    def stamp(self) -> str:
        """Returns a hash that changes whenever a source does."""
        stamp = stamp_of(self.found, self.is_one_named_file)
        return f"{stamp}-{self.held_out_count}" if self.held_out_count else stamp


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
        same = _identity_of(file)
        if same in last:  # it keeps its name, which a rule may mention
            last[same] = replace(last[same], name=file.name)
        else:
            training.append(file)
    if listing.files and not training:
        raise ExplorerError("Every file is named for validation, so none is left for training.")
    files, skipped = (*training, *last.values()), sorted({*listing.skipped, *held_out.skipped})
    return Listing(listing.paths, listing.options, files, tuple(skipped), held_out.paths, len(last))


def _identity_of(file: SourceFile) -> tuple[int, int]:
    with explained("open", file.path):
        return identity(file.path.stat())


def _list(paths: Sequence[Path], options: ReadingOptions, names_folders: bool) -> Listing:
    found: list[SourceFile | Tree] = []
    skipped: list[Skipped] = []
    for path in paths:
        with explained("open", path):
            status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            prefix = f"{path.resolve().name}/" if names_folders else ""
            walk = Walk(path, status, prefix)
            skipped += walk.skipped
            found.append(Tree(_chosen(walk.folders, prefix, options, skipped)))
        elif stat.S_ISREG(status.st_mode):
            found.append(named_file(path, status))
        else:
            raise ExplorerError(f"{path} is a pipe or a device. Save its text to a file first.")
    absolute = tuple(path.absolute() for path in paths)
    return Listing(absolute, options, tuple(found), tuple(sorted(skipped)))


def _chosen(
    folders: list[Folder], prefix: str, options: ReadingOptions, skipped: list[Skipped]
) -> list[Folder]:
    """Returns the folders with only the files to read, and adds the others to `skipped`."""
    if not any(may_skip_any(map(itemgetter(0), each.entries), options) for each in folders):
        return folders
    names = [folder.names() for folder in folders]
    paths = [name.removeprefix(prefix) for name in chain.from_iterable(names)]
    reasons = iter(reasons_to_skip(paths, options, prefix.rstrip("/")))
    chosen = []
    for folder, own_names in zip(folders, names, strict=True):
        entries = []
        for entry, name in zip(folder.entries, own_names, strict=True):
            if reason := next(reasons):
                skipped.append(Skipped(name, reason))
            else:
                entries.append(entry)
        if entries:
            chosen.append(replace(folder, entries=entries))
    return chosen
