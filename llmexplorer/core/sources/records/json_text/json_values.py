"""Cut JSON text into values: those that follow one another, or the items of a long array."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import compress, count
from typing import Any

import orjson

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.sources import texts
from llmexplorer.core.sources.records.exact import EXACT_DECODER
from llmexplorer.core.sources.records.json_text.cursor import (
    DEEPEST_NESTING,
    GAP_IN_LINE,
    Cursor,
    levels_of,
)
from llmexplorer.core.sources.records.parsed import (
    BROKEN,
    ParsedRecord,
    RecordBatch,
    floats_among,
    gathered,
)

_RUN_CHARACTERS = 200_000  # of lines that are parsed at once


class InvalidJsonError(ExplorerError):
    """An array is not whole, so that nothing after the fault can be trusted."""


def values_in_a_row(cursor: Cursor, is_indented: bool = False) -> Iterator[RecordBatch]:
    """Yields JSON Lines, and objects that share a line or take several."""
    while cursor.skip():
        if len(cursor.text) - cursor.at < _RUN_CHARACTERS // 4:
            cursor.read_more()  # rather than meet a line that is cut in two
        end = cursor.text.rfind("\n", cursor.at, cursor.at + _RUN_CHARACTERS)
        rows = _plain_lines(cursor, end) if end > 0 else None
        if rows:
            yield rows
        else:
            yield from gathered(_one_by_one(cursor, end - cursor.at, is_indented))


def _plain_lines(cursor: Cursor, end: int) -> RecordBatch | None:
    """Takes the lines up to `end` if each is one value or empty, as nearly all are."""
    if end - cursor.at > texts.LARGEST_RECORD:
        return None
    lines = cursor.text[cursor.at : end].split("\n")  # splitlines would also cut at U+2028
    parse = EXACT_DECODER.decode if cursor.is_exact else orjson.loads
    with suppress(ValueError, RecursionError):
        values = list(map(parse, filter(None, lines)))
        if _are_ordinary(values):
            numbers = list(compress(count(cursor.line), lines))
            rows = RecordBatch(values, numbers, end - cursor.at)
            cursor.at, cursor.line = end + 1, cursor.line + len(lines)
            return rows
    return None


def _are_ordinary(values: list[Any]) -> bool:
    """Tells whether none is too deep, or holds what may be a long integer that orjson rounded."""
    for depth, (level, kinds) in enumerate(levels_of(values)):
        if depth > DEEPEST_NESTING:
            return False
        if float in kinds and max(map(abs, floats_among(level))) >= 2**63:
            return False
    return True


def _one_by_one(cursor: Cursor, size: int, is_indented: bool) -> Iterator[ParsedRecord]:
    """Yields at least one value, and goes on for about `size` characters."""
    while cursor.skip():
        row = next_value(cursor, is_indented)
        yield row
        size -= row.size + 1
        if size <= 0:
            break


def next_value(
    cursor: Cursor, is_indented: bool = False, first: ParsedRecord | None = None
) -> ParsedRecord:
    """Returns the next value, or BROKEN for the rest of its line. `first` is one already taken."""
    row = first or (cursor.take() if cursor.skip() == "{" else _value_in_line(cursor))
    if row.value is not BROKEN:
        following = cursor.skip(GAP_IN_LINE)
        if following in ("", "\n") or (following == "{" and isinstance(row.value, dict)):
            return row
    # The inner lines of an indented object must not pass for records.
    cursor.skip_to("\n{" if is_indented else "\n")
    return ParsedRecord(BROKEN, row.line, max(row.size, 100))


def _value_in_line(cursor: Cursor) -> ParsedRecord:
    """Returns what is no object. It must end on its line, or a stray quote would eat records."""
    while (end := cursor.text.find("\n", cursor.at)) < 0:
        if len(cursor.text) - cursor.at > texts.LARGEST_RECORD or not cursor.read_more():
            end = len(cursor.text)
            break
    line = Cursor(iter(()), cursor.name, cursor.is_exact)
    line.text, line.line = cursor.text[cursor.at : end], cursor.line
    row = line.take()
    cursor.at += line.at
    return row


def array_items(cursor: Cursor) -> Iterator[ParsedRecord]:
    """Yields the items of the array that starts at the cursor, and moves past its end."""
    cursor.step()
    while cursor.skip() != "]":
        row = cursor.take()
        if row.value is BROKEN:
            raise cut_off(cursor)
        yield row
    cursor.step()


def whole_array(cursor: Cursor) -> Iterator[ParsedRecord]:
    """Yields the items of an array that is all of its file."""
    yield from array_items(cursor)
    require_end(cursor)


def require_end(cursor: Cursor) -> None:
    line = cursor.line
    if cursor.skip():
        raise InvalidJsonError(
            f"{cursor.name} goes on after its array ends, on line {line}. "
            f"Write one record on each line."
        )


def cut_off(cursor: Cursor) -> InvalidJsonError:
    return InvalidJsonError(
        f"{cursor.name} is cut off, or not valid JSON, from line {cursor.line}."
    )
