"""Keep a file's tokens once: a joined corpus lends them back to its parts.

Once it is joined, a part gives up its tokens and keeps its small tables. The next corpus with that
file borrows the tokens, and only if all of them match the part's own checksum. So whatever happens
to a lender, the worst outcome is that the file is read again.
"""

import hashlib
import json
import shutil
import zlib
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from llmexplorer.core.base.disk.leases import Lease, remove_if_free
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.cache import entries
from llmexplorer.core.cache.entries import CacheEntry
from llmexplorer.core.corpus.tables import Bytes

Places = dict[str, tuple[int, int]]  # by a part's key: where its tokens start, and their bytes

_PLACES, _ORIGIN, _ONLY_A_PART = "parts.json", "origin", "part"
_FEWEST_BYTES = 16_000  # fewer take less room than the rest of their entry


class Borrowed(NamedTuple):
    tables: CacheEntry
    tokens: Bytes
    lender: Lease


def mark_as_part(lease: Lease) -> None:
    """An entry without this mark was opened as a corpus, and stays whole to open at once again."""
    (lease.folder / _ONLY_A_PART).touch()


def offer(lease: Lease, places: Places) -> None:
    (lease.folder / _PLACES).write_text(json.dumps(places), encoding="ascii")


class Lenders:
    def __init__(self, folders_by_key: dict[str, list[Path]]) -> None:
        self._folders = folders_by_key

    @cached_property
    def _offers(self) -> dict[str, list[tuple[Path, int, int]]]:
        offers: dict[str, list[tuple[Path, int, int]]] = {}
        for folders in self._folders.values():
            for folder in folders:
                for key, (start, size) in _places_in(folder).items():
                    offers.setdefault(key, []).append((folder, start, size))
        return offers

    def may_have(self, key: str) -> bool:
        return _key_of_tables(key) in self._folders and key in self._offers

    def borrow(self, key: str) -> Borrowed | None:
        if not self.may_have(key):
            return None
        if tables := entries.find_among(self._folders[_key_of_tables(key)]):
            for folder, start, size in self._offers[key]:
                with suppress(OSError, ValueError):  # evicted, or cut short
                    lender = Lease(folder)
                    tokens = np.memmap(folder / "tokens", np.uint8, "r", start, size)
                    if zlib.crc32(tokens.data) == tables.facts.tokens_crc:
                        return Borrowed(tables, tokens, lender)
        return None


def drop_copies(joined: Lease, origin: str) -> None:
    """Removes what a committed corpus now holds twice, unless it is in use.

    That is its parts' tokens, and the corpus that the same `origin` gave before it gained a file.
    """
    places = _places_in(joined.folder)
    if not places:
        return
    folders = entries.entries_by_key()
    with suppress(OSError, ExplorerError):  # a full cache costs only room
        (joined.folder / _ORIGIN).write_bytes(origin.encode())
        for others in folders.values():
            for other in others:
                if _origin_of(other) == origin.encode() and set(_places_in(other)) < set(places):
                    remove_if_free(other)
        for key, (_, size) in places.items():
            if size >= _FEWEST_BYTES:
                copies = [each for each in folders.get(key, []) if (each / _ONLY_A_PART).exists()]
                if copies and not entries.find_among(folders.get(_key_of_tables(key), [])):
                    _keep_tables(key, copies)
                for copy in copies:
                    remove_if_free(copy)


def _keep_tables(key: str, copies: list[Path]) -> None:
    if whole := entries.find_among(copies):
        sizes = {name: size for name, size in whole.sizes.items() if name != "tokens"}
        lease = entries.begin(_key_of_tables(key))
        for name in sizes:
            shutil.copyfile(whole.lease.folder / name, lease.folder / name)
        entries.commit(lease, sizes, whole.facts)
        lease.release()
        whole.lease.release()


def _key_of_tables(key: str) -> str:
    return hashlib.sha256(f"tables of {key}".encode()).hexdigest()[:32]


def _places_in(folder: Path) -> Places:
    try:
        stored = dict(json.loads((folder / _PLACES).read_bytes()))
        return {key: (int(start), int(size)) for key, (start, size) in stored.items()}
    except (OSError, ValueError, TypeError):
        return {}


def _origin_of(folder: Path) -> bytes | None:
    try:
        return (folder / _ORIGIN).read_bytes()
    except OSError:
        return None
