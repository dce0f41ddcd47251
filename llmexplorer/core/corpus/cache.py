"""Token arrays kept on disk, so that a corpus opens again at once.

An entry is a folder named after its key and a random suffix, so two instances never write to the
same one. It counts only once its manifest exists, which is written last. Entries in use are
leased, and nothing removes them.
"""

import getpass
import json
import os
import re
import tempfile
import zlib
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from llmexplorer.core.base.errors import ExplorerError, SettingError
from llmexplorer.core.base.folders import cache_folder
from llmexplorer.core.base.leases import Lease, remove_if_free
from llmexplorer.core.base.units import parse_size
from llmexplorer.core.corpus.corpus import Facts
from llmexplorer.core.corpus.tables import TABLE_NAMES, Sizes

_MANIFEST = "corpus.json"
_ENTRY_NAME = re.compile(r"[0-9a-f]{32}-[0-9a-f]{8}")
_DEFAULT_CAP = "20GB"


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


def find(key: str) -> tuple[Lease, Sizes, Facts] | None:
    """Returns a sound entry for `key`. A damaged one is discarded."""
    for entry in _entries():
        if not entry.name.startswith(key) or not os.path.exists(entry / _MANIFEST):
            continue
        try:
            lease = Lease(entry)
            manifest = json.loads((entry / _MANIFEST).read_bytes())
            if manifest["seal"] == _seal(entry, manifest["sizes"], manifest["facts"]):
                with suppress(OSError):
                    os.utime(entry)  # the time of last use
                return lease, manifest["sizes"], Facts.from_plain(manifest["facts"])
            lease.release()
        except (OSError, ValueError, KeyError, TypeError):
            pass
        discard(entry)
    return None


def begin(key: str) -> Lease:
    """Makes a new, empty entry."""
    trim()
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
    plain = asdict(facts)
    manifest = {"sizes": sizes, "facts": plain, "seal": _seal(lease.folder, sizes, plain)}
    draft = lease.folder / f"{_MANIFEST}.draft"
    draft.write_text(json.dumps(manifest), encoding="ascii")
    draft.replace(lease.folder / _MANIFEST)
    trim()


def _seal(entry: Path, sizes: Sizes, facts: object) -> int:
    """Returns a checksum that is quick at any size: of each file's size, time and 16 samples."""
    crc = zlib.crc32(json.dumps([sizes, facts]).encode())
    for name in TABLE_NAMES:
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
