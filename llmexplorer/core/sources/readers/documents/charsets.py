"""Which encoding a page declares, and whether to believe it."""

import codecs
import re

from llmexplorer.core.sources.unpacking.blocks import BLOCK_BYTES, HEAD_BYTES
from llmexplorer.core.sources.unpacking.decoding import (
    encoding_by_head,
    encoding_of_block,
    utf8_errors,
)

_DECLARATION = re.compile(
    rb"""(?is)<!--.*?(?:-->|\Z)"""
    rb"""|<(?:meta\s[^<>]{0,300}?charset|\?xml\s[^<>]{0,300}?encoding)\s*=\s*["']?\s*([\w:.-]+)"""
)
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]")
# Labels of the web that Python does not know.
_ALIASES = {
    "windows-874": "cp874",
    "windows-31j": "cp932",
    "x-sjis": "cp932",
    "x-gbk": "gbk",
    "x-euc-jp": "euc_jp",
    "iso-8859-8-i": "iso8859-8",
}
# Browsers read each of these as its larger kin, and pages rely on that.
_AS_BROWSERS_DO = {
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "iso8859-11": "cp874",
    "tis-620": "cp874",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
_OF_THE_WEB = ("cp", "iso8859", "iso2022_jp", "koi8", "gb", "big5", "euc_jp", "mac")


def declared_encoding(page: bytes, by_server: str | None = None) -> str | None:
    """Returns the legacy encoding that a page names, unless its bytes show it to be Unicode.

    >>> [declared_encoding(b"<meta charset=latin1>" + each) for each in (b"\\xe9 ", b"\\xc3\\xa9")]
    ['cp1252', None]
    """
    sound, errors = utf8_errors(page)
    if sound > 2 * errors or page.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return None
    if page.isascii() and b"\x1b" not in page:
        return None
    in_page = next(filter(None, _DECLARATION.findall(page[:HEAD_BYTES])), b"").decode()
    return _codec_of(by_server or "") or _codec_of(in_page)


def decode_page(page: bytes, encoding: str | None, by_server: str | None = None) -> str:
    """Returns the characters of one page of many. Bad bytes become U+FFFD."""
    encoding = encoding or declared_encoding(page, by_server) or _likely_encoding(page)
    return page.decode(encoding, "replace").lstrip("\ufeff")


def _likely_encoding(page: bytes) -> str:
    if known := encoding_by_head(page[:HEAD_BYTES]):
        return known[0]
    if page.isascii() or not (first := _BEYOND_ASCII.search(page)):
        return "utf-8"
    start = max(0, first.start() - 100)
    return encoding_of_block(page[start : start + BLOCK_BYTES])


def _codec_of(label: str) -> str | None:
    try:
        name = codecs.lookup(_ALIASES.get(label.lower(), label)).name
    except (LookupError, ValueError):
        return None
    name = _AS_BROWSERS_DO.get(name, name)
    return name if name.startswith(_OF_THE_WEB) else None
