"""Copies of small files, which a workspace holds so that it also opens without them."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from llmexplorer.core.base.disk.folders import cache_folder
from llmexplorer.core.base.disk.safe_writing import write_whole
from llmexplorer.core.base.errors import explained

MOST_COPIED_BYTES = 256 * 1024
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


def file_or_copy(folder: Path, copies: Mapping[str, str], name: str) -> str:
    """Returns the path of the file itself if that is there, or else of its copy in the cache."""
    path = os.path.normpath(folder / name)
    if name not in copies or os.path.exists(path):
        return path
    data = copies[name].encode("utf-8", _ANY_BYTE)
    copy = cache_folder() / "copies" / hashlib.sha256(data).hexdigest()[:16] / Path(path).name
    with explained("create", copy):
        if not copy.is_file() or copy.read_bytes() != data:
            copy.parent.mkdir(parents=True, exist_ok=True)
            write_whole(copy, data)
    return str(copy)
