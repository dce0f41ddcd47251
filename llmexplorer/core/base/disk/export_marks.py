"""How an export of ours is told from other files, so that it is never read as text."""

import os
import re
from pathlib import Path

from llmexplorer.core.base.disk.files import open_regular
from llmexplorer.core.base.errors import ExplorerError, explained

MANIFEST = "manifest.json"
NAME_IN_FOLDER = re.compile(r"(?P<prefix>train|val)(_(?P<number>\d{6}))?\.[a-z]+")
PT_SIGNATURE = "export/made-by-llmexplorer"  # the first record: even a cut-off file shows it
ZIP_HEADER_BYTES = 30
_MARK_END = ZIP_HEADER_BYTES + len(PT_SIGNATURE) + 16
HEAD_BYTES = 1 << 16  # of a file: its mark is within these


def is_our_manifest(head: bytes) -> bool:
    return bool(re.search(rb'"made_by":\s*"llmexplorer"', head))


def is_export_folder(folder: Path) -> bool:
    """Tells whether we wrote the folder's manifest, also where that is damaged further on."""
    try:
        with open_regular(folder / MANIFEST) as file:
            return is_our_manifest(file.read(HEAD_BYTES))
    except (OSError, ExplorerError):
        return False


def split_of(path: Path) -> str | None:
    """Returns its split, if llmexplorer wrote this file, though it may be damaged since."""
    if not os.path.isfile(path):
        return None
    with explained("read", path), path.open("rb") as file:
        return split_in(file.read(_MARK_END))


def split_in(head: bytes) -> str | None:
    """Returns the split that the first bytes of a file name, if llmexplorer wrote them."""
    head = head[ZIP_HEADER_BYTES:_MARK_END]
    if not head.startswith(PT_SIGNATURE.encode()):
        return None
    return head[len(PT_SIGNATURE) :].split(b"\n")[0].decode("latin-1") or "train"
