"""CSV and TSV as spreadsheets save them. The header tells the delimiter, and where rows begin."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.sources import texts
from llmexplorer.core.sources.readers import json_lines
from llmexplorer.core.sources.readers.source import Source
from llmexplorer.core.sources.records.choice import RecordFile
from llmexplorer.core.sources.records.headers import (
    HEADER_ROWS,
    Header,
    has_sentence,
    header_of,
    numbered_columns,
    open_cells,
)
from llmexplorer.core.sources.records.parsed import BROKEN, ParsedRecord, gathered, too_large

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"  # for a single column, whose commas a spreadsheet may leave unquoted
_SEP_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*\s*', re.I)
_HEAD_LINES, _HEAD_CHARACTERS = 1000, 1_000_000


@dataclass(frozen=True)
class _Layout:
    header: Header
    delimiter: str
    is_spaced: bool  # a space follows each delimiter


def read(source: Source) -> RecordFile | None:
    chooser = source.chooser
    if chooser.is_told and not source.options.read_as and json_lines.is_at_start(source):
        return json_lines.read(source)
    is_tsv = source.member.bare_name.endswith(".tsv")
    head, lines, delimiters = _start_of(source, "\t,;|" if is_tsv else _DELIMITERS)
    layouts = [
        _layout(header, each, head)
        for each in delimiters
        if (header := header_of(_first_rows(head, each), chooser))
    ]
    if not layouts:
        return source.records_or_text(RecordFile(iter(()), syntax="CSV"))
    named = [each for each in layouts if each.header.is_named and not each.header.warning]
    if fitting := [each for each in named if each.header.fits(chooser)]:
        layout = min(fitting, key=_rank)
    else:
        layout = max(layouts, key=lambda each: _evenness(_first_rows(head, each.delimiter)))
    if len(layout.header.names) == 1 and len(delimiters) > 1:
        layout = replace(layout, delimiter=_NO_DELIMITER)
    header, body = layout.header, head[layout.header.last_line :]
    if header.fits(chooser):
        if header.warning:
            source.warn(header.warning)
        rows = _rows(body, lines, layout, chooser.name)
        opened = open_cells(rows, [header], chooser)
        return source.records_or_text(replace(opened, delimiter=layout.delimiter))
    opened = _without_text(body, layout, source)
    # What was only found may be part of source code, and is no reason to stop.
    return opened if opened.prose and source.member.is_named else source.records_or_text(opened)


def _without_text(body: list[str], layout: _Layout, source: Source) -> RecordFile:
    """Returns the columns to choose from."""
    sample: list[ParsedRecord] = []
    with suppress(ExplorerError):  # the lines at hand may end inside a cell
        sample.extend(_rows(body, iter(()), layout, source.member.name))
    opened = open_cells(sample, [layout.header], source.chooser)
    names = [*filter(None, layout.header.names)]
    return replace(opened, choice=None, names=names, strings=names)


def _rank(layout: _Layout) -> tuple[bool, int, int]:
    header = layout.header
    return header.width == 1, header.last_line, -len(header.names)


def _evenness(rows: list[tuple[int, list[str]]]) -> float:
    """Returns the share of rows of the commonest width: high for the true delimiter."""
    width, count = Counter(len(cells) for _, cells in rows if cells).most_common(1)[0]
    return count / len(rows) if width > 1 else 0.5


def _layout(header: Header, delimiter: str, head: list[str]) -> _Layout:
    line = head[max(0, header.last_line - 1)]
    is_spaced = f"{delimiter} " in line and (header.is_named or not _has_tight(line, delimiter))
    return _Layout(header, delimiter, is_spaced)


def _has_tight(line: str, delimiter: str) -> bool:
    return line.count(delimiter) > line.count(f"{delimiter} ")


def every_record(source: Source) -> RecordFile:
    """Many test sets have no header: their first row holds a sentence, and stays."""
    rows = _every_row(source)
    first = [
        row for row in islice(rows, 1) if row.value is BROKEN or has_sentence(row.value.values())
    ]
    return RecordFile(gathered(chain(first, rows)), syntax="CSV")


def _every_row(source: Source) -> Iterator[ParsedRecord]:
    is_tsv = source.member.bare_name.endswith(".tsv")
    head, lines, delimiters = _start_of(source, "\t" if is_tsv else _DELIMITERS)
    widths = {
        each: next((len(cells) for _, cells in _first_rows(head, each) if any(cells)), 0)
        for each in delimiters
    }
    delimiter = max(widths, key=widths.__getitem__)
    header = numbered_columns(widths[delimiter])
    if header.names:
        layout = _layout(header, delimiter if header.width > 1 or is_tsv else _NO_DELIMITER, head)
        yield from _rows(head, lines, layout, source.member.name, takes_short_rows=True)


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


def _first_rows(head: list[str], delimiter: str) -> list[tuple[int, list[str]]]:
    """Returns the cells of each, after the number of its last line."""
    has_quoting = delimiter != "\t" or not _has_bare_quotes(head)
    reader = csv.reader(
        head,
        delimiter=delimiter,
        skipinitialspace=delimiter != " ",
        quoting=csv.QUOTE_MINIMAL if has_quoting else csv.QUOTE_NONE,
    )
    rows = []
    with suppress(csv.Error):
        for cells in islice(reader, HEADER_ROWS):
            rows.append((reader.line_num, cells))
    return rows


def _has_bare_quotes(lines: list[str]) -> bool:
    """Tells whether tab-separated lines have quotes that are only text, as programs write them.

    >>> _has_bare_quotes(['1\\t"Hi," she said']), _has_bare_quotes(['1\\t"Hi, and on'])
    (True, False)
    """
    reader, start = csv.reader([*lines, ""], delimiter="\t", strict=True), 0
    try:
        for _ in reader:
            if _are_rows(lines[start : reader.line_num]):
                return True
            start = reader.line_num
    except csv.Error:  # a cell that merely goes on reaches the added line
        return reader.line_num <= len(lines) or _are_rows(lines[start:])
    return False


def _are_rows(lines: list[str]) -> bool:
    """Tells whether lines that quotes would join are each a tab-separated row, and all alike."""
    if len(lines) < 2:
        return False
    rows = [line.split("\t") for line in lines if line.strip("\r\n")]
    shapes = {(len(cells), cells[0].isdigit()) for cells in rows}
    is_indented = any(not cells[0].strip(' "') for cells in rows)
    return len(rows) > 1 and len(shapes) == 1 and len(rows[0]) > 1 and not is_indented


def _rows(
    head: list[str], rest: Iterator[str], layout: _Layout, name: str, takes_short_rows: bool = False
) -> Iterator[ParsedRecord]:
    header, keys = layout.header, layout.header.keys()
    fewest = 0 if takes_short_rows else max(at for at, key in enumerate(keys, 1) if key)
    has_quoting = layout.delimiter != "\t" or not _has_bare_quotes(head)
    for line, cells in _cells(chain(head, rest), layout, has_quoting, header.last_line, name):
        if cells is None:
            yield ParsedRecord(BROKEN, line, 0)
        elif not any(map(str.strip, cells)) or header.is_repeated_in(cells):
            continue
        elif len(cells) < fewest or (
            len(cells) > len(keys) and "".join(cells[len(keys) :]).strip()
        ):
            yield ParsedRecord(BROKEN, line, 0)  # an unquoted line end or delimiter has cut a cell
        else:
            record = {key: cell or None for key, cell in zip(keys, cells, strict=False) if key}
            yield ParsedRecord(record, line, sum(map(len, cells)) + len(cells))


def _cells(
    lines: Iterator[str], layout: _Layout, has_quoting: bool, lines_before: int, name: str
) -> Iterator[tuple[int, list[str] | None]]:
    """Yields each row's first line and its cells: None where its quotes are stray."""
    taken: list[str] = []  # the lines of the row that is being parsed

    def remembered() -> Iterator[str]:
        for text in lines:
            taken.append(text)
            yield text
        yield ""  # so that a cell that is open at the end runs on past its line

    reader = csv.reader(
        remembered(),
        delimiter=layout.delimiter,
        quoting=csv.QUOTE_MINIMAL if has_quoting else csv.QUOTE_NONE,
        skipinitialspace=layout.is_spaced,
        strict=True,
    )
    may_be_bare, has_quoted_cell = has_quoting and layout.delimiter == "\t", False
    while True:
        line = lines_before + reader.line_num + 1
        taken.clear()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells = None
        if may_be_bare and (cells is None or _are_rows(taken)):
            is_whole = all(text.count("\t") == len(layout.header.names) - 1 for text in taken)
            if is_whole and not has_quoted_cell:  # so the rows so far read the same either way
                yield from _cells(chain(taken, lines), layout, False, line - 1, name)
                return
            if cells is not None:
                raise ExplorerError(
                    f"{name}, line {line}: a quote opens a cell that takes in what look like "
                    f"further rows. Put that cell in quotes, and double the quotes inside it."
                )
        if cells is None and sum(map(len, taken)) > texts.LARGEST_RECORD:
            raise too_large(name, f"line {line}")
        if cells is None and lines_before + reader.line_num > line:
            raise ExplorerError(
                f"{name}, line {line}: a quote opens a cell and is not closed at its end. "
                f"The file is cut off, or a quote inside a cell is not doubled."
            )
        if may_be_bare and taken and not has_quoted_cell:
            has_quoted_cell = taken[0].startswith('"') or '\t"' in taken[0]
        yield line, cells
