"""Name the files that people mistake for text and no reader takes."""

import re
from collections.abc import Iterable
from pathlib import Path

from llmexplorer.core.base.errors import ExplorerError, explained
from llmexplorer.core.base.problems import Kind, Problem

_TAR = rb"(?s).{257}ustar(  \0|\x0000)"
_LFS_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\s+(ext-\S+ \S+\s+)*oid sha256:\w+\s+size \d+\s*"
)
_LONGEST_LFS_POINTER = 1024  # bytes
_SAVE_AS_TEXT = "Save or export it as plain text (.txt) first."
_UNPACK = "Unpack it, and open the folder."
_OFFICE_ZIPS = {
    (".docx", b"word/"): "a Word document",
    (".xlsx", b"xl/"): "an Excel workbook",
    (".pptx", b"ppt/"): "a PowerPoint presentation",
    (".epub", b"application/epub"): "an EPUB book",
    (".odt", b"application/vnd.oasis"): "an OpenDocument file",
    (".pages", b"Index/Document"): "a Pages document",
    (".pt", b"/data.pkl"): "a PyTorch file",
}
_BY_START = [
    (rb"%PDF-\d", "a PDF document", "Open it without reading it as plain text."),
    (rb"\{\\rtf", "a Rich Text (RTF) document", _SAVE_AS_TEXT),
    (rb"\xd0\xcf\x11\xe0", "a Word or other Office document", _SAVE_AS_TEXT),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a.{0,9}\0", "a binary image", "Choose a text file."),
    (_TAR, "a tar archive", _UNPACK),
    (rb"7z\xbc\xaf", "a 7-Zip archive", _UNPACK),
    (rb"Rar!\x1a", "a RAR archive", _UNPACK),
    (rb"\x93NUMPY", "a NumPy array", "If it holds token IDs, open it by itself."),
    (rb"SQLite format 3\0", "an SQLite database", "Export its text as JSON Lines."),
]


class NoTextError(ExplorerError):
    """A sound document has no text, as a scan has none. In a folder it is skipped, and named."""


def is_tar(head: bytes) -> bool:
    return bool(re.match(_TAR, head))


def refuse_lfs_pointer(name: str, head: bytes) -> None:
    """Raises even for a file that was only found: skipping it would leave out part of the data."""
    if len(head) <= _LONGEST_LFS_POINTER and _LFS_POINTER.fullmatch(head):
        message = (
            f"{name} is a Git LFS pointer: the file itself was not downloaded. Run `git lfs pull` "
            f"in its repository, or download the file again."
        )
        raise ExplorerError(Problem(Kind.NOT_TEXT, message))


def refuse_lfs_pointers(paths: Iterable[Path]) -> None:
    """Checks files that are not read as text: any bytes could pass for token IDs."""
    for path in paths:
        with explained("read", path):
            if path.is_file() and path.stat().st_size <= _LONGEST_LFS_POINTER:
                refuse_lfs_pointer(path.name, path.read_bytes())


def describe_document(name: str, head: bytes) -> str | None:
    """Such as "a PDF document, not text. Save or export it…"."""
    for start, kind, advice in _BY_START:
        if re.match(start, head):
            return f"{kind}, not text. {advice}"
    if head.startswith(b"PK"):
        is_package = b"[Content_Types].xml" in head or head[30:38] == b"mimetype"
        for (ending, inside), kind in _OFFICE_ZIPS.items():
            if name.endswith(ending) or ((is_package or ending == ".pt") and inside in head):
                is_read = ending in (".docx", ".xlsx", ".epub")
                advice = f"Give it the ending {ending}." if is_read else _SAVE_AS_TEXT
                return f"{kind}, not text. {advice}"
    return None
