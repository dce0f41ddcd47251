"""From a stream of bytes to the text that Python's text mode would read, less a byte-order mark."""

import codecs
import io
import re
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.base.units import counted
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.report import FILES, NAME_THE_ENCODING, Report
from llmexplorer.core.sources.unpacking.blocks import Blocks
from llmexplorer.core.sources.unpacking.containers import Member

_JAPANESE = re.compile(rb"\x1b\$[@B][!-~]{2}")  # as ISO-2022-JP starts it
_EDGE_BYTES = 4096
_CONTINUATIONS = bytes(range(0x80, 0xC0))  # of a UTF-8 character

# Error handlers are registered by name, for the whole process; each thread has its own list.
_seen = threading.local()


def _replace_and_note(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    _seen.errors.append((len(error.object) - error.start, error.end - error.start))
    return "\ufffd", error.end


codecs.register_error("llmexplorer", _replace_and_note)


def decode(member: Member, options: ReadingOptions, report: Report) -> Iterator[str]:
    """Yields a file's text in blocks, and tells `report` of a guess, of bad bytes and of NULs."""
    newlines = io.IncrementalNewlineDecoder(None, translate=not options.keep_newlines)
    is_first, nuls = True, 0
    for text in _characters(member, options, report):
        if text and is_first:
            text, is_first = text.lstrip("\ufeff"), False
        if "\0" in text:
            nuls += text.count("\0")
        # The decoder is slow, and needed only where there is a CR or one is waiting.
        yield newlines.decode(text) if "\r" in text or newlines.getstate()[1] & 1 else text
    yield newlines.decode("", final=True)
    if nuls:
        message = (
            f"{member.name} has {counted(nuls, 'NUL byte')}, kept in the text. An unfinished "
            f"download or a crash can leave them."
        )
        report.note(Problem(Kind.NUL_BYTES, message, facts={"count": nuls}))


def _characters(member: Member, options: ReadingOptions, report: Report) -> Iterator[str]:
    blocks, position = member.blocks, 0
    known = encoding_by_head(member.head)
    if options.encoding in ("utf-16", "utf-32") and not (known and known[0] == options.encoding):
        known = f"{options.encoding}-{'be' if known and known[0].endswith('be') else 'le'}", False
    elif options.encoding:
        known = options.encoding, False
    if known is None:  # every candidate reads ASCII alike, so the choice can wait
        known, tail = ("utf-8", False), b""
        for block in blocks:
            if not block.isascii():
                if block[:-_EDGE_BYTES].isascii():  # the edge may cut its only words in two
                    block += next(blocks, b"")
                encoding, blocks = encoding_of_block(block), chain([block], blocks)
                known = encoding, encoding != "utf-8"
                break
            if (b"\x1b" in block or b"\x1b" in tail) and _JAPANESE.search(tail + block):
                raise _unclear(member.name, "starts as ASCII, but later looks like iso2022_jp")
            position, tail = position + len(block), block[-4:]
            yield block.decode("ascii")
    encoding, is_guess = known
    report.read_in(encoding)
    if is_guess:
        message = f"Guessed the encoding {encoding} for {FILES}. The text may look wrong."
        guess = Problem(Kind.GUESSED_ENCODING, message, NAME_THE_ENCODING, {"encoding": encoding})
        report.remark(guess, member.name)
        if not encoding.startswith("utf"):
            blocks = _refusing_utf8(blocks, member.name, encoding)
    yield from _decode_rest(blocks, position, encoding, member.name, options, report)


def _unclear(name: str, cause: str) -> ExplorerError:
    message = f"The encoding of {name} is unclear: it {cause}."
    return ExplorerError(Problem(Kind.BAD_BYTES, message, NAME_THE_ENCODING))


def _refusing_utf8(blocks: Blocks, name: str, guess: str) -> Blocks:
    """Yields the blocks, and raises at one that shows the guess to be wrong."""
    for block in blocks:
        with suppress(UnicodeDecodeError):
            text, size = codecs.utf_8_decode(block.lstrip(_CONTINUATIONS))
            if size - len(text) > 3:  # more long characters than chance gives
                raise _unclear(name, f"starts like {guess}, but later looks like utf-8")
        yield block


def _decode_rest(
    blocks: Blocks, position: int, encoding: str, name: str, options: ReadingOptions, report: Report
) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder(encoding)("llmexplorer")
    bad_bytes, first_bad = 0, 0
    for block in chain(filter(None, blocks), [b""]):
        errors = _seen.errors = list[tuple[int, int]]()
        text = decoder.decode(block, final=not block)
        position += len(block)
        if errors and not bad_bytes:
            first_bad = position - errors[0][0]
            if options.strict:
                message = f"{name} is not valid {encoding}: a bad byte at offset {first_bad}."
                raise ExplorerError(Problem(Kind.BAD_BYTES, message, NAME_THE_ENCODING))
        bad_bytes += sum(length for _, length in errors)
        yield text
    if bad_bytes:
        message = (
            f"{name} has {counted(bad_bytes, 'bad byte')} for {encoding}, replaced with U+FFFD; "
            f"the first is at byte offset {first_bad}."
        )
        facts = {"count": bad_bytes, "offset": first_bad}
        report.note(Problem(Kind.BAD_BYTES, message, NAME_THE_ENCODING, facts))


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
