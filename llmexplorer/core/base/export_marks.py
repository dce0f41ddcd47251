"""How an export of ours is told from other files, so that it is never read as text."""

import os
import re
from pathlib import Path

from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.base.files import open_regular

MANIFEST = "manifest.json"
NAME_IN_FOLDER = re.compile(r"(?P<prefix>train|val)(_(?P<number>\d{6}))?\.[a-z]+")
PT_SIGNATURE = "export/made-by-llmexplorer"  # the first record: even a cut-off file shows it
ZIP_HEADER_BYTES = 30


def is_export_folder(folder: Path) -> bool:
    """Tells whether we wrote the folder's manifest, also where that is damaged further on."""
    try:
        with open_regular(folder / MANIFEST) as file:
            return bool(re.search(rb'"made_by":\s*"llmexplorer"', file.read(1 << 16)))
    except (OSError, ExplorerError):
        return False


def split_of(path: Path) -> str | None:
    """Returns its split, if llmexplorer wrote this file, though it may be damaged since."""
    if not os.path.isfile(path):
        return None
    with explained("read", path), path.open("rb") as file:
        head = file.read(ZIP_HEADER_BYTES + len(PT_SIGNATURE) + 16)[ZIP_HEADER_BYTES:]
    if not head.startswith(PT_SIGNATURE.encode()):
        return None
    return head[len(PT_SIGNATURE) :].split(b"\n")[0].decode("latin-1") or "train"
