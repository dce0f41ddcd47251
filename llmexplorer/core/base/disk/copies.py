"""Copies of small files, which a workspace holds so that it also opens without them."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from llmexplorer.core.base.disk.folders import cache_folder
from llmexplorer.core.base.disk.safe_writing import write_whole
from llmexplorer.core.base.errors import explained
from llmexplorer.core.base.problems import Kind, Problem

MOST_COPIED_BYTES = 256 * 1024
_NAMED = 3
_ANY_BYTE = "surrogateescape"  # so that text stays readable, and other bytes come back exactly


def copies_of(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """Returns the content of each of these files that is small, by its name from `folder`."""
    copies, room = {}, MOST_COPIED_BYTES
    for name in dict.fromkeys(names):
        path = Path(os.path.normpath(folder / name))
        if os.path.isfile(path) and path.stat().st_size <= room:
            with explained("read", path):
                data = path.read_bytes()
            copies[name], room = data.decode("utf-8", _ANY_BYTE), room - len(data)
    return copies


class Copies:
    """The copies in one workspace. It notes where one stands in, or differs from its file."""

    def __init__(self, workspace: Path, contents: Mapping[str, str], are_preferred: bool) -> None:
        self._workspace, self._contents, self._are_preferred = workspace, contents, are_preferred
        self._missing: set[str] = set()
        self._changed: set[str] = set()

    def locate(self, name: str) -> str:
        """Returns the path of the file itself, or else of its copy in the cache."""
        path = Path(os.path.normpath(self._workspace.resolve().parent / name))
        if name not in self._contents:
            return str(path)
        data = self._contents[name].encode("utf-8", _ANY_BYTE)
        if _holds(path, data):
            return str(path)
        if not self._are_preferred:
            if os.path.exists(path):
                self._changed.add(name)
                return str(path)
            self._missing.add(name)
        copy = cache_folder() / "copies" / hashlib.sha256(data).hexdigest()[:16] / path.name
        if not _holds(copy, data):
            with explained("create", copy):
                copy.parent.mkdir(parents=True, exist_ok=True)
                write_whole(copy, data)
        return str(copy)

    def warnings(self) -> list[Problem]:
        holder, warnings = self._workspace.name, []
        if self._changed:
            message = (
                f"Changed since {holder} was saved: {_listed(self._changed)}. What is on the disk "
                f"now is used, not the copy inside."
            )
            warnings.append(Problem(Kind.OUTDATED_COPY, message))
        if self._missing:
            message = f"Not found: {_listed(self._missing)}. The copy inside {holder} is used."
            warnings.append(Problem(Kind.USED_COPY, message))
        return warnings


def _holds(path: Path, data: bytes) -> bool:
    if not os.path.isfile(path):
        return False
    with explained("read", path):
        return path.stat().st_size == len(data) and path.read_bytes() == data


def _listed(names: Iterable[str]) -> str:
    return first_few(sorted(Path(name).name for name in names))


def first_few(names: Sequence[str]) -> str:
    """Returns names for a message.

    >>> first_few(["a", "b", "c", "d", "e"])
    'a, b, c and 2 more'
    """
    more = len(names) - _NAMED
    return ", ".join(names[:_NAMED]) + (f" and {more:,} more" if more > 0 else "")
