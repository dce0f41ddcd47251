"""Cut a plain text into documents, at line ends or at blank lines."""

import re
from collections.abc import Iterable, Iterator

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.sources.texts import BATCH_CHARACTERS, LARGEST_RECORD, Records

_FIRST_BATCH_CHARACTERS = 16_000  # the first screen waits for no more than this
_LINE_END = re.compile(r"\r\n?|\n")


def documents_of(blocks: Iterable[str], source: str, per: str) -> Iterator[Records]:
    """Yields each line or paragraph, less its last line end. Blank lines are left out.

    >>> [each.texts for each in documents_of(["a\\nb\\n\\nc\\n"], "x", "paragraph")]
    [['a\\nb'], ['c']]
    """
    paragraph = _Paragraph(source)
    number = 1
    for lines, line_ends in _whole_lines(blocks, source):
        texts, starts = [], []
        for index, line in enumerate(lines):
            is_blank = not line or line.isspace()
            if per == "line" and not is_blank:
                texts.append(line)
                starts.append(number + index)
            elif not is_blank:
                paragraph.add(line, line_ends[index], number + index)
            elif paragraph.pieces:
                starts.append(paragraph.first_line)
                texts.append(paragraph.take())
        number += len(lines)
        if texts:
            yield Records(source, texts, [0] * len(texts), starts)
    if paragraph.pieces:
        yield Records(source, [paragraph.take()], [0], [paragraph.first_line])


class _Paragraph:
    """The lines since the last blank one."""

    def __init__(self, source: str) -> None:
        self._source, self._size = source, 0
        self.pieces: list[str] = []  # lines and their line ends, in turn
        self.first_line = 0

    def add(self, line: str, line_end: str, number: int) -> None:
        if not self.pieces:
            self.first_line = number
        if self._size + len(line) > LARGEST_RECORD:
            raise _too_long(self._source, "the paragraph at line", self.first_line)
        self.pieces += line, line_end
        self._size += len(line) + len(line_end)

    def take(self) -> str:
        text = "".join(self.pieces[:-1])
        self.pieces, self._size = [], 0
        return text


def _whole_lines(blocks: Iterable[str], source: str) -> Iterator[tuple[list[str], list[str]]]:
    """Yields some lines at a time, and the line end of each."""
    unfinished: list[str] = []
    unfinished_size, number = 0, 1
    for piece in _pieces(blocks):
        if "\r" in piece:
            lines, line_ends = _LINE_END.split(piece), _LINE_END.findall(piece)
        else:
            lines = piece.split("\n")
            line_ends = ["\n"] * (len(lines) - 1)
        unfinished.append(lines[0])
        unfinished_size += len(lines[0])
        if unfinished_size > LARGEST_RECORD:
            raise _too_long(source, "line", number)
        if line_ends:
            lines[0] = "".join(unfinished)
            unfinished = [lines.pop()]
            unfinished_size, number = len(unfinished[0]), number + len(lines)
            yield lines, line_ends
    yield ["".join(unfinished)], [""]


def _pieces(blocks: Iterable[str]) -> Iterator[str]:
    """Yields the text in pieces that grow to the size of a batch, and never part a CRLF."""
    size, held = _FIRST_BATCH_CHARACTERS, ""
    for block in blocks:
        start = 0
        while start < len(block):
            piece = held + block[start : start + size]
            start, size = start + size, min(4 * size, BATCH_CHARACTERS)
            held = "\r" if piece.endswith("\r") else ""
            yield piece.removesuffix("\r")
    yield held


def _too_long(source: str, what: str, line: int) -> ExplorerError:
    return ExplorerError(
        f"In {source}, {what} {line:,} has over {LARGEST_RECORD:,} characters, which is the limit "
        f"for cutting a text into documents. Read the file whole, or cut it another way."
    )
