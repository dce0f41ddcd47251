"""Word: a line for each paragraph and each row of a table, then the footnotes and endnotes."""

import zipfile
from collections.abc import Iterator
from typing import Any

from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.package import Package

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.sources.readers.documents.faults import (
    LARGEST_DOCUMENT,
    LARGEST_MARKUP,
    as_damage,
    encrypted,
    no_text,
    require_at_most,
)
from llmexplorer.core.sources.readers.source import Source

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # also the wrapping of an encrypted file
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Tracked deletions, a drawing's second copy, tab stops, and the readings above characters.
_UNSEEN = ("del", "moveFrom", "Fallback", "pPr", "rt")


def read(source: Source) -> list[str]:
    name, file = source.member.name, source.seekable()
    if source.member.head.startswith(_OLD_OFFICE):
        if "EncryptedPackage".encode("utf-16-le") in source.member.head + _tail_of(file):
            raise encrypted(name)
        raise ExplorerError(f"{name} is encrypted, or in Word's old format. Save a plain .docx.")
    with as_damage(name):
        entries = zipfile.ZipFile(file).infolist()
        if any(entry.flag_bits & 1 for entry in entries):
            raise encrypted(name)
        size = sum(entry.file_size for entry in entries)
        source.expansion.add(size)
        require_at_most(LARGEST_DOCUMENT, size, name)
        markup = sum(entry.file_size for entry in entries if entry.filename.endswith(".xml"))
        require_at_most(2 * LARGEST_MARKUP, markup, name)
        main: Any = Package.open(file).main_document_part
        parts = [main]
        for kind in (RELATIONSHIP_TYPE.FOOTNOTES, RELATIONSHIP_TYPE.ENDNOTES):
            parts += [each.target_part for each in main.rels.values() if each.reltype == kind]
        roots = [
            part.element if hasattr(part, "element") else parse_xml(part.blob) for part in parts
        ]
        text = "\n\n".join(filter(None, (_text_of(root).strip() for root in roots)))
    if not text:
        raise no_text(name, "it is empty, or has only pictures")
    return [text]


def _tail_of(file: Any) -> bytes:
    file.seek(max(0, file.seek(0, 2) - (1 << 16)))
    return bytes(file.read())


def _text_of(element: Any) -> str:
    return "".join(_pieces_of(element))


def _pieces_of(element: Any) -> Iterator[str]:
    """python-docx's own `text` leaves out insertions, content controls and text boxes."""
    for child in element.iterchildren("{*}*"):
        tag = child.tag.rpartition("}")[2]
        if tag == "t":
            yield from child.itertext()
        elif tag in _CHARACTERS:
            yield _CHARACTERS[tag]
        elif tag == "tc":
            yield _text_of(child).strip().replace("\n", " ") + "\t"
        elif tag == "tr":
            yield _text_of(child).removesuffix("\t") + "\n"
        elif tag not in _UNSEEN:
            if tag == "txbxContent":
                yield "\n"
            yield from _pieces_of(child)
            if tag == "p":
                yield "\n"
