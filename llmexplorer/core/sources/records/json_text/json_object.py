"""A file that is one JSON object: a record itself, or the wrapping of an array of them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.units import counted
from llmexplorer.core.sources.records.choice import Chooser, RecordFile
from llmexplorer.core.sources.records.json_text.cursor import SPACE, Cursor
from llmexplorer.core.sources.records.json_text.json_values import array_items, cut_off, require_end
from llmexplorer.core.sources.records.parsed import (
    BROKEN,
    SAMPLE_RECORDS,
    ParsedRecord,
    folded,
    gathered,
)
from llmexplorer.core.sources.templates.record_shapes import CONVERSATION_KEYS


def records_of_object(row: ParsedRecord, start: Cursor, chooser: Chooser) -> RecordFile:
    """Returns the records of an object that was read whole. `start` stands before it."""
    keys = [key for key, value in row.value.items() if _holds_records(key, value, chooser)]
    for key in keys:
        if inside := chooser.inside(key):
            return _array_under(key, start, inside)
    itself = chooser.open(gathered([row]))
    if itself.choice and not itself.choice.is_doubtful:
        field = itself.choice.field
        return replace(itself, doubt=_doubt(row.value, field, keys, chooser)) if field else itself
    if len(keys) != 1:
        return itself
    inner = _array_under(keys[0], start, chooser)
    return itself if itself.choice and not inner.choice else inner


def _array_under(key: str, start: Cursor, chooser: Chooser) -> RecordFile:
    start.step()
    while _next_key(start) != key or start.skip() != "[":
        start.take()
    return chooser.open(gathered(array_items(start)), takes_only_string=False)


def _doubt(record: dict[str, Any], field: str, keys: list[str], chooser: Chooser) -> Problem | None:
    """Returns the question to ask where an array beside the record's own text has texts too."""
    for key in keys:
        choice = chooser.choose(record[key][:SAMPLE_RECORDS], takes_only_string=False)
        if choice and choice.used_fields and folded(key) not in CONVERSATION_KEYS:
            inner = f"{key}.{choice.field or '*'}"
            message = (
                f"{chooser.name} has a text in {field!r} and {counted(len(record[key]), 'record')} "
                f"in {key!r}. The field {inner!r} reads those, and {field!r} the one text."
            )
            facts = {"choices": [inner, field], "file": chooser.name}
            return Problem(Kind.FIELD_NEEDED, message, Fix("Choose one", asks=("field",)), facts)
    return None


def records_of_long_object(cursor: Cursor, chooser: Chooser) -> RecordFile | None:
    """Returns the records of the array that runs on past the text at hand, if there is one."""
    ahead, members = cursor.copy(), {}
    ahead.step()
    while (key := _next_key(ahead)) is not None:
        value = ahead.take().value
        if value is BROKEN:
            break
        members[key] = value
    if key is None or folded(key) in CONVERSATION_KEYS or ahead.skip() != "[":
        return None
    if not _only_wraps(members, chooser) or not _holds_records(key, _first_item(ahead), chooser):
        return None
    cursor.move_to(ahead.at)
    rows = _items_and_the_rest(cursor, key, chooser)
    return (chooser.inside(key) or chooser).open(gathered(rows), takes_only_string=False)


def _first_item(array: Cursor) -> list[Any]:
    ahead = array.copy()
    ahead.step()
    ahead.skip()
    return [ahead.take().value]


def _items_and_the_rest(cursor: Cursor, array_key: str, chooser: Chooser) -> Iterator[ParsedRecord]:
    yield from array_items(cursor)
    while (key := _next_key(cursor)) is not None:
        is_array = cursor.skip() == "["
        value = _start_of_array(cursor) if is_array else cursor.take().value
        if value is BROKEN:
            raise cut_off(cursor)
        if not _only_wraps({key: value}, chooser):
            raise ExplorerError(
                f"{cursor.name} has {key!r} beside the long array {array_key!r}, and either could "
                f"be the text. Save the records that you want as a file of their own."
            )
    if cursor.skip() != "}":
        raise cut_off(cursor)
    cursor.step()
    require_end(cursor)


def _start_of_array(cursor: Cursor) -> list[Any]:
    """Returns the first items of an array, and moves past all of it."""
    return [row.value for at, row in enumerate(array_items(cursor)) if at < SAMPLE_RECORDS]


def _next_key(cursor: Cursor) -> str | None:
    """Returns an object's next key, and moves to its value. None: there is no further one."""
    if cursor.skip() != '"':
        return None
    key = cursor.take().value
    if key is BROKEN or cursor.skip(SPACE) != ":":
        return None
    cursor.step()
    cursor.skip(SPACE)
    return str(key)


def _only_wraps(members: dict[str, Any], chooser: Chooser) -> bool:
    """Tells whether these members are neither a record nor an array of records."""
    if any(_holds_records(key, value, chooser) for key, value in members.items()):
        return False
    return not chooser.choose([members], takes_only_string=False)


def _holds_records(key: str, value: Any, chooser: Chooser) -> bool:
    """Tells whether it is an array of objects. One of strings, often tags, must be asked for."""
    kinds = (dict, str) if chooser.asks_for(key) else dict
    return isinstance(value, list) and any(isinstance(item, kinds) for item in value)
