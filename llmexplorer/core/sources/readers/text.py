"""Whatever no other reader takes: plain text, unless it is JSON Lines under another name."""

import re
from contextlib import suppress

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.sources.readers.source import Source
from llmexplorer.core.sources.records.choice import RecordFile
from llmexplorer.core.sources.report import FILES

_OBJECT_START = re.compile(r'\s*\{\s*"')
_AS_JSON_LINES = Fix("Read as JSON Lines", {"read_as": "jsonl"})
NOT_JSON_LINES = Problem(
    Kind.READ_AS_TEXT,
    f"What is not JSON Lines is read as plain text: {FILES}. "
    f"Records are JSON objects, one on each line.",
    _AS_JSON_LINES,
)


def read(source: Source) -> RecordFile | None:
    is_told = source.chooser.is_told
    if source.options.read_as:
        return None
    if not is_told and not _OBJECT_START.match(next(filter(None, source.text()))):
        return None
    from llmexplorer.core.sources.readers import json_lines  # which ordinary text does without

    if is_told and json_lines.is_at_start(source):
        return json_lines.read(source)
    if is_told and source.member.is_named:
        source.warn(NOT_JSON_LINES)
    elif _OBJECT_START.match(next(filter(None, source.text()))):
        with suppress(ExplorerError):  # the limits on records are not for plain text
            if json_lines.is_at_start(source):
                message = f"What looks like JSON Lines is read as plain text: {FILES}."
                source.warn(Problem(Kind.LOOKS_LIKE_RECORDS, message, _AS_JSON_LINES))
    return None


def every_record(source: Source) -> RecordFile | None:
    from llmexplorer.core.sources.records.json_text.json_shape import (
        every_value,
        starts_as_json_lines,
    )

    name, first = source.member.name, next(filter(None, source.text()))
    return every_value(source.text(), name) if starts_as_json_lines(iter([first]), name) else None
