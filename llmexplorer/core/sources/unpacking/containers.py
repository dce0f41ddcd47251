"""Open the layers of a file, compression, zip and tar, down to the members that hold content."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from posixpath import basename, dirname
from typing import IO, TYPE_CHECKING, NamedTuple

from llmexplorer.core.base.disk.export_marks import HEAD_BYTES, MANIFEST, is_our_manifest, split_in
from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.sources.finding.selection import is_hidden, is_our_export, reasons_to_skip
from llmexplorer.core.sources.finding.splits import MOST_CARD_BYTES, Side
from llmexplorer.core.sources.not_text import (
    describe_document,
    is_tar,
    refuse_lfs_pointer,
)
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.registry import reader_for
from llmexplorer.core.sources.report import Report, Skip
from llmexplorer.core.sources.unpacking.blocks import Blocks, peek
from llmexplorer.core.sources.unpacking.compression import Expansion, compression_of, unpack

if TYPE_CHECKING:
    from llmexplorer.core.sources.unpacking.archives import ArchiveEntry

MOST_LAYERS = 4


class Member(NamedTuple):
    name: str  # for people: "books.zip/a.txt.gz"
    bare_name: str  # without the endings of the layers taken off, in lower case
    blocks: Blocks
    is_named: bool  # by the user; what was found in a folder or an archive may be skipped
    file: IO[bytes] | None = None  # where the content can be read out of order
    head: bytes = b""
    side: Side = Side.ALL  # which of an archive's members are read

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        if self.file:
            yield self.file
            return
        with (
            explained("unpack into a temporary file:", self.name),
            tempfile.TemporaryFile() as file,
        ):
            file.writelines(self.blocks)
            yield file


def members_of(
    member: Member, expansion: Expansion, report: Report, options: ReadingOptions, layers: int = 0
) -> Iterator[Member]:
    """Yields the members in order. Read each to its end before asking for the next."""
    if layers > MOST_LAYERS:
        raise ExplorerError(f"{member.name} is packed over {MOST_LAYERS} layers deep. Unpack it.")
    head, blocks = peek(member.blocks)
    member = member._replace(head=head, blocks=blocks)
    refuse_lfs_pointer(member.name, head)
    if compression := compression_of(member.bare_name, head):
        blocks = unpack(blocks, compression[0], member.name, expansion)
        inner = member._replace(bare_name=compression[1], blocks=blocks, file=None)
        yield from members_of(inner, expansion, report, options, layers + 1)
    elif _is_tar(member) or _is_zip(member):
        from llmexplorer.core.sources.unpacking import archives  # slow to import

        list_entries = archives.tar_entries if _is_tar(member) else archives.zip_entries
        with member.seekable() as file:
            entries = list_entries(file, member.name, expansion)
            for inner in _chosen(entries, member, report, options):
                yield from members_of(inner, expansion, report, options, layers + 1)
    else:
        yield member


def _is_zip(member: Member) -> bool:
    """Many formats are zips inside, so the content alone counts only for a named file."""
    name, head = member.bare_name, member.head
    if name.endswith(".zip"):
        return True
    looks_so = head.startswith(b"PK\x03\x04") and member.is_named
    return looks_so and not (reader_for(name, head).shared_start or describe_document(name, head))


def _is_tar(member: Member) -> bool:
    if is_tar(member.head):
        return member.is_named or member.bare_name.endswith(".tar")
    is_checkpoint = member.head.startswith((b"PK\x03\x04", b"\x80"))  # as in "model.pth.tar"
    return member.bare_name.endswith(".tar") and not is_checkpoint


def _chosen(
    entries: list["ArchiveEntry"], archive: Member, report: Report, options: ReadingOptions
) -> Iterator[Member]:
    """Yields the entries that a folder would give, and reports the others."""
    files, hidden = [], set()
    for entry in entries:
        if path := _hidden_part(entry.path):
            hidden.add(path)
        elif entry.open:
            files.append(entry)
        else:
            report.skip(f"{archive.name}/{entry.path}", Skip.NO_FILE)
    for path in sorted(hidden):
        report.skip(f"{archive.name}/{path}", Skip.HIDDEN)
    files = _without_exports(files, archive.name, report)
    container = "" if archive.is_named else archive.name
    by_path = {entry.path: entry for entry in files}

    def read(path: str) -> bytes:
        return by_path[path].head(f"{archive.name}/{path}", MOST_CARD_BYTES)

    paths = [entry.path for entry in files]
    reasons = reasons_to_skip(paths, options, container, archive.side, read)
    for entry, reason in zip(files, reasons, strict=True):
        name = f"{archive.name}/{entry.path}"
        if reason:
            report.skip(name, reason)
        else:
            yield Member(name, entry.path.lower(), entry.blocks(name), is_named=False)


def _without_exports(
    files: list["ArchiveEntry"], archive: str, report: Report
) -> list["ArchiveEntry"]:
    def head_of(entry: "ArchiveEntry") -> bytes:
        return entry.head(f"{archive}/{entry.path}", HEAD_BYTES)

    def split_of(entry: "ArchiveEntry") -> str | None:
        return split_in(head_of(entry))

    export_folders = {
        dirname(entry.path)
        for entry in files
        if basename(entry.path) == MANIFEST and is_our_manifest(head_of(entry))
    }
    kept = []
    for entry in files:
        is_beside_manifest = dirname(entry.path) in export_folders
        if is_our_export(basename(entry.path), is_beside_manifest, partial(split_of, entry)):
            report.skip(f"{archive}/{entry.path}", Skip.OUR_EXPORT)
        else:
            kept.append(entry)
    return kept


def _hidden_part(path: str) -> str | None:
    """Returns the path up to its first hidden name, so that a hidden folder counts once."""
    names = path.split("/")
    for depth, name in enumerate(names, 1):
        if is_hidden(name):
            return "/".join(names[:depth])
    return None
