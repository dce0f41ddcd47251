"""Which reader takes which file. The readers themselves, and how to add one, are in `readers`."""

import re
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from llmexplorer.core.sources.not_text import describe_document


class Reader(NamedTuple):
    module_name: str
    endings: tuple[str, ...] = ()  # in lower case, once any compression is taken off
    start: bytes | None = None  # a pattern of first bytes that tells its files, whatever their name
    shared_start: bytes | None = None  # one that tells them only with the ending, as a zip's does
    is_binary: bool = False  # it takes bytes, so its files need not pass for text
    is_markup: bool = False  # its files are text all the same, which `keep_markup` leaves raw
    is_dataset: bool = False  # a README or a licence beside its files is no part of the corpus
    read_as: str | None = None  # the choice of `--read-as` that asks for it
    title: str = ""  # of that choice, in the app

    @property
    def module(self) -> ModuleType:
        return import_module(f"{__package__}.readers.{self.module_name}")


_JSON_LINES = (".jsonl", ".ndjson", ".jsonlines")
_SHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_ARROW_START = rb"(?s)ARROW1\0|\xff\xff\xff\xff...\0[\x04-\x20]\0\0\0"
_EPUB_START = rb"(?s)PK\x03\x04.{26}mimetypeapplication/epub"

PLAIN_TEXT = Reader("text", read_as="text", title="Plain text")
READERS = (
    PLAIN_TEXT,
    Reader("json_lines", _JSON_LINES, is_dataset=True, read_as="jsonl", title="JSON Lines"),
    Reader("json_file", (".json", ".jl")),
    Reader("csv_file", (".csv", ".tsv"), read_as="csv", title="CSV"),
    Reader("sheets", _SHEETS, shared_start=rb"PK|\xd0\xcf\x11\xe0", is_binary=True),
    Reader("parquet", (".parquet", ".pq"), rb"PAR1\x15", is_binary=True, is_dataset=True),
    Reader("arrow", (".arrow", ".feather"), _ARROW_START, is_binary=True, is_dataset=True),
    Reader("arrow", (".arrows",), is_binary=True),
    Reader("documents.html_page", (".html", ".htm", ".xhtml"), is_binary=True, is_markup=True),
    Reader("documents.notebook", (".ipynb",), is_binary=True, is_markup=True),
    Reader("documents.crawl", (".warc", ".wet"), rb"WARC/[01]\.\d+\r?\n[\w-]+:", is_binary=True),
    Reader("documents.pdf", (".pdf",), rb"%PDF-\d", is_binary=True),
    Reader("documents.word", (".docx",), shared_start=rb"PK|\xd0\xcf\x11\xe0", is_binary=True),
    Reader("documents.epub", (".epub",), _EPUB_START, shared_start=rb"PK", is_binary=True),
)
READ_AS = {reader.read_as: reader for reader in READERS if reader.read_as}


def reader_for(name: str, head: bytes, read_as: str | None = None) -> Reader:
    """Returns a file's reader: by its first bytes, else by the user's choice, else by its ending.

    Args:
        name: The file's name, in lower case and without the ending of any compression.
        head: Its first bytes.
        read_as: The user's choice. "text" overrules even the first bytes.

    >>> reader_for("a.csv", b"id,text").module_name, reader_for("a.csv", b"PAR1\\x15").module_name
    ('csv_file', 'parquet')
    """
    for reader in READERS if read_as != PLAIN_TEXT.read_as else ():
        if reader.start and re.match(reader.start, head):
            return reader
    if read_as:
        return READ_AS[read_as]
    for reader in READERS:
        if name.endswith(reader.endings):
            starts_right = reader.shared_start and re.match(reader.shared_start, head)
            if starts_right or not describe_document(name, head):  # else a misnamed PDF, say
                return reader
    return PLAIN_TEXT
