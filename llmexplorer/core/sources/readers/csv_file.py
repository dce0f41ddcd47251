"""CSV and TSV as spreadsheets save them. The header tells the delimiter, and where rows begin."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.sources import texts
from llmexplorer.core.sources.readers import json_lines
from llmexplorer.core.sources.readers.source import Source
from llmexplorer.core.sources.records.choice import RecordFile
from llmexplorer.core.sources.records.parsed import (
    BROKEN,
    ParsedRecord,
    folded,
    gathered,
    too_large,
)

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"  # for a single column, whose commas a spreadsheet may leave unquoted
_SEP_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*\s*', re.I)
_HEADER_ROWS = 30  # the header is sought among these
_SHORTEST_SENTENCE = 8  # words
_WORD = re.compile(r"[A-Za-z0-9]+|[^\x00-\x7f]")  # it errs towards more words
_HEAD_LINES, _HEAD_CHARACTERS = 1000, 1_000_000


@dataclass(frozen=True)
class _Header:
    names: list[str]
    delimiter: str
    last_line: int
    is_spaced: bool = False  # a space follows each delimiter

    @property
    def width(self) -> int:
        return sum(map(bool, self.names))


def read(source: Source) -> RecordFile | None:
    if source.chooser.is_told and not source.options.read_as and json_lines.is_at_start(source):
        return json_lines.read(source)
    return source.records_or_text(_open(source))


def _open(source: Source) -> RecordFile:
    chooser, is_tsv = source.chooser, source.member.bare_name.endswith(".tsv")
    head, lines, delimiters = _start_of(source, "\t,;|" if is_tsv else _DELIMITERS)
    headers = [header for each in delimiters for header in _possible_headers(head, each)]
    fitting = [header for header in headers if chooser.fits_columns([*filter(None, header.names)])]
    if not fitting:
        widest = max(headers, key=lambda header: header.width, default=_Header([], ",", 0))
        names = list(filter(None, widest.names))
        return RecordFile(iter(()), None, names, names, syntax="CSV")
    header = min(fitting, key=lambda each: (each.width == 1, each.last_line, -len(each.names)))
    if len(header.names) == 1 and len(delimiters) > 1:
        header = replace(header, delimiter=_NO_DELIMITER)
    body = head[header.last_line :]
    has_quoting = header.delimiter != "\t" or not _has_bare_quotes(body)
    rows = _rows(chain(body, lines), header, has_quoting, chooser.name)
    opened = chooser.open(gathered(rows), takes_only_string=False)
    for name in opened.choice.used_fields if opened.choice else ():
        if header.names.count(name) > 1:
            raise ExplorerError(f"{chooser.name} has several columns {name!r}. Rename all but one.")
    return replace(opened, syntax="CSV")


def every_record(source: Source) -> RecordFile:
    """Many test sets have no header: their first row holds a sentence, and stays."""
    rows = _every_row(source)
    first = [row for row in islice(rows, 1) if row.value is BROKEN or _has_sentence(row.value)]
    return RecordFile(gathered(chain(first, rows)), syntax="CSV")


def _has_sentence(cells: dict[str, str | None]) -> bool:
    return any(len(_WORD.findall(cell or "")) >= _SHORTEST_SENTENCE for cell in cells.values())


def _every_row(source: Source) -> Iterator[ParsedRecord]:
    is_tsv = source.member.bare_name.endswith(".tsv")
    head, lines, delimiters = _start_of(source, "\t" if is_tsv else _DELIMITERS)
    firsts = [header for each in delimiters for header in islice(_possible_headers(head, each), 1)]
    if not firsts:
        return
    first = max(firsts, key=lambda header: len(header.names))
    delimiter = first.delimiter if len(first.names) > 1 or is_tsv else _NO_DELIMITER
    has_quoting = delimiter != "\t" or not _has_bare_quotes(head)
    names = [f"column {number}" for number in range(len(first.names))]
    header = _Header(names, delimiter, 0, first.is_spaced)
    yield from _rows(chain(head, lines), header, has_quoting, source.member.name)


def _lines(blocks: Iterator[str], name: str) -> Iterator[str]:
    """Yields the lines with their ends."""
    unfinished: list[str] = []
    size, count = 0, 0
    for block in blocks:
        unfinished.append(block)
        size += len(block)
        if "\n" in block or "\r" in block:
            *lines, rest = io.StringIO("".join(unfinished), newline="")
            yield from lines
            unfinished, size, count = [rest], len(rest), count + len(lines)
        if size > texts.LARGEST_RECORD:
            raise too_large(name, f"line {count + 1}")
    yield from io.StringIO("".join(unfinished), newline="")


def _start_of(source: Source, delimiters: str) -> tuple[list[str], Iterator[str], str]:
    """Returns the first lines, the others, and the delimiters to try: Excel's "sep=" names one."""
    # The limit is the process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), texts.LARGEST_RECORD))
    lines = _lines(source.text(), source.member.name)
    head, size = [], 0
    for line in islice(lines, _HEAD_LINES):
        head.append(line)
        size += len(line)
        if size > _HEAD_CHARACTERS:
            break
    if head and (match := _SEP_LINE.fullmatch(head[0])):
        delimiters, head[0] = match[1], "\n"
    return head, lines, delimiters


