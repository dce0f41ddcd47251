"""A WARC or a WET gives a record for each page."""

import gzip
import zlib

import brotli
import pytest

from llmexplorer import ExplorerError, open_corpus
from llmexplorer.core.sources.readers.documents import crawl
from tests.documents import record, response, texts_of
from tests.support import fields_of

HTML = "Content-Type: text/html"
BODY = "<p>café</p>".encode()


def chunked(body):
    return b"".join(b"%x\r\n%s\r\n" % (len(each), each) for each in (body[:5], body[5:], b""))


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        (f"{HTML}\r\nContent-Encoding: gzip", gzip.compress(BODY, mtime=0)),
        (f"{HTML}\r\nContent-Encoding: deflate", zlib.compress(BODY)),
        (f"{HTML}\r\nContent-Encoding: br", brotli.compress(BODY)),
        (f"{HTML}\r\nContent-Encoding: gzip", BODY),  # some crawlers unpack, and keep the header
        (f"{HTML}\r\nContent-Encoding: UTF-8", BODY),
        (f"{HTML}\r\nTransfer-Encoding: chunked", chunked(BODY)),
        (f"{HTML}\r\nTransfer-Encoding: chunked", BODY),
        (
            f"{HTML}\r\nTransfer-Encoding: chunked\r\nContent-Encoding: gzip",
            chunked(gzip.compress(BODY, mtime=0)),
        ),
        (f'{HTML}; charset="macintosh"', "<p>café</p>".encode("mac-roman")),
        ("Server: old", BODY),
    ],
    ids=range(10),
)
def test_http_encodings_are_taken_off(write, headers, body):
    assert texts_of(write(response("http://a/", body, headers), "a.warc")) == ["café"]


def test_what_is_no_page_is_skipped_and_counted(write):
    records = [
        record("", b"software: x", "warcinfo"),
        record("http://a/", b"GET / HTTP/1.1\r\n\r\n", "request"),
        response("http://a/logo", b"\x89PNG", "Content-Type: image/png"),
        response("http://a/gone", b"<p>Not found</p>", status="404 Not Found"),
        response("<http://a/>", BODY),
        record("http://b/", b"a <b> c", "conversion", "text/plain"),
    ]
    path = write(b"".join(map(gzip.compress, records)), "a.warc.gz")
    corpus = open_corpus(path)
    assert texts_of(path) == ["café", "a <b> c"]
    assert [fields_of(corpus, at) for at in (0, 1)] == [{"url": "http://a/"}, {"url": "http://b/"}]
    assert [each.facts["count"] for each in corpus.facts.warnings] == [2]


def test_children_keep_the_order_of_the_pages(write, monkeypatch):
    monkeypatch.setattr(crawl, "_BUNDLE_CHARACTERS", 100)
    pages = [response(f"http://a/{at}", b"<p>Page %d</p>" % at) for at in range(200)]
    assert texts_of(write(b"".join(pages), "a.warc")) == [f"Page {at}" for at in range(200)]


def test_a_cut_anywhere_in_a_record_is_an_error(write):
    page = response("http://a/", BODY)
    for size in range(1, len(page)):
        with pytest.raises(ExplorerError, match="damaged or cut off"):
            open_corpus(write(page + page[:size], f"{size}.warc"))
    with pytest.raises(ExplorerError, match="damaged or cut off"):
        open_corpus(write(gzip.compress(page * 3000)[:-9], "a.warc.gz"))


def test_a_page_that_expands_past_the_limit_is_counted(write, monkeypatch):
    monkeypatch.setattr(crawl, "LARGEST_MARKUP", 1000)
    large = response("http://a/", gzip.compress(b"a " * 9000), f"{HTML}\r\nContent-Encoding: gzip")
    corpus = open_corpus(write(large + response("http://b/", BODY), "a.warc"))
    assert corpus.document_count == 1
    assert "over the limit" in corpus.facts.warnings[0].message


def test_only_bad_bytes_give_their_warning(write):
    sound = response("http://a/", "<p>é \ufffd</p>".encode())
    assert not open_corpus(write(sound, "a.warc")).facts.warnings
    path = write(response("http://a/", "<p>é é é".encode() + b"\xff</p>"), "b.warc")
    assert "bad bytes" in open_corpus(path).facts.warnings[0].message
    with pytest.raises(ExplorerError, match="bad bytes"):
        open_corpus(path, strict=True)
