"""From a stream of bytes to the text that Python's text mode would read, less a byte-order mark."""

import codecs
import io
import re
import threading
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
from llmexplorer.core.sources.unpacking.detection import encoding_by_head, encoding_of_block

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
