"""Tell the shape of a JSON file from its start, and open it as records."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.sources import texts
from llmexplorer.core.sources.records.choice import Chooser, RecordFile
from llmexplorer.core.sources.records.data_frames import (
    FRAME_START,
    records_of_frame,
    rows_or_itself,
    with_numbered_cells,
)
from llmexplorer.core.sources.records.json_text.cursor import GAP, UNFINISHED, Cursor
from llmexplorer.core.sources.records.json_text.json_object import (
    records_of_long_object,
    records_of_object,
)
from llmexplorer.core.sources.records.json_text.json_values import (
    InvalidJsonError,
    array_items,
    next_value,
    values_in_a_row,
    whole_array,
)
from llmexplorer.core.sources.records.parsed import BROKEN, ParsedRecord, TooLargeError, gathered

LONGEST_WHOLE_OBJECT = 8_000_000  # characters; the array in a longer one is read item by item
_START_CHARACTERS = 4096
_ARRAY_OF_OBJECTS = re.compile(r"\[\s*(null\s*,\s*)*\{")
_ARRAY_OF_STRINGS = re.compile(r'\[\s*(null\s*,\s*)*"')
_ARRAY_OF_ROWS = re.compile(r'\[\s*\[[^\[\]{}"]*"')  # the first has a string
_LINE_BEFORE_RECORDS = re.compile(r"\[.*\][ \t,]*\n\s*\S")


def starts_as_json_lines(blocks: Iterator[str], name: str) -> bool:
    """Tells whether a text opens with an array of objects, or with a line that is an object."""
    cursor = _at_the_start(blocks, name)
    if cursor.skip() != "{":
        return bool(_ARRAY_OF_OBJECTS.match(cursor.text, cursor.at))
    line = cursor.line
    row = cursor.take(LONGEST_WHOLE_OBJECT)
    if row.value is UNFINISHED:
        return cursor.text.find("\n", cursor.at) < 0
    return cursor.line == line and next_value(cursor, first=row).value is not BROKEN


def open_json(blocks: Iterator[str], chooser: Chooser, is_lines: bool) -> RecordFile | None:
    """Returns None where it is no JSON records. With `is_lines`, its first line may be broken."""
    cursor = _at_the_start(blocks, chooser.name, chooser.is_exact)
    if _ARRAY_OF_OBJECTS.match(cursor.text, cursor.at):
        return chooser.open(gathered(whole_array(cursor)))
    if not is_lines and _ARRAY_OF_ROWS.match(cursor.text, cursor.at):
        return _open_rows(cursor, chooser)
    if _is_array_of_strings(cursor):
        try:
            opened = chooser.open(gathered(whole_array(cursor)))
        except InvalidJsonError:
            return None
    elif cursor.skip() == "{":
        return _open_objects(cursor, chooser, is_lines)
    elif is_lines:
        opened = chooser.open(values_in_a_row(cursor))
    else:
        return None
    return opened if opened.choice or opened.has_objects else None


def every_value(blocks: Iterator[str], name: str, is_lines: bool = False) -> RecordFile:
    """Opens JSON of any shape, with no text chosen. It ends at the first broken value."""

    def values(cursor: Cursor) -> Iterator[ParsedRecord]:
        while start := cursor.skip():
            if start == "[" and not is_lines:
                yield from array_items(cursor)
                continue
            row = cursor.take()
            yield from [row] if is_lines else rows_or_itself(row)
            if row.value is BROKEN:
                return

    return RecordFile(gathered(values(Cursor(blocks, name))))


def _at_the_start(blocks: Iterator[str], name: str, is_exact: bool = False) -> Cursor:
    cursor = Cursor(blocks, name, is_exact)
    cursor.skip(GAP)
    while len(cursor.text) - cursor.at < _START_CHARACTERS and cursor.read_more():
        pass
    return cursor


def _is_array_of_strings(cursor: Cursor) -> bool:
    text, at = cursor.text, cursor.at
    return bool(_ARRAY_OF_STRINGS.match(text, at)) and not _LINE_BEFORE_RECORDS.match(text, at)


def _open_rows(cursor: Cursor, chooser: Chooser) -> RecordFile | None:
    rows = with_numbered_cells(whole_array(cursor))
    try:
        opened = chooser.open(gathered(rows), takes_only_string=False)
    except InvalidJsonError:
        return None
    return replace(opened, is_numbered=True) if opened.choice or opened.prose else None


def _open_objects(cursor: Cursor, chooser: Chooser, is_lines: bool) -> RecordFile | None:
    first = cursor.take(LONGEST_WHOLE_OBJECT)
    if first.value is UNFINISHED:
        if opened := records_of_long_object(cursor, chooser):
            return replace(opened, is_one_object=True)
        try:
            first = cursor.take()
        except TooLargeError:
            if is_lines:
                raise
            if FRAME_START.match(cursor.text, cursor.at):
                raise ExplorerError(
                    f"{cursor.name} is a table in one JSON object, over the limit of "
                    f"{texts.LARGEST_RECORD:,} characters. Save it as JSON Lines: in pandas, "
                    f'to_json(orient="records", lines=True).'
                ) from None
            return None
    start = cursor.copy()
    start.at, start.line = cursor.at - first.size, first.line
    is_indented = cursor.line > first.line or cursor.text.startswith("{\n ", start.at)
    first = next_value(cursor, is_indented, first)
    if first.value is BROKEN and not is_lines:
        return None
    if first.value is not BROKEN and not cursor.skip():
        frame = records_of_frame(first, chooser)
        if frame and (frame.choice or (frame.prose and not chooser.choose([first.value], False))):
            return frame
        return replace(records_of_object(first, start, chooser), is_one_object=True)
    opened = chooser.open(chain(gathered([first]), values_in_a_row(cursor, is_indented)))
    return opened if opened.choice or opened.has_objects else None
