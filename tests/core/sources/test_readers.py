"""A new reader is one module and one line: the rest follows from the registry."""

import gzip
import io
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import pytest

from llmexplorer import open_corpus
from llmexplorer.core.sources import readers, registry
from llmexplorer.core.sources.finding.listing import list_sources
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.records.parsed import ParsedRecord, gathered
from llmexplorer.core.sources.strings import StringStream
from tests.support import gpt2_ids

END = [50256]


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


LETTER = zipped({"[Content_Types].xml": "", "word/body": "Dear keeper"})
CRAWL = gzip.compress(b"CRAWL/1\nhere First page\nthere Second page")


def read_letter(source):
    return [zipfile.ZipFile(source.seekable()).read("word/body").decode()]


def read_crawl(source):
    pages = [line.split(" ", 1) for line in b"".join(source.member.blocks).decode().split("\n")[1:]]
    records = (ParsedRecord({"url": url, "text": text}, 1, len(text)) for url, text in pages)
    return source.chooser.open(gathered(records))


@pytest.fixture
def new_readers(monkeypatch):
    added = (
        registry.Reader("letter", (".letter",), shared_start=b"PK", is_binary=True),
        registry.Reader("crawl", start=b"CRAWL/1", is_binary=True),
    )
    monkeypatch.setattr(registry, "READERS", registry.READERS + added)
    for name, read in {"letter": read_letter, "crawl": read_crawl}.items():
        monkeypatch.setitem(sys.modules, f"{readers.__name__}.{name}", SimpleNamespace(read=read))


@pytest.mark.usefixtures("new_readers")
def test_a_named_document_that_is_a_zip_is_not_unpacked(write):
    assert open_corpus(write(LETTER, "a.letter")).tokens.tolist() == gpt2_ids("Dear keeper")


@pytest.mark.usefixtures("new_readers")
def test_new_readers_work_in_an_archive_and_for_a_test_set(write):
    path = write(zipped({"a.letter": LETTER, "b.gz": CRAWL}), "all.zip")
    texts = ["Dear keeper", "First page", "Second page"]
    expected = [token for text in texts for token in gpt2_ids(text) + END]
    assert open_corpus(path).tokens.tolist() == expected
    stream = StringStream(list_sources([path], ReadingOptions()).files, ReadingOptions())
    strings = [text for records in stream.texts() for text in records.texts]
    assert strings == ["Dear keeper", "here", "First page", "there", "Second page"]


def test_every_reader_has_its_module():
    assert all(callable(reader.module.read) for reader in registry.READERS)


def test_plain_text_imports_no_other_reader(write):
    code = "import sys, llmexplorer; llmexplorer.open_corpus(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output(
        [sys.executable, "-c", code, write("plain")], text=True
    ).split()
    imported = [
        each for each in registry.READERS if f"{readers.__name__}.{each.module_name}" in modules
    ]
    assert imported == [registry.PLAIN_TEXT]
