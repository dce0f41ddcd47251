"""Token arrays kept on disk, so that a corpus opens again at once.

An entry is a folder named after its key and a random suffix, so two instances never write to the
same one. It counts only once its manifest exists, which is written last. Entries in use are
leased, and nothing removes them.
"""

import getpass
import hashlib
import json
import os
import re
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from llmexplorer.core.base.disk.files import replacing
from llmexplorer.core.base.disk.folders import cache_folder
from llmexplorer.core.base.disk.leases import Lease, remove_if_free
from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.base.units import parse_size
from llmexplorer.core.corpus.corpus import Facts
from llmexplorer.core.corpus.tables import Sizes
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.tokenizers.base import Tokenizer

_MANIFEST, _SOURCES = "corpus.json", "sources.json"
_ENTRY_NAME = re.compile(r"[0-9a-f]{32}-[0-9a-f]{8}")
_DEFAULT_CAP = "20GB"
_LAYOUT = 8  # raise it whenever the same sources would give other tables: old entries then age out


class CacheEntry(NamedTuple):
    lease: Lease
    sizes: Sizes
    facts: Facts


class StoredSources(Sequence[dict[str, Any]]):
    """Parsed only when it is read: it can be long, and opening a corpus does without it."""

    def __init__(self, stored: bytes) -> None:
        self._stored = stored

    @cached_property
    def _sources(self) -> list[dict[str, Any]]:
        return list(json.loads(self._stored))

    def __getitem__(self, index: Any) -> Any:
        return self._sources[index]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self._sources)

    def __len__(self) -> int:
        return len(self._sources)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, StoredSources):
            return self._stored == other._stored
        return self._sources == other

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredSources, (self._stored,)

    def __repr__(self) -> str:
        return repr(self._sources)


def size_cap() -> int:
    try:
        return parse_size(os.environ.get("LLMEXPLORER_CACHE_SIZE") or _DEFAULT_CAP)
    except SettingError as error:
        raise SettingError(f"LLMEXPLORER_CACHE_SIZE: {error}") from None


def _homes() -> list[Path]:
    """Returns the cache folder, then a private stand-in for when that is read-only."""
    user = os.getuid() if hasattr(os, "getuid") else getpass.getuser()
    homes = [cache_folder() / "corpora"]
    with suppress(OSError):
        stand_in = Path(tempfile.gettempdir(), f"llmexplorer-{user}")
        if not os.path.lexists(stand_in) or os.name == "nt" or stand_in.lstat().st_uid == user:
            homes.append(stand_in / f"{zlib.crc32(os.fsencode(homes[0])):08x}")
    return homes


def _entries() -> list[Path]:
    found: list[Path] = []
    for home in _homes():
        with suppress(OSError):
            found += [entry for entry in home.iterdir() if _ENTRY_NAME.fullmatch(entry.name)]
    return found


def key_of(stamp: str, options: ReadingOptions, tokenizer: Tokenizer | None) -> str:
    """Returns the name under which these files are kept, when they are read in this way."""
    vocabulary = tokenizer and [tokenizer.fingerprint, tokenizer.chat_settings]
    edits = [(each.kind.module, each.kind.version) for each in options.edits]
    return hashlib.sha256(ascii([_LAYOUT, stamp, options, edits, vocabulary]).encode()).hexdigest()[
        :32
    ]


def entries_by_key() -> dict[str, list[Path]]:
    """Returns the finished entries, unchecked."""
    found: dict[str, list[Path]] = {}
    for entry in _entries():
        if os.path.exists(entry / _MANIFEST):
            found.setdefault(entry.name[:32], []).append(entry)
    return found


def find(key: str) -> CacheEntry | None:
    return find_among([entry for entry in _entries() if entry.name.startswith(key)])


def find_among(entries: list[Path]) -> CacheEntry | None:
    """Returns the first sound one. A damaged one is discarded."""
    for entry in entries:
        if not os.path.exists(entry / _MANIFEST):
            continue
        try:
            lease = Lease(entry)
            manifest = json.loads((entry / _MANIFEST).read_bytes())
            sizes, plain = manifest["sizes"], manifest["facts"]
            sources = (entry / _SOURCES).read_bytes()
            if manifest["seal"] == _seal(entry, sizes, plain, sources):
                with suppress(OSError):
                    os.utime(entry)  # the time of last use
                facts = Facts.from_plain(plain | {"sources": StoredSources(sources)})
                return CacheEntry(lease, sizes, facts)
            lease.release()
        except (OSError, ValueError, KeyError, TypeError):
            pass
        discard(entry)
    return None


def begin(key: str) -> Lease:
    """Makes a new, empty entry."""
    for home in _homes():
        with suppress(OSError):
            home.parent.mkdir(0o700, parents=True, exist_ok=True)
            home.mkdir(0o700, exist_ok=True)
            return Lease.create(home, f"{key}-")
    raise ExplorerError(
        f"Cannot write to the cache in {cache_folder()}, nor to a temporary folder. "
        f"Set LLMEXPLORER_CACHE_DIR to a folder that you can write to."
    )


def is_stand_in(lease: Lease) -> bool:
    return lease.folder.parent != cache_folder() / "corpora"


def commit(lease: Lease, sizes: Sizes, facts: Facts) -> None:
    plain, sources = asdict(replace(facts, sources=[])), json.dumps(list(facts.sources)).encode()
    (lease.folder / _SOURCES).write_bytes(sources)
    manifest = {"sizes": sizes, "facts": plain, "seal": _seal(lease.folder, sizes, plain, sources)}
    with replacing(lease.folder / _MANIFEST) as draft:
        draft.write_text(json.dumps(manifest), encoding="ascii")


def _seal(entry: Path, sizes: Sizes, facts: object, sources: bytes) -> int:
    """Returns a checksum that is quick at any size: of each file's size, time and 16 samples."""
    crc = zlib.crc32(json.dumps([sizes, facts]).encode(), zlib.crc32(sources))
    for name in sizes:
        with (entry / name).open("rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            crc = zlib.crc32(f"{status.st_size} {status.st_mtime_ns}".encode(), crc)
            for sixteenth in range(16):
                file.seek(max(0, status.st_size - 4096) * sixteenth // 15)
                crc = zlib.crc32(file.read(4096), crc)
    return crc


def discard(entry: Path) -> None:
    """Makes sure that an entry is never found again, even if it is in use now."""
    with suppress(OSError):
        (entry / _MANIFEST).unlink()
    remove_if_free(entry)


def trim() -> None:
    """Removes what kills left behind, then the least recently used entries down to the cap."""
    usage = []
    for entry in _entries():
        with suppress(OSError):
            if (entry / _MANIFEST).exists() or not remove_if_free(entry):
                usage.append((entry.stat().st_mtime_ns, _size_of(entry), entry))
    excess = sum(size for _, size, _ in usage) - size_cap()
    for _, size, entry in sorted(usage):
        if excess > 0 and remove_if_free(entry):
            excess -= size


def clear() -> int:
    """Removes every entry that is not in use. Returns the bytes freed."""
    sizes = {entry: _size_of(entry) for entry in _entries()}
    return sum(size for entry, size in sizes.items() if remove_if_free(entry))


def usage() -> tuple[int, int]:
    """Returns the number of entries, and their bytes."""
    entries = _entries()
    return len(entries), sum(map(_size_of, entries))


def _size_of(entry: Path) -> int:
    try:
        return sum(file.stat().st_size for file in entry.iterdir())
    except OSError:
        return 0
