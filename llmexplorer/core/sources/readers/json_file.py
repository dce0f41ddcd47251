"""A JSON file: an array of records, one record, or lines. Any other is read as plain text."""

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.sources.readers import text
from llmexplorer.core.sources.readers.json_lines import json_text
from llmexplorer.core.sources.readers.source import Source
from llmexplorer.core.sources.records.choice import RecordFile
from llmexplorer.core.sources.records.json_text.json_shape import every_value, open_json
from llmexplorer.core.sources.report import FILES

_ARRAY_LEFT_OUT = Problem(
    Kind.CHOSEN_TEXT,
    f"Only the outer text of {FILES} is read, without the records in the array beside it.",
    Fix("To read those, name the array and their field, as in data.text", asks=("field",)),
)


def read(source: Source) -> RecordFile | None:
    is_lines = source.member.bare_name.endswith(".jl")  # or Julia's source code
    records = open_json(json_text(source), source.chooser, is_lines)
    if not records or not (records.choice or records.names):
        source.warn(text.NOT_JSON_LINES)
        return None
    if records.doubt and source.member.is_named and not source.chooser.is_told:
        raise ExplorerError(records.doubt)
    if records.doubt:
        source.warn(_ARRAY_LEFT_OUT)
    may_be_text = not is_lines and (records.is_one_object or not source.member.is_named)
    return source.records_or_text(records) if may_be_text else records


def every_record(source: Source) -> RecordFile | None:
    if source.member.bare_name.endswith(".jl"):
        return text.every_record(source)
    return every_value(source.text(), source.member.name)