def _possible_headers(head: list[str], delimiter: str) -> Iterator[_Header]:
    """Yields the first row, and each that could follow a title: a wider one, or one after a gap."""
    reader = csv.reader(head, delimiter=delimiter, skipinitialspace=delimiter != " ")
    widest, follows_gap = 0, False
    with suppress(csv.Error):
        for cells in islice(reader, _HEADER_ROWS):
            is_spaced = f"{delimiter} " in head[reader.line_num - 1]
            header = _Header(
                [cell.strip() for cell in cells], delimiter, reader.line_num, is_spaced
            )
            if header.width > widest or (header.width and follows_gap):
                yield header
            widest, follows_gap = max(widest, header.width), not header.width


def _has_bare_quotes(lines: list[str]) -> bool:
    """Tells whether tab-separated lines have quotes that are only text, as programs write them.

    >>> _has_bare_quotes(['1\\t"Hi," she said']), _has_bare_quotes(['1\\t"Hi, and on'])
    (True, False)
    """
    reader = csv.reader([*lines, ""], delimiter="\t", strict=True)
    try:
        deque(reader, maxlen=0)
    except csv.Error:
        return reader.line_num <= len(lines)  # a cell that merely goes on reaches the added line
    return False


def _rows(
    lines: Iterator[str], header: _Header, has_quoting: bool, name: str
) -> Iterator[ParsedRecord]:
    size = 0  # of the row that is being parsed

    def measured() -> Iterator[str]:
        nonlocal size
        for text in lines:
            size += len(text)
            yield text
        yield ""  # so that a cell that is open at the end runs on past its line

    reader = csv.reader(
        measured(),
        delimiter=header.delimiter,
        quoting=csv.QUOTE_MINIMAL if has_quoting else csv.QUOTE_NONE,
        skipinitialspace=header.is_spaced,
        strict=True,
    )
    names = _distinct(header.names)
    while True:
        line, size = header.last_line + reader.line_num + 1, 0
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            if size > texts.LARGEST_RECORD:
                raise too_large(name, f"line {line}") from None
            if header.last_line + reader.line_num > line:
                raise ExplorerError(
                    f"{name}, line {line}: a quote opens a cell and is not closed at its end. "
                    f"The file is cut off, or a quote inside a cell is not doubled."
                ) from None
            yield ParsedRecord(BROKEN, line, 0)
            continue
        if not any(map(str.strip, cells)) or _repeats(header, cells):
            continue
        if len(cells) > len(names) and any(map(str.strip, cells[len(names) :])):
            yield ParsedRecord(BROKEN, line, 0)  # an unquoted delimiter has cut some cell
        else:
            record = {key: cell or None for key, cell in zip(names, cells, strict=False) if key}
            yield ParsedRecord(record, line, sum(map(len, cells)) + len(cells))


def _repeats(header: _Header, cells: list[str]) -> bool:
    """Tells whether a row is the header again, as where files were joined."""
    if header.width < 2 or cells[1:] != header.names[1:]:
        return False
    return folded(cells[0].strip('\ufeff"')) == folded(header.names[0])


def _distinct(names: list[str]) -> list[str]:
    """Returns the names, with a repeated one numbered by its column."""
    seen: set[str] = set()
    distinct = []
    for column, name in enumerate(names, 1):
        distinct.append(f"{name}_{column}" if name and name in seen else name)
        seen.add(name)
    return distinct
