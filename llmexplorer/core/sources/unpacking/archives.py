"""List the files in a zip or a tar as the unpacked folder would have them. Nothing is extracted."""

import stat
import tarfile
import zipfile
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO, Any, NamedTuple

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.sources.unpacking.blocks import Blocks, blocks_of_file
from llmexplorer.core.sources.unpacking.compression import Expansion, damaged

_UTF8_FLAG, _PASSWORD_FLAG = 0x800, 1  # of a zip's entry
_MOST_HOPS = 40  # from link to link, as on Linux
_LONGEST_LINK = 4096  # bytes


class ArchiveEntry(NamedTuple):
    path: str
    size: int = 0
    open: Callable[[], Any] | None = None  # None: a dead-end link, a pipe or a device

    def head(self, name: str, size: int) -> bytes:
        assert self.open
        with _as_damage(name), self.open() as stream:
            return bytes(stream.read(size))

    def blocks(self, name: str) -> Blocks:
        assert self.open
        with _as_damage(name), self.open() as stream:
            yield from blocks_of_file(stream)


def zip_entries(file: IO[bytes], name: str, expansion: Expansion) -> list[ArchiveEntry]:
    with _as_damage(name):
        archive = zipfile.ZipFile(file)
    _require_whole_directory(file, len(archive.infolist()), name)
    expansion.add(sum(info.file_size for info in archive.infolist()))
    entries, links = [], {}
    for info in archive.infolist():
        spelled = _zip_path(info)
        if spelled.endswith("/") and not info.file_size:
            continue
        path = _tidy(spelled)
        if info.flag_bits & _PASSWORD_FLAG:
            raise ExplorerError(f"{name}/{path} has a password. Unpack the archive first.")
        # Opening checks its name against its own header.
        with _as_damage(f"{name}/{path}"), archive.open(info) as stream:
            if stat.S_ISLNK(info.external_attr >> 16) and info.file_size <= _LONGEST_LINK:
                links[path] = stream.read().decode(errors="replace")
            else:
                entries.append(ArchiveEntry(path, info.file_size, partial(archive.open, info)))
    return _as_folder(entries, links, expansion)


def _zip_path(info: zipfile.ZipInfo) -> str:
    path = info.filename
    if not info.flag_bits & _UTF8_FLAG:  # zip on Linux and macOS writes UTF-8 without saying so
        with suppress(UnicodeError):
            path = path.encode("cp437").decode()
    return path.replace("\\", "/")


def _require_whole_directory(file: IO[bytes], found: int, name: str) -> None:
    """`zipfile` does not notice when damage hides some entries."""
    file.seek(max(0, file.seek(0, 2) - 65557))
    tail = file.read()
    end = tail.rfind(b"PK\x05\x06")
    if int.from_bytes(tail[end + 10 : end + 12], "little") not in (found & 0xFFFF, 0xFFFF):
        raise damaged(name)


def tar_entries(file: IO[bytes], name: str, expansion: Expansion) -> list[ArchiveEntry]:
    file.seek(0)
    with _as_damage(name):
        archive = tarfile.TarFile(fileobj=file, encoding="utf-8")
    entries: dict[str, ArchiveEntry] = {}
    links: dict[str, str] = {}
    for info in _tar_headers(archive, file, name):
        if info.isdir():
            continue
        path, entry = _tidy(info.name), ArchiveEntry("")
        if info.isreg():
            entry = ArchiveEntry(path, info.size, partial(archive.extractfile, info))
        elif info.islnk():
            entry = entries.get(_tidy(info.linkname), entry)
        if info.islnk() or info.issparse():  # their bytes are not in the archive
            expansion.add(entry.size)
        entries.pop(path, None)  # what was appended under the same path replaces the earlier one
        links.pop(path, None)
        if info.issym():
            links[path] = info.linkname
        else:
            entries[path] = entry._replace(path=path)
    return _as_folder(list(entries.values()), links, expansion)


def _tar_headers(archive: tarfile.TarFile, file: IO[bytes], name: str) -> Iterator[tarfile.TarInfo]:
    """`tarfile` takes a bad header or a cut for the end, so this checks what follows the last."""
    while True:
        with _as_damage(name):
            info = archive.next()
        if info is None:
            break
        if info.size < 0 or archive.offset <= info.offset:
            raise damaged(name)
        yield info
    file.seek(archive.offset)
    padding = 0
    for block in blocks_of_file(file):
        padding += len(block)
        if block.strip(b"\0"):
            raise damaged(name)
    if padding < tarfile.BLOCKSIZE:
        raise damaged(name)


def _tidy(path: str) -> str:
    """Returns the path without "./" or a leading "/", and fit to be shown."""
    names = [name for name in path.split("/") if name not in ("", ".")]
    return "/".join(names).encode("utf-8", "backslashreplace").decode()


def _as_folder(
    entries: list[ArchiveEntry], links: Mapping[str, str], expansion: Expansion
) -> list[ArchiveEntry]:
    """Returns the entries and what the links lead to, sorted by path."""
    linked = []
    for entry in _follow(links, {entry.path: entry for entry in entries}) if links else ():
        expansion.add(entry.size + len(entry.path) + tarfile.BLOCKSIZE)
        linked.append(entry)
    return sorted(entries + linked, key=lambda entry: entry.path)


def _follow(links: Mapping[str, str], files: Mapping[str, ArchiveEntry]) -> Iterator[ArchiveEntry]:
    """Yields an entry for each file that a link reaches. A link back up is a dead end."""
    paths = sorted([*files, *links])
    waiting = [(link, [link]) for link in links]  # a path as shown, and the real ones on its way
    while waiting:
        shown, way = waiting.pop()
        target = _real_path(way[-1], links)
        if target and target in files:
            yield files[target]._replace(path=shown)
            continue
        folder = f"{target}/"
        inside = paths[bisect_left(paths, folder) : bisect_left(paths, f"{target}0")]  # "/" < "0"
        if target and inside and not any(path.startswith(folder) for path in way):
            waiting += [(f"{shown}/{path.removeprefix(folder)}", [*way, path]) for path in inside]
        else:
            yield ArchiveEntry(shown)


def _real_path(path: str, links: Mapping[str, str]) -> str | None:
    """Returns the path with no link left in it, or None if it leaves the archive or never ends."""
    real: list[str] = []
    ahead, hops = path.split("/")[::-1], 0
    while ahead:
        name = ahead.pop()
        if name == "..":
            if not real:
                return None
            real.pop()
        elif (target := links.get("/".join([*real, name]))) is not None:
            hops += 1
            if hops > _MOST_HOPS or target.startswith("/"):
                return None
            ahead += _tidy(target).split("/")[::-1]
        elif name:
            real.append(name)
    return "/".join(real)


@contextmanager
def _as_damage(name: str) -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        raise ExplorerError(f"{name} is packed in a rare way: {error}. Unpack it first.") from error
    except Exception as error:  # each decompressor has its own kind
        raise damaged(name) from error
