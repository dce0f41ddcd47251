"""The rows of a table that pandas wrote as one JSON object: by column, by index, or split."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from llmexplorer.core.sources.records.choice import Chooser, RecordFile
from llmexplorer.core.sources.records.parsed import ParsedRecord, gathered

FRAME_START = re.compile(r'\{\s*("columns"\s*:\s*\[|"\d+"\s*:\s*\{|"[^"]*"\s*:\s*\{\s*"\d+"\s*:)')
_Row = tuple[Any, dict[str, Any]]  # its label in the index, and its cells


def records_of_frame(frame: ParsedRecord, chooser: Chooser) -> RecordFile | None:
    """Returns None unless the object is a table by its shape, or has a text when read as one."""
    if (rows := _sure_rows(frame.value)) is not None:
        opened = chooser.open(gathered(_records(rows, frame)))
        return (
            replace(opened, choice=None) if opened.choice and opened.choice.is_doubtful else opened
        )
    if _is_grid(frame.value):  # its index is of words, so only the text's name tells the way round
        for rows in (_by_column(frame.value), _by_index(frame.value)):
            opened = chooser.open(gathered(_records(rows, frame)), takes_only_string=False)
            if opened.choice and len(rows) > 1:
                return opened
    return None


def rows_or_itself(parsed: ParsedRecord) -> Iterable[ParsedRecord]:
    rows = _sure_rows(parsed.value) if isinstance(parsed.value, dict) else None
    return [parsed] if rows is None else _records(rows, parsed)


def with_numbered_cells(rows: Iterable[ParsedRecord]) -> Iterator[ParsedRecord]:
    """Turns arrays into records whose fields are named by their places, from 1."""
    for row in rows:
        if isinstance(row.value, list):
            cells = {str(number): cell for number, cell in enumerate(row.value, 1)}
            yield row._replace(value=cells)
        else:
            yield row


def _sure_rows(frame: dict[str, Any]) -> list[_Row] | None:
    if _is_split(frame):
        names = list(map(str, frame["columns"]))
        labels = frame.get("index", range(len(frame["data"])))
        records = (dict(zip(names, cells, strict=True)) for cells in frame["data"])
        return list(zip(labels, records, strict=True))
    if not _is_grid(frame):
        return None
    if all(map(str.isdecimal, next(iter(frame.values())))):
        return _by_column(frame)
    return _by_index(frame) if all(map(str.isdecimal, frame)) else None


def _is_split(frame: dict[str, Any]) -> bool:
    if frame.keys() - {"index"} != {"columns", "data"} or set(map(type, frame.values())) != {list}:
        return False
    rows, width = frame["data"], len(set(map(str, frame["columns"])))
    if width != len(frame["columns"]) or len(frame.get("index", rows)) != len(rows):
        return False
    return all(isinstance(row, list) and len(row) == width for row in rows)


def _is_grid(frame: dict[str, Any]) -> bool:
    """Tells whether all its members are objects with the same keys."""
    if set(map(type, frame.values())) != {dict}:
        return False
    keys = next(iter(frame.values())).keys()
    return bool(keys) and all(member.keys() == keys for member in frame.values())


def _by_column(frame: dict[str, Any]) -> list[_Row]:
    labels = next(iter(frame.values()))
    return [(label, {name: column[label] for name, column in frame.items()}) for label in labels]


def _by_index(frame: dict[str, Any]) -> list[_Row]:
    return list(frame.items())


def _records(rows: list[_Row], frame: ParsedRecord) -> Iterator[ParsedRecord]:
    """An index that does more than count the rows becomes the field `index`."""
    only_counts = all(str(label) == str(at) for at, (label, _) in enumerate(rows))
    for label, cells in rows:
        record = cells if only_counts else {"index": label, **cells}
        yield ParsedRecord(record, frame.line, frame.size // len(rows))
