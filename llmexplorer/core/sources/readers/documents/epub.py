"""EPUB: all the text of its chapters, in the order of its spine."""

import posixpath
import zipfile
from urllib.parse import unquote
from xml.etree import ElementTree

from llmexplorer.core.edits.html_text import html_to_text
from llmexplorer.core.sources.readers.documents.charsets import decode_page
from llmexplorer.core.sources.readers.documents.faults import (
    LARGEST_DOCUMENT,
    LARGEST_MARKUP,
    as_damage,
    encrypted,
    no_text,
    require_at_most,
)
from llmexplorer.core.sources.readers.source import Source

_ENCRYPTION = "META-INF/encryption.xml"


def read(source: Source) -> list[str]:
    name, file = source.member.name, source.seekable()
    with as_damage(name), zipfile.ZipFile(file) as archive:
        book = _Book(archive, source)
        chapters = book.chapters()
        if book.locked_paths().intersection(chapters):  # most books lock only their fonts
            raise encrypted(name)
        pages = (decode_page(book.read(path), source.options.encoding) for path in chapters)
        text = "\n\n".join(filter(None, (html_to_text(page, main_only=False) for page in pages)))
    if not text:
        raise no_text(name, "its pages are only pictures, as in a scan")
    return [text]


class _Book:
    def __init__(self, archive: zipfile.ZipFile, source: Source) -> None:
        self._archive, self._source, self._size = archive, source, 0

    def read(self, path: str) -> bytes:
        entry, name = self._archive.getinfo(path), self._source.member.name
        if entry.flag_bits & 1:
            raise encrypted(name)
        self._size += entry.file_size
        require_at_most(LARGEST_MARKUP, entry.file_size, f"{name}/{path}")
        require_at_most(LARGEST_DOCUMENT, self._size, name)
        self._source.expansion.add(entry.file_size)
        with self._archive.open(entry) as file:
            return file.read(entry.file_size + 1)  # bounded, even if the stated size is false

    def chapters(self) -> list[str]:
        path = self._tree("META-INF/container.xml").findall(".//{*}rootfile")[0].attrib["full-path"]
        package, folder = self._tree(path), posixpath.dirname(path)
        items = {item.get("id"): item for item in package.iterfind(".//{*}item")}
        spine = [items[each.get("idref")] for each in package.iterfind(".//{*}itemref")]
        return [
            posixpath.normpath(posixpath.join(folder, unquote(item.attrib["href"].split("#")[0])))
            for item in spine
            if item.get("media-type") not in ("image/jpeg", "image/png", "image/gif")
        ]

    def locked_paths(self) -> set[str]:
        if _ENCRYPTION not in self._archive.namelist():
            return set()
        references = self._tree(_ENCRYPTION).iterfind(".//{*}CipherReference")
        return {unquote(each.attrib["URI"]) for each in references}

    def _tree(self, path: str) -> ElementTree.Element:
        return ElementTree.fromstring(self.read(path))  # it never loads an external entity
