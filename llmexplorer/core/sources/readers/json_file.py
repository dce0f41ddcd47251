"""A JSON file: an array of records, one record, or lines. Any other is read as plain text."""

from llmexplorer.core.sources.readers import text
from llmexplorer.core.sources.readers.json_lines import json_text
from llmexplorer.core.sources.readers.source import Source
from llmexplorer.core.sources.records.choice import RecordFile
from llmexplorer.core.sources.records.json_shape import every_value, open_json


def read(source: Source) -> RecordFile | None:
    is_lines = source.member.bare_name.endswith(".jl")  # or Julia's source code
    records = open_json(json_text(source), source.chooser, is_lines)
    if not records or not (records.choice or records.names):
        source.warn(text.NOT_JSON_LINES)
        return None
    may_be_text = not is_lines and (records.is_one_object or not source.member.is_named)
    return source.records_or_text(records) if may_be_text else records


def every_record(source: Source) -> RecordFile | None:
    if source.member.bare_name.endswith(".jl"):
        return text.every_record(source)
    return every_value(source.text(), source.member.name)
