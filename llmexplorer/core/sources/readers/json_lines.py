"""JSON Lines: a record on each line."""

import io
from collections.abc import Iterator

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.sources.readers.source import Source
from llmexplorer.core.sources.records.choice import RecordFile
from llmexplorer.core.sources.records.json_text.json_shape import (
    every_value,
    open_json,
    starts_as_json_lines,
)


def read(source: Source) -> RecordFile:
    if records := open_json(json_text(source), source.chooser, is_lines=True):
        return records
    message = (
        f"{source.member.name} is not JSON Lines: no line is a JSON object by itself. "
        f"Write one record on each line, or read it as plain text."
    )
    fix = None if source.chooser.is_told else Fix("Read as plain text", {"read_as": "text"})
    raise ExplorerError(Problem(Kind.BROKEN_RECORDS, message, fix))


def every_record(source: Source) -> RecordFile:
    return every_value(source.text(), source.member.name, is_lines=True)


def is_at_start(source: Source) -> bool:
    """Tells whether a file starts as JSON Lines, whatever its name."""
    return starts_as_json_lines(json_text(source), source.member.name)


def json_text(source: Source) -> Iterator[str]:
    """Returns the text with LF as its only line end, whatever plain text would keep."""
    if not source.options.keep_newlines:
        return source.text()
    return map(io.IncrementalNewlineDecoder(None, True).decode, source.text())
