"""Tell the usual text file from a token file without importing the formats, which takes long."""

import os
from pathlib import Path

from llmexplorer.core.base.errors import explained

TEXT_ENDINGS = (".txt", ".md", ".json", ".jsonl", ".csv", ".tsv")
_HEAD_BYTES = 64


def is_surely_text(path: Path) -> bool:
    """Returns True only for a file that no format would claim.

    A format knows its files by their ending or by their header, and every header has a zero byte.
    """
    if path.suffix.lower() not in TEXT_ENDINGS or not os.path.isfile(path):
        return False
    with explained("read", path), path.open("rb") as file:
        return b"\0" not in file.read(_HEAD_BYTES)
