"""From the paths that a user names to the files behind them."""

import stat
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from itertools import chain
from operator import itemgetter
from pathlib import Path

from llmexplorer.core.base.errors import ExplorerError, SettingError, explained
from llmexplorer.core.sources.finding.selection import (
    is_named_as_archive,
    may_skip_any,
    reasons_to_skip,
)
from llmexplorer.core.sources.finding.source_file import (
    FileState,
    Folder,
    SourceFile,
    Tree,
    is_unchanged,
    named_file,
    stamp_of,
)
from llmexplorer.core.sources.finding.splits import MOST_CARD_BYTES, Side
from llmexplorer.core.sources.finding.walking import Skipped, Walk, identity
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.report import Skip

__all__ = ["Listing", "NamedSplits", "SourceFile", "is_unchanged", "list_sources", "stamp_of"]


class NamedSplits(Enum):
    """What becomes of the files that are named for a split."""

    IGNORED = auto()  # all are read alike
    FOLLOWED = auto()
    ONLY_TRAINING = auto()  # the validation side comes from elsewhere, or there is none


@dataclass(frozen=True)
class Listing:
    paths: tuple[Path, ...]  # what it was made from
    options: ReadingOptions
    found: tuple[SourceFile | Tree, ...]
    skipped: tuple[Skipped, ...]
    validation_paths: tuple[Path, ...] = ()
    held_out_count: int = 0  # of the last files, which are the validation side
    named_splits: NamedSplits = NamedSplits.IGNORED
    held_out_archives: tuple[str, ...] = ()  # read a second time, for their validation members
    held_back: tuple[SourceFile, ...] = ()  # the skipped files of other splits and configs

    @cached_property
    def files(self) -> tuple[SourceFile, ...]:
        lists = (each.files() if isinstance(each, Tree) else [each] for each in self.found)
        files = list(chain.from_iterable(lists))
        if self.named_splits is not NamedSplits.IGNORED:
            training = files[: len(files) - self.held_out_count]
            archives = [at for at, file in enumerate(training) if is_named_as_archive(file.name)]
            side = Side.TRAINING if len(archives) == len(training) else Side.ONLY_TRAINING
            for at in archives:
                files[at] = replace(files[at], side=side)
        return tuple(files)

    @property
    def file_count(self) -> int:
        """Returns `len(files)` without making them."""
        trees = [each for each in self.found if isinstance(each, Tree)]
        in_trees = sum(len(folder.entries) for tree in trees for folder in tree.folders)
        return len(self.found) - len(trees) + in_trees

    @property
    def is_one_named_file(self) -> bool:
        return (
            len(self.paths) == self.file_count - len(self.held_out_archives) == 1
            and self.files[0].is_named
        )

    def again(self) -> "Listing":
        """Returns the listing of the same paths as they are now."""
        listing = list_sources(self.paths, self.options, self.validation_paths, self.named_splits)
        return listing.holding_out_in(self.held_out_archives)

    def holding_out_in(self, archives: tuple[str, ...]) -> "Listing":
        """Returns this with the validation members of these archives at its end."""
        if not archives:
            return self
        names = set(archives)
        again = [replace(file, side=Side.VALIDATION) for file in self.files if file.name in names]
        count = self.held_out_count + len(again)
        found = (*self.files, *again)
        return replace(self, found=found, held_out_count=count, held_out_archives=archives)

    @cached_property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    @cached_property
    def stamp(self) -> str:
        """Returns a hash that changes whenever a source does."""
        stamp = stamp_of(self.found, self.is_one_named_file)
        return f"{stamp}-{self.held_out_count}" if self.held_out_count else stamp


def list_sources(
    paths: Sequence[Path],
    options: ReadingOptions,
    validation_paths: Sequence[Path] = (),
    named_splits: NamedSplits = NamedSplits.IGNORED,
) -> Listing:
    """Returns the files: named ones in their order, and a folder's sorted by relative path.

    Those of `validation_paths` come last and only there, whatever the globs say.
    """
    if not paths:
        raise SettingError("Name at least one file or folder.")
    if validation_paths and named_splits is NamedSplits.FOLLOWED:
        named_splits = NamedSplits.ONLY_TRAINING
    listing = _list(paths, options, len(paths) > 1, named_splits)
    if not validation_paths:
        return listing
    held_out = _list(validation_paths, options.without_globs(), True, NamedSplits.IGNORED)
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
    skipped = {*listing.skipped, *held_out.skipped}
    for file in listing.held_back:
        if (same := _identity_of(file)) in last:
            last[same] = replace(last[same], name=file.name)
            skipped -= {Skipped(file.name, reason) for reason in Skip}
    return replace(
        listing,
        found=(*training, *last.values()),
        skipped=tuple(sorted(skipped)),
        validation_paths=held_out.paths,
        held_out_count=len(last),
    )


