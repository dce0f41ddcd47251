"""WARC and WET: a record for each crawled page, with its `url`."""

import io
import re
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any, Literal, NamedTuple

from fastwarc.warc import ArchiveIterator, WarcRecord

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.parallel.child_pool import CHILDREN
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.base.units import format_size
from llmexplorer.core.edits.html_text import texts_of_pages
from llmexplorer.core.sources.readers.documents.charsets import decode_page
from llmexplorer.core.sources.readers.documents.faults import LARGEST_MARKUP, as_damage
from llmexplorer.core.sources.readers.source import Source
from llmexplorer.core.sources.records.choice import Choice, RecordFile
from llmexplorer.core.sources.records.parsed import ParsedRecord, RecordBatch, gathered
from llmexplorer.core.sources.report import BE_LENIENT, FILES, NAME_THE_ENCODING, Names
from llmexplorer.core.sources.unpacking.blocks import Blocks
from llmexplorer.core.sources.unpacking.compression import damaged

_BUNDLE_CHARACTERS = 1_000_000
_CHARACTERS_AHEAD = 48_000_000
_HTML = ("text/html", "application/xhtml+xml")
_HTML_START = re.compile(rb"(?i)\W*<(!doctype html|html|head|body|p\b|div|h1|meta|title|!--|\?xml)")
_ABOUT_THE_CRAWL = ("warcinfo", "request", "metadata")
_NO_PAGE = "they are no pages, but pictures, scripts, redirects, errors or the like"
_TOO_LARGE = f"they are over the limit of {format_size(LARGEST_MARKUP)} for a page"
_UNDECODABLE = "their HTTP headers or compression are damaged"
_BAD_BYTES = Problem(
    Kind.BAD_BYTES, f"Some pages have bad bytes, replaced with U+FFFD: {FILES}.", NAME_THE_ENCODING
)


class _Page(NamedTuple):
    url: str
    content: str
    is_html: bool
    has_bad_bytes: bool = False


class _Skipped(Exception):
    """A record gives no page. The argument completes "Skipped, since ..."."""


def read(source: Source) -> RecordFile:
    batches = _batches(source, with_url=True)
    if source.chooser.is_told:
        return source.chooser.open(batches)
    return RecordFile(batches, Choice("text"), ("text", "url"), ("text", "url"))


def every_record(source: Source) -> RecordFile:
    return RecordFile(_batches(source, with_url=False))


def _batches(source: Source, with_url: bool) -> Iterator[RecordBatch]:
    number = 0
    for pages in source.closing.enter_context(closing(_as_text(_bundles(_pages(source))))):
        rows = []
        for url, text, *_ in pages:
            number += 1
            record = {"text": text, "url": url} if with_url else {"text": text}
            rows.append(ParsedRecord(record, number, len(text)))
        yield from gathered(rows)


def _bundles(pages: Iterator[_Page]) -> Iterator[list[_Page]]:
    bundle, size = [], 0
    for page in pages:
        bundle.append(page)
        size += len(page.content) + len(page.url)
        if size >= _BUNDLE_CHARACTERS:
            yield bundle
            bundle, size = [], 0
    yield bundle


def _as_text(bundles: Iterator[list[_Page]]) -> Generator[list[_Page], None, None]:
    """Takes the markup off on every core. The first screen and small files wait for no child."""
    yield _without_markup(next(bundles), in_child=False)
    running: deque[tuple[Future[list[_Page]], int]] = deque()
    with ThreadPoolExecutor(CHILDREN.most) as threads, CHILDREN:
        try:
            for bundle in bundles:
                size = sum(len(page.content) for page in bundle)
                running.append((threads.submit(_without_markup, bundle, True), size))
                while (
                    len(running) > 3 * CHILDREN.most
                    or sum(size for _, size in running) > _CHARACTERS_AHEAD
                ):
                    yield running.popleft()[0].result()
            while running:
                yield running.popleft()[0].result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)


def _without_markup(pages: list[_Page], in_child: bool) -> list[_Page]:
    markup = [page.content for page in pages if page.is_html]
    texts = iter(
        CHILDREN.call(texts_of_pages, markup) if in_child and markup else texts_of_pages(markup)
    )
    return [_Page(page.url, next(texts), False) if page.is_html else page for page in pages]


