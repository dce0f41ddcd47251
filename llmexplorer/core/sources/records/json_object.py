"""A file that is one JSON object: a record itself, or the wrapping of an array of them."""

from collections.abc import Iterator
from typing import Any

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.sources.records.choice import Chooser, RecordFile
from llmexplorer.core.sources.records.cursor import SPACE, Cursor
from llmexplorer.core.sources.records.json_values import array_items, cut_off, require_end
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
    itself = chooser.open(gathered([row]))
    if itself.choice and not itself.choice.is_doubtful:
        return itself
    keys = [key for key, value in row.value.items() if _holds_records(key, value, chooser)]
    if len(keys) != 1:
        return itself
    start.step()
    while _next_key(start) != keys[0] or start.skip() != "[":
        start.take()
    inner = chooser.open(gathered(array_items(start)), takes_only_string=False)
    return itself if itself.choice and not inner.choice else inner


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
    return chooser.open(gathered(rows), takes_only_string=False)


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