def _identity_of(file: SourceFile) -> tuple[int, int]:
    with explained("open", file.path):
        return identity(file.path.stat())


def _list(
    paths: Sequence[Path], options: ReadingOptions, names_folders: bool, named_splits: NamedSplits
) -> Listing:
    walked: list[SourceFile | tuple[Walk, str]] = []
    for path in paths:
        with explained("open", path):
            status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            prefix = f"{path.resolve().name}/" if names_folders else ""
            walked.append((Walk(path, status, prefix), prefix))
        elif stat.S_ISREG(status.st_mode):
            walked.append(named_file(path, status))
        else:
            raise ExplorerError(f"{path} is a pipe or a device. Save its text to a file first.")
    empty = Listing(tuple(map(Path.absolute, paths)), options, (), (), named_splits=named_splits)
    if named_splits is NamedSplits.IGNORED:
        return _filled(empty, walked, Side.ALL)
    if len(paths) > 1:
        listing = _filled(empty, walked, Side.ONLY_TRAINING)
        if listing.file_count > listing.held_out_count:
            return listing
    return _filled(empty, walked, Side.TRAINING)


def _filled(empty: Listing, walked: list[SourceFile | tuple[Walk, str]], side: Side) -> Listing:
    found: list[SourceFile | Tree] = []
    skipped: list[Skipped] = []
    held_out: list[SourceFile] = []
    held_back: list[SourceFile] = []
    for each in walked:
        if isinstance(each, SourceFile):
            found.append(each)
            continue
        walk, prefix = each
        groups = _by_reason(walk.folders, prefix, empty.options, side)
        found.append(Tree(groups.pop(None, [])))
        skipped += walk.skipped
        if empty.named_splits is NamedSplits.FOLLOWED:
            held_out += Tree(groups.pop(Skip.VALIDATION, [])).files()
        for reason, folders in groups.items():
            assert reason
            skipped += [Skipped(name, reason) for folder in folders for name in folder.names()]
            if reason in (Skip.VALIDATION, Skip.TEST, Skip.OTHER_CONFIG):
                held_back += Tree(folders).files()
    named = {each.path.absolute() for each in walked if isinstance(each, SourceFile)}
    held_out = [file for file in held_out if file.path not in named]
    return replace(
        empty,
        found=(*found, *held_out),
        skipped=tuple(sorted(skipped)),
        held_out_count=len(held_out),
        held_back=tuple(held_back),
    )


def _by_reason(
    folders: list[Folder], prefix: str, options: ReadingOptions, side: Side
) -> dict[Skip | None, list[Folder]]:
    """Returns the folders with the files to read, under None, and with those of each reason."""
    joined = "/".join(
        each.prefix.removeprefix(prefix) + "/".join(map(itemgetter(0), each.entries))
        for each in folders
    )
    if not may_skip_any(joined, options):
        return {None: folders}
    places = {
        name.removeprefix(prefix): (folder, entry)
        for folder in folders
        for name, entry in zip(folder.names(), folder.entries, strict=True)
    }

    def read(path: str) -> bytes:
        folder, entry = places[path]
        return start_of(folder.path / entry[0])

    paths = [name.removeprefix(prefix) for folder in folders for name in folder.names()]
    reasons = iter(reasons_to_skip(paths, options, prefix.rstrip("/"), side, read))
    groups: dict[Skip | None, list[Folder]] = {}
    for folder in folders:
        entries: dict[Skip | None, list[FileState]] = {}
        for entry in folder.entries:
            entries.setdefault(next(reasons), []).append(entry)
        for reason, some in entries.items():
            groups.setdefault(reason, []).append(replace(folder, entries=some))
    return groups


def start_of(path: Path) -> bytes:
    """Returns as much of a card, a script or a saved dataset's state as is looked at."""
    with explained("read", path), path.open("rb") as file:
        return file.read(MOST_CARD_BYTES)