class _Stream(io.RawIOBase):
    """The blocks as a file that remembers how it ended, which fastwarc does not tell."""

    def __init__(self, blocks: Blocks) -> None:
        self._blocks, self._block, self._position = blocks, io.BytesIO(), 0
        self.tail = b""
        self.error: ExplorerError | None = None

    def read(self, size: int | None = -1) -> bytes:
        try:
            while not (data := self._block.read(size)) and size:
                self._block = io.BytesIO(next(self._blocks))
        except StopIteration:
            return b""
        except ExplorerError as error:
            self.error = error
            return b""
        self._position += len(data)
        self.tail = (self.tail + data[-4:])[-4:]
        return data

    def tell(self) -> int:
        return self._position


def _pages(source: Source) -> Iterator[_Page]:
    name, stream = source.member.name, _Stream(source.member.blocks)
    has_bad_bytes = False
    try:
        with as_damage(name):
            file: Any = stream
            for record in ArchiveIterator(file, parse_http=False):
                url = (record.headers.get("WARC-Target-URI") or "").strip("<>")
                try:
                    page = _page_of(record, url, source)
                except _Skipped as skipped:
                    _count(str(skipped), url, source)
                    continue
                if page:
                    has_bad_bytes |= page.has_bad_bytes
                    yield page
    except ExplorerError as error:
        raise stream.error or error from None
    if stream.error or not stream.tail.endswith((b"\r\n\r\n", b"\n\n")):
        raise stream.error or damaged(name)
    if has_bad_bytes:
        source.warn(_BAD_BYTES)


def _count(cause: str, url: str, source: Source) -> None:
    place = f"{source.member.name} {url[:200]}"
    if source.options.strict and cause != _NO_PAGE:
        message = f"Pages such as {place} cannot be used, since {cause}."
        raise ExplorerError(Problem(Kind.BROKEN_RECORDS, message, BE_LENIENT))
    source.report.skip_records(cause, None, Names([place], 1))


def _page_of(record: WarcRecord, url: str, source: Source) -> _Page | None:
    kind, size = record.headers.get("WARC-Type"), record.content_length
    block = record.reader.read(min(size, LARGEST_MARKUP))
    if kind is None or len(block) + record.reader.consume() != size:
        raise damaged(source.member.name)
    if kind in _ABOUT_THE_CRAWL:
        return None
    if kind not in ("response", "resource", "conversion"):
        raise _Skipped(_NO_PAGE)
    content_type = record.headers.get("Content-Type") or ""
    if kind == "response" and block.startswith(b"HTTP/"):
        content_type, block = _http_content(block)
        source.expansion.add(max(0, len(block) - size))
    media, *parameters = content_type.lower().replace(" ", "").split(";")
    is_html = media in _HTML or (not media and bool(_HTML_START.match(block)))
    is_plain = media == "text/plain" and kind != "resource" and not url.endswith("/robots.txt")
    if not (is_html or is_plain):
        raise _Skipped(_NO_PAGE)
    if max(size, len(block)) > LARGEST_MARKUP:
        raise _Skipped(_TOO_LARGE)
    charset = dict(each.partition("=")[::2] for each in parameters).get("charset", "")
    content = decode_page(block, source.options.encoding, charset.strip("\"'"))
    has_bad_bytes = "\ufffd" in content and content.count("\ufffd") > block.count("\ufffd".encode())
    if has_bad_bytes and source.options.strict:
        message = f"{source.member.name} has bad bytes in the page {url[:200]}."
        raise ExplorerError(Problem(Kind.BAD_BYTES, message, BE_LENIENT))
    return _Page(url, content, is_html, has_bad_bytes)


def _http_content(block: bytes) -> tuple[str, bytes]:
    """Returns the type and the body of a response, less its chunks and its compression."""
    with suppress(OSError, ValueError):
        return _parsed(block, "all")
    with suppress(OSError, ValueError):  # some crawlers store it unpacked, under the same headers
        content_type, body = _parsed(block, "none")
        if _HTML_START.match(body):
            return content_type, body
    raise _Skipped(_UNDECODABLE)


def _parsed(block: bytes, decoding: Literal["all", "none"]) -> tuple[str, bytes]:
    response = WarcRecord()
    response.set_bytes_content(block)
    response.is_http = True
    response.parse_http(auto_decode=decoding, max_header_len=1 << 20)
    if response.http_headers.status_code not in (200, 203):
        raise _Skipped(_NO_PAGE)
    content_type = response.http_headers.get("Content-Type") or ""
    return content_type, response.reader.read(LARGEST_MARKUP + 1)
