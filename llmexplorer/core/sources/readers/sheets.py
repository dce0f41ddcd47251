"""Workbooks of Excel and OpenDocument: the rows of their sheets, read as if saved as CSV."""

import datetime
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from posixpath import basename

from python_calamine import (
    CalamineSheet,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
    load_workbook,
)

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.sources.readers import csv_file
from llmexplorer.core.sources.readers.source import Source
from llmexplorer.core.sources.records.choice import MOST_CHOICES, Choice, RecordFile, listed
from llmexplorer.core.sources.records.headers import (
    HEADER_ROWS,
    Header,
    has_sentence,
    header_of,
    numbered_columns,
    open_cells,
)
from llmexplorer.core.sources.records.parsed import ParsedRecord, gathered
from llmexplorer.core.sources.records.sheet_size import has_password, require_modest_workbook
from llmexplorer.core.sources.report import FILES, Skip
from llmexplorer.core.sources.unpacking.compression import damaged
from llmexplorer.core.sources.unpacking.decoding import is_binary

_ENCRYPTED_PACKAGE = "EncryptedPackage".encode("utf-16-le")
_EXACT_WHOLE = 2**53


def read(source: Source) -> RecordFile | None:
    if _is_lock_file(source):
        source.report.skip(source.member.name, Skip.BINARY)
        return _no_records()
    if _is_text(source):
        return csv_file.read(source)
    tables, hidden = [], []
    for sheet, is_visible in _sheets(source):
        if header := header_of(list(islice(_rows(sheet), HEADER_ROWS)), source.chooser):
            if is_visible:
                tables.append((sheet, header))
            else:
                hidden.append(sheet.name)
    if hidden:
        message = (
            f"The hidden sheets of {FILES} are left out: {listed(hidden)}. Unhide any to read it."
        )
        source.warn(Problem(Kind.CHOSEN_TEXT, message))
    if not tables:
        return _no_records()
    fitting = [table for table in tables if table[1].fits(source.chooser)]
    chosen = fitting or [max(tables, key=lambda table: table[0].height)]
    rows = chain.from_iterable(_records(*table, len(chosen) > 1) for table in chosen)
    opened = open_cells(rows, [header for _, header in chosen], source.chooser)
    if not opened.choice and source.member.is_named:
        return opened  # the user is asked
    read_names = [sheet.name for sheet, _ in chosen if opened.choice]
    if unread := [sheet.name for sheet, _ in tables if sheet.name not in read_names]:
        source.warn(_left_out(unread, opened))
    for _, header in chosen:
        if header.warning:
            source.warn(header.warning)
    return opened if opened.choice else replace(_no_records(), strings=opened.strings)


def every_record(source: Source) -> RecordFile | None:
    """As in CSV, a sheet's first row stays if it holds a sentence."""
    if _is_lock_file(source):
        return _no_records()
    if _is_text(source):
        return csv_file.every_record(source)

    def records() -> Iterator[ParsedRecord]:
        for sheet, _ in _sheets(source):
            rows = _records(sheet, numbered_columns(sheet.width), False)
            yield from (row for row in islice(rows, 1) if has_sentence(row.value.values()))
            yield from rows

    return RecordFile(gathered(records()), syntax="CSV")


def _no_records() -> RecordFile:
    return RecordFile(iter(()), Choice(), syntax="CSV")


def _left_out(sheets: list[str], opened: RecordFile) -> Problem:
    message = (
        f"No column is known to hold the text in these sheets of {FILES}, which are left out: "
    )
    fix = Fix("To read them, choose a column", asks=("field",))
    facts = {"choices": list(opened.strings[:MOST_CHOICES])}
    return Problem(Kind.CHOSEN_TEXT, f"{message}{listed(sheets)}.", fix, facts)


def _is_lock_file(source: Source) -> bool:
    """Excel keeps one beside each workbook that is open."""
    return basename(source.member.bare_name).startswith("~$") and not source.member.is_named


def _is_text(source: Source) -> bool:
    """Many programs write tab-separated text, and call it .xls."""
    name, head = source.member.name, source.member.head
    if not head or head.startswith((b"PK", b"\xd0\xcf")) or is_binary(head):
        return False
    if head.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<"):
        raise ExplorerError(
            f"{name} is a web page or XML, not a workbook. Save it as .xlsx or CSV."
        )
    return True


def _sheets(source: Source) -> list[tuple[CalamineSheet, bool]]:
    """Returns each sheet that has cells, and whether it is visible."""
    file = source.seekable()
    with _workbook_errors(source):
        require_modest_workbook(file, source.member.name)
        file.seek(0)
        with load_workbook(file) as workbook:
            sheets = [
                (
                    workbook.get_sheet_by_index(at, load_merged_cells=False),
                    each.visible == SheetVisibleEnum.Visible,
                )
                for at, each in enumerate(workbook.sheets_metadata)
                if each.typ == SheetTypeEnum.WorkSheet
            ]
    return [(sheet, is_visible) for sheet, is_visible in sheets if sheet.height]


@contextmanager
def _workbook_errors(source: Source) -> Iterator[None]:
    try:
        yield
    except (ExplorerError, KeyboardInterrupt, SystemExit, MemoryError):
        raise
    except BaseException as error:  # a panic in the library's Rust is no `Exception`
        if isinstance(error, PasswordError) or _ENCRYPTED_PACKAGE in source.member.head:
            raise has_password(source.member.name) from error
        raise damaged(source.member.name) from error


def _rows(sheet: CalamineSheet) -> Iterator[tuple[int, list[str]]]:
    """Yields each row's number and its cells, from the first column that has any."""
    for number, values in enumerate(sheet.iter_rows(), 1):
        yield number, list(map(_spelled, values[-sheet.width :]))


def _records(sheet: CalamineSheet, header: Header, names_sheet: bool) -> Iterator[ParsedRecord]:
    keys = header.keys()
    for number, cells in _rows(sheet):
        if (
            number > header.last_line
            and any(map(str.strip, cells))
            and not header.is_repeated_in(cells)
        ):
            record = {key: cell or None for key, cell in zip(keys, cells, strict=True) if key}
            if names_sheet:
                record.setdefault("sheet", sheet.name)
            yield ParsedRecord(record, number, sum(map(len, cells)) + len(cells))


def _spelled(value: object) -> str:
    """Returns a cell as text. A workbook keeps every number as a float.

    >>> [_spelled(value) for value in (3.0, 0.5, True, datetime.date(1908, 6, 30))]
    ['3', '0.5', 'true', '1908-06-30']
    """
    match value:
        case bool():
            return str(value).lower()
        case float() if value.is_integer() and abs(value) <= _EXACT_WHOLE:
            return str(int(value))
        case datetime.date() | datetime.time():
            return value.isoformat()
        case datetime.timedelta():
            return _spelled(value.total_seconds())
    return str(value)
