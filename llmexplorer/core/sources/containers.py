"""Open the layers of a file, compression and zip, down to the members that hold content."""

import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import IO

from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.sources.blocks import Blocks, blocks_of_file, peek
from llmexplorer.core.sources.compression import Expansion, compression_of, damaged, unpack
from llmexplorer.core.sources.not_text import describe_document
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.report import Report, Skip
from llmexplorer.core.sources.selection import is_hidden

MOST_LAYERS = 4


@dataclass(frozen=True)
class Member:
    name: str  # for people: "books.zip/a.txt.gz"
    bare_name: str  # without the endings of the layers taken off, in lower case
    blocks: Blocks
    is_named: bool  # by the user; what was found in a folder or a zip may be skipped
    file: IO[bytes] | None = None  # where the content can be read out of order
    head: bytes = b""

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
    if layers > MOST_LAYERS:
        raise ExplorerError(f"{member.name} is packed over {MOST_LAYERS} layers deep. Unpack it.")
    head, blocks = peek(member.blocks)
    member = replace(member, head=head, blocks=blocks)
    if compression := compression_of(member.bare_name, head):
        blocks = unpack(blocks, compression[0], member.name, expansion)
        inner = replace(member, bare_name=compression[1], blocks=blocks, file=None)
        yield from members_of(inner, expansion, report, options, layers + 1)
    elif _is_zip(member):
        for inner in _zip_members(member, expansion, report):
            yield from members_of(inner, expansion, report, options, layers + 1)
    else:
        yield member


def _is_zip(member: Member) -> bool:
    """Many formats are zips inside, so the content alone counts only for a named file."""
    looks_so = member.head.startswith(b"PK\x03\x04") and member.is_named
    return member.bare_name.endswith(".zip") or (
        looks_so and not describe_document(member.bare_name, member.head)
    )


def _zip_members(member: Member, expansion: Expansion, report: Report) -> Iterator[Member]:
    with member.seekable() as file:
        with _zip_errors(member.name):
            archive = zipfile.ZipFile(file)
        entries = {entry: entry.filename.replace("\\", "/") for entry in archive.infolist()}
        _require_whole_directory(file, len(entries), member.name)
        expansion.add(sum(entry.file_size for entry in entries))
        for entry, path in sorted(entries.items(), key=lambda item: item[1]):
            name = f"{member.name}/{path}"
            if path.endswith("/") and not entry.file_size:
                continue
            if entry.flag_bits & 1:
                raise ExplorerError(f"{name} has a password. Unpack the archive first.")
            with _zip_errors(name):
                archive.open(entry).close()  # checks its name against its own header
            if any(map(is_hidden, path.split("/"))):
                report.skip(name, Skip.HIDDEN)
            else:
                yield Member(
                    name, path.lower(), _entry_blocks(archive, entry, name), is_named=False
                )


def _require_whole_directory(file: IO[bytes], found: int, name: str) -> None:
    """`zipfile` does not notice when damage hides some entries."""
    file.seek(max(0, file.seek(0, 2) - 65557))
    tail = file.read()
    end = tail.rfind(b"PK\x05\x06")
    if int.from_bytes(tail[end + 10 : end + 12], "little") not in (found & 0xFFFF, 0xFFFF):
        raise damaged(name)


def _entry_blocks(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str) -> Blocks:
    with _zip_errors(name), archive.open(entry) as stream:
        yield from blocks_of_file(stream)


@contextmanager
def _zip_errors(name: str) -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        raise ExplorerError(f"{name} is packed in a rare way: {error}. Unpack it first.") from error
    except Exception as error:  # each decompressor has its own kind
        raise damaged(name) from error
