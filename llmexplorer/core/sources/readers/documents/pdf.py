"""PDF: the text of its pages, with a blank line between them."""

import io
import re
import threading
from contextlib import closing
from typing import IO

import pypdfium2

from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.base.units import counted
from llmexplorer.core.sources.readers.documents.faults import (
    LARGEST_DOCUMENT,
    as_damage,
    encrypted,
    no_text,
    require_at_most,
)
from llmexplorer.core.sources.readers.source import Source
from llmexplorer.core.sources.report import Names
from llmexplorer.core.sources.texts import Pages
from llmexplorer.core.sources.unpacking.compression import damaged

_PDFIUM = threading.Lock()  # it is not thread-safe, even for different files
_TAIL_BYTES = 4096
_LOCKED = (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
_BREAK = "\ufffe"  # how PDFium marks a hyphen that ends a line
_BROKEN_WORD = re.compile(rf"\b(\w+){_BREAK}(\w+)")
_COMPOUND = re.compile(r"\b(?=(\w+-\w+))")


def read(source: Source) -> Pages:
    name, file = source.member.name, source.seekable()
    _require_its_end(file, name)
    texts, pictured, size = [], [], 0
    with _PDFIUM, as_damage(name), closing(_open(file, name)) as document:
        for index in range(len(document)):
            with closing(document[index]) as page, closing(page.get_textpage()) as characters:
                texts.append(characters.get_text_range().replace("\r\n", "\n").strip())
                if not texts[-1] and pypdfium2.raw.FPDFPage_CountObjects(page):
                    pictured.append(str(index + 1))
            size += len(texts[-1])
            require_at_most(LARGEST_DOCUMENT, size, name)
    if not any(texts):
        raise no_text(name, "it seems to be a scan. Run text recognition (OCR) on it first")
    if pictured:
        message = (
            f"{name} has {counted(len(pictured), 'page')} with pictures but no text: "
            f"{Names(pictured, len(pictured))}. A scan needs text recognition (OCR) first."
        )
        source.report.note(Problem(Kind.NOT_TEXT, message))
    return Pages(_with_words_joined(texts))


def _require_its_end(file: IO[bytes], name: str) -> None:
    """PDFium mends a cut-off file in silence, and shows what is left of it."""
    file.seek(max(0, file.seek(0, io.SEEK_END) - _TAIL_BYTES))
    _, mark, rest = file.read().rpartition(b"%%EOF")
    if not mark or b" obj" in rest:
        raise damaged(name)
    file.seek(0)


def _open(file: IO[bytes], name: str) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(file)
    except pypdfium2.PdfiumError as error:
        raise encrypted(name) if error.err_code in _LOCKED else damaged(name) from error


def _with_words_joined(pages: list[str]) -> list[str]:
    """Joins words that a line end broke. One keeps its hyphen if it has one elsewhere too."""
    if not any(_BREAK in page for page in pages):
        return pages
    compounds = {each.lower() for page in pages for each in _COMPOUND.findall(page)}

    def joined(word: re.Match[str]) -> str:
        with_hyphen = f"{word[1]}-{word[2]}"
        return with_hyphen if with_hyphen.lower() in compounds else word[1] + word[2]

    return [_BROKEN_WORD.sub(joined, page).replace(_BREAK, "-") for page in pages]
