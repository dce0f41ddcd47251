"""Tell text from binary, and find its encoding: by a mark, else as UTF-8, else by chardet."""

import codecs
import re
import unicodedata

_ISO_2022_SHIFT = b"\x1b$"  # ISO-2022-JP is all ASCII bytes: this starts its Japanese
_CONTROLS = bytes(set(range(32)) - set(b"\a\b\t\n\v\f\r\x1a\x1b"))
_MOST_CONTROLS = 0.02  # the share that text can have

_MARKS = [
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32"),  # it starts with the mark of UTF-16
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
_WIDE = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
# By chardet's names. Left to choose among all that it knows, it takes some ASCII for UTF-7.
_CANDIDATES = (
    *("utf-8", *_WIDE, "cp874", *(f"cp{page}" for page in range(1250, 1259))),
    *(f"iso8859-{part}" for part in (1, 2, 5, 6, 7, 8, 9, 13)),
    *("koi8-r", "koi8-u", "cp866", "cp932", "euc_jis_2004", "iso2022_jp_2"),
    *("gb18030", "big5hkscs", "cp949"),
)
# chardet names a rare extension for each of these families; files are saved in the usual one.
_USUAL = {"euc_jis_2004": "euc_jp", "iso2022_jp_2": "iso2022_jp", "big5hkscs": "big5"}
_ASCII = bytes(range(128))
_LONG_ASCII = re.compile(rb"([\0-\x7f]{20})[\0-\x7f]+([\0-\x7f]{20})")  # its middle tells nothing
_HARDLY_LETTERS = b"\x81\x8d\x8f\x90\x9d\xfe\xff"  # in Windows-1252
_NUL_RUN = re.compile(rb"\0{8,}")
_START_BYTES, _SAMPLE_BYTES = 4096, 20_000


def _guess(sample: bytes) -> str | None:
    import chardet  # it takes 0.1 s, and UTF-8 does without

    name = chardet.detect(
        sample, prefer_superset=True, compat_names=False, include_encodings=_CANDIDATES
    )["encoding"]
    return name and _USUAL.get(name, name)


def encoding_by_head(head: bytes) -> tuple[str, bool] | None:
    """Returns the encoding and whether it is a guess, where a mark, NUL or ESC bytes tell it."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding, False
    start = head[:_START_BYTES]
    if b"\0" in start and (guess := _guess(start)) and guess in _WIDE:
        return (guess, True) if _is_text_in(guess, start) else None
    if b"\x1b" in head and (at := head.find(_ISO_2022_SHIFT)) >= 0 and head.isascii():
        return ("iso2022_jp", True) if _guess(head[at:]) == "iso2022_jp" else None
    return None


def encoding_of_block(block: bytes) -> str:
    """Returns the encoding of the first block that is not ASCII. A few bad bytes leave it UTF-8.

    >>> [encoding_of_block(each) for each in (b"caf\\xc3\\xa9 \\x80", b"the caf\\xe9")]
    ['utf-8', 'cp1252']
    """
    sound, errors = utf8_errors(block + b"\n" if block[-1] >= 0xC0 else block)
    if sound >= (errors if errors <= 3 else 2 * errors):
        return "utf-8"
    if errors <= 16 and not block.translate(None, _ASCII + _HARDLY_LETTERS):
        return "utf-8"
    sample = _LONG_ASCII.sub(rb"\1\n\2", block)[:_SAMPLE_BYTES]
    # With control bytes, or with a start like some format's, chardet would call it binary.
    return _guess(b"\n" + sample.translate(None, _CONTROLS)) or "utf-8"


def utf8_errors(data: bytes) -> tuple[int, int]:
    """Counts the sound non-ASCII characters and the errors. An unfinished last one is neither."""
    if data.isascii():
        return 0, 0
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(data)
    errors = text.count("\ufffd") - data.count("\ufffd".encode())
    return len(text) - len(text.encode("ascii", "ignore")) - errors, errors


def _is_text_in(encoding: str, sample: bytes) -> bool:
    """Tells text from an array of 16-bit or 32-bit numbers, such as token IDs or sound."""
    text = codecs.getincrementaldecoder(encoding)("replace").decode(sample)
    odd = sum(
        character == "\ufffd" or unicodedata.category(character).startswith("C")
        for character in text
        if character not in "\t\n\r\f\u200c\u200d"
    )
    has_words = len(text) < 200 or " " in text or "\n" in text
    return has_words and odd <= len(text) * _MOST_CONTROLS


def is_binary(head: bytes) -> bool:
    controls = _control_count(head)
    if controls <= len(head) * _MOST_CONTROLS or encoding_by_head(head):
        return False
    if b"\0" in head:
        return not _is_text_with_holes(head)
    return controls > len(head) * 0.3 or utf8_errors(head)[1] > 0


def _is_text_with_holes(head: bytes) -> bool:
    """Tells whether it is words apart from runs of NUL, such as a crash leaves in a file."""
    rest, holes = _NUL_RUN.subn(b"", head)
    has_words = len(rest.split(maxsplit=3)) > 3
    return has_words and _control_count(rest) + holes <= len(rest) * _MOST_CONTROLS


def _control_count(data: bytes) -> int:
    return len(data) - len(data.translate(None, _CONTROLS))
