"""From a stream of bytes to the text that Python's text mode would read, less a byte-order mark."""

import codecs
import io
import re
import threading
from collections.abc import Iterator
from itertools import chain

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.base.units import counted
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.report import FILES, NAME_THE_ENCODING, Report
from llmexplorer.core.sources.unpacking.blocks import Blocks
from llmexplorer.core.sources.unpacking.containers import Member
from llmexplorer.core.sources.unpacking.detection import (
    ENOUGH_EVIDENCE,
    ISO_2022_SHIFT,
    encoding_by_evidence,
    encoding_by_head,
    utf8_errors,
)

MOST_LOOK_AHEAD = 64_000_000  # bytes after the first non-ASCII one that can sway the guess
_NON_ASCII_STRETCH = re.compile(
    rb"[\x80-\xff](?:[\0-\x7f]{0,40}[\x80-\xff]){0,20000}[\0-\x7f]{0,20}"
)

# Error handlers are registered by name, for the whole process; each thread has its own list.
_seen = threading.local()


def _replace_and_note(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    _seen.errors.append((len(error.object) - error.start, error.end - error.start))
    return "\ufffd", error.end


codecs.register_error("llmexplorer", _replace_and_note)


def decode(
    member: Member, options: ReadingOptions, report: Report, keep_newlines: bool
) -> Iterator[str]:
    newlines = io.IncrementalNewlineDecoder(None, translate=not keep_newlines)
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
        known = "utf-8", False
        blocks = _keeping_shifts_whole(blocks)
        for block in blocks:
            if not block.isascii() or _has_shift(block):
                encoding, blocks = _decide(block, blocks)
                known = encoding, encoding != "utf-8"
                break
            position += len(block)
            yield block.decode("ascii")
    encoding, is_guess = known
    report.read_in(encoding)
    if is_guess:
        message = f"Guessed the encoding {encoding} for {FILES}. The text may look wrong."
        guess = Problem(Kind.GUESSED_ENCODING, message, NAME_THE_ENCODING, {"encoding": encoding})
        report.remark(guess, member.name)
    yield from _decode_rest(blocks, position, encoding, member.name, options, report)


def _has_shift(block: bytes) -> bool:
    return b"\x1b" in block and ISO_2022_SHIFT in block  # one byte is found much faster than two


def _keeping_shifts_whole(blocks: Blocks) -> Blocks:
    for block in blocks:
        yield block + next(blocks, b"") if block.endswith(b"\x1b") else block


def _decide(first: bytes, rest: Blocks) -> tuple[str, Blocks]:
    """Returns the encoding, by the text around the next non-ASCII bytes, and all the blocks."""
    if first.isascii():
        first += next(rest, b"")  # the shift may be at its very end
    if first.isascii():
        shifted = first[first.index(ISO_2022_SHIFT) :]
        return encoding_by_evidence(shifted + b"\n"), chain([first], rest)
    sound, errors = utf8_errors(first)
    if sound > 3 and not errors:
        return "utf-8", chain([first], rest)
    held: list[bytes] = []
    evidence, size, unfinished = b"", 0, b""
    for block in chain([first], rest):
        held.append(block)
        size += len(block)
        data = unfinished + block
        # Line ends and spaces are no part of a longer character in any candidate.
        cut = max(data.rfind(b"\n"), data.rfind(b" ")) + 1
        if len(data) - cut > ENOUGH_EVIDENCE:
            cut = len(data)
        evidence, unfinished = evidence + _around_non_ascii(data[:cut]), data[cut:]
        if len(evidence) >= ENOUGH_EVIDENCE or size > MOST_LOOK_AHEAD:
            break
    evidence += _around_non_ascii(unfinished)
    return encoding_by_evidence(evidence), chain(held, rest)


def _around_non_ascii(data: bytes) -> bytes:
    excerpts, size, end = [], 0, 0
    for match in () if data.isascii() else _NON_ASCII_STRETCH.finditer(data):
        excerpts.append(data[max(end, match.start() - 20) : match.end()] + b"\n")
        size, end = size + len(excerpts[-1]), match.end()
        if size >= ENOUGH_EVIDENCE:
            break
    return b"".join(excerpts)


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
