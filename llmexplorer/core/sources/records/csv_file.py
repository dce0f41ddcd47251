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
from llmexplorer.core.sources.records.choice import Chooser, Dataset
from llmexplorer.core.sources.records.rows import BROKEN, Row, folded, gathered, too_large

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"  # for a single column, whose commas a spreadsheet may leave unquoted
_SEP_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*\s*', re.I)
_HEADER_ROWS = 30  # the header is sought among these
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


def open_csv(blocks: Iterator[str], chooser: Chooser, is_tsv: bool) -> Dataset:
    # The limit is the process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), texts.LARGEST_RECORD))
    lines = _lines(blocks, chooser.name)
    head = _head_of(lines)
    delimiters = "\t,;|" if is_tsv else _DELIMITERS
    if head and (match := _SEP_LINE.fullmatch(head[0])):
        delimiters, head[0] = match[1], "\n"
    headers = [header for each in delimiters for header in _possible_headers(head, each)]
    fitting = [header for header in headers if chooser.fits_columns([*filter(None, header.names)])]
    if not fitting:
        widest = max(headers, key=lambda header: header.width, default=_Header([], ",", 0))
        names = list(filter(None, widest.names))
        return Dataset(iter(()), None, names, names, syntax="CSV")
    header = min(fitting, key=lambda each: (each.width == 1, each.last_line, -len(each.names)))
    if len(header.names) == 1 and len(delimiters) > 1:
        header = replace(header, delimiter=_NO_DELIMITER)
    body = head[header.last_line :]
    has_quoting = header.delimiter != "\t" or not _has_bare_quotes(body)
    rows = _rows(chain(body, lines), header, has_quoting, chooser.name)
    dataset = chooser.dataset(gathered(rows), takes_only_string=False)
    for name in dataset.choice.used_fields if dataset.choice else ():
        if header.names.count(name) > 1:
            raise ExplorerError(f"{chooser.name} has several columns {name!r}. Rename all but one.")
    return replace(dataset, syntax="CSV")


def every_row(blocks: Iterator[str], name: str, is_tsv: bool) -> Iterator[Row]:
    """Yields the cells of each row that is not blank, the first too: it may be no header."""
    csv.field_size_limit(max(csv.field_size_limit(), texts.LARGEST_RECORD))
    lines = _lines(blocks, name)
    head = _head_of(lines)
    delimiters = "\t" if is_tsv else _DELIMITERS
    if head and (match := _SEP_LINE.fullmatch(head[0])):
        delimiters, head[0] = match[1], "\n"
    firsts = [header for each in delimiters for header in islice(_possible_headers(head, each), 1)]
    if not firsts:
        return
    first = max(firsts, key=lambda header: len(header.names))
    delimiter = first.delimiter if len(first.names) > 1 or is_tsv else _NO_DELIMITER
    has_quoting = delimiter != "\t" or not _has_bare_quotes(head)
    names = [f"column {number}" for number in range(len(first.names))]
    header = _Header(names, delimiter, 0, first.is_spaced)
    yield from _rows(chain(head, lines), header, has_quoting, name)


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


def _head_of(lines: Iterator[str]) -> list[str]:
    head, size = [], 0
    for line in islice(lines, _HEAD_LINES):
        head.append(line)
        size += len(line)
        if size > _HEAD_CHARACTERS:
            break
    return head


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
    """Tells whether tab-separated lines have quotes that are only text, as programs write them."""
    try:
        deque(csv.reader(lines, delimiter="\t", strict=True), maxlen=0)
    except csv.Error as error:
        return "expected after" in str(error)
    return False


def _rows(lines: Iterator[str], header: _Header, has_quoting: bool, name: str) -> Iterator[Row]:
    reader = csv.reader(
        lines,
        delimiter=header.delimiter,
        quoting=csv.QUOTE_MINIMAL if has_quoting else csv.QUOTE_NONE,
        skipinitialspace=header.is_spaced,
        strict=True,
    )
    names = _distinct(header.names)
    while True:
        line = header.last_line + reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "field limit" in str(error):
                raise too_large(name, f"line {line}") from None
            if "end of data" in str(error) or header.last_line + reader.line_num > line:
                raise ExplorerError(
                    f"{name}, line {line}: a quote opens a cell and is not closed at its end. "
                    f"The file is cut off, or a quote inside a cell is not doubled."
                ) from None
            yield Row(BROKEN, line, 0)
            continue
        if not any(map(str.strip, cells)) or _repeats(header, cells):
            continue
        if any(map(str.strip, cells[len(names) :])):  # an unquoted delimiter has cut some cell
            yield Row(BROKEN, line, 0)
        else:
            record = {key: cell or None for key, cell in zip(names, cells, strict=False) if key}
            yield Row(record, line, sum(map(len, cells)) + len(cells))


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
