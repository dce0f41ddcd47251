"""Take the text out of JSON records."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.base.units import counted
from llmexplorer.core.sources import fields
from llmexplorer.core.sources.json_values import BROKEN, Values
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.report import BE_LENIENT, Report

ENDINGS = (".jsonl", ".ndjson", ".jsonlines", ".jl")
_SAMPLE_RECORDS, _SAMPLE_CHARACTERS = 1000, 8_000_000  # looked at to choose the field
_LINES_NAMED = 10

Record = tuple[int, int, str]  # its number, its line, its text


def read_json_lines(
    values: Values, name: str, options: ReadingOptions, report: Report
) -> Iterator[Record]:
    sample: list[tuple[int, int, Any]] = []
    size = 0
    for entry in values:
        sample.append(entry)
        size += entry[1]
        if len(sample) >= _SAMPLE_RECORDS or size > _SAMPLE_CHARACTERS:
            break
    field = _choose_field([value for _, _, value in sample], name, options)
    broken_count, broken_lines = 0, []
    for record, (line, _, value) in enumerate(chain(sample, values), 1):
        text = value if field is None or value is None else _look_up(value, field)
        if text is None or isinstance(text, str):
            yield record, line, text or ""
            continue
        if options.strict:
            fault = "is not valid JSON" if value is BROKEN else f"has no string in {field!r}"
            message = f"{name}, line {line} {fault}."
            raise ExplorerError(Problem(Kind.BROKEN_RECORDS, message, BE_LENIENT, {"line": line}))
        broken_count += 1
        if broken_count <= _LINES_NAMED:
            broken_lines.append(str(line))
    if broken_count:
        more = " and more" if broken_count > _LINES_NAMED else ""
        message = (
            f"{name}: skipped {counted(broken_count, 'broken line')} (not JSON, or without text): "
            f"line {', '.join(broken_lines)}{more}."
        )
        report.note(Problem(Kind.BROKEN_RECORDS, message, facts={"count": broken_count}))


def _choose_field(values: list[Any], name: str, options: ReadingOptions) -> str | None:
    """None where the lines are bare strings."""
    objects = [value for value in values if isinstance(value, dict)]
    strings_outweigh = sum(isinstance(value, str) for value in values) * 2 > len(values)
    if not objects and (strings_outweigh or all(value is None for value in values)):
        return None
    if not objects:
        raise ExplorerError(
            f"{name} is not JSON Lines: no line is a JSON object by itself. Write one record on "
            f"each line, or rename the file to .txt to read it as text."
        )
    paths: dict[str, None] = {}
    characters: Counter[str] = Counter()
    for path, value in chain.from_iterable(map(_flattened, objects)):
        paths[path] = None
        if isinstance(value, str):
            characters[path] += len(value)
    strings = [path for path, _ in characters.most_common()]  # the likeliest first
    outer = [path for path in strings if any(path in each for each in objects)]
    candidates = outer if options.field is None and len(outer) == 1 else strings
    return fields.choose_field(name, list(paths), candidates, (options.field_names or [None])[-1])


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and value:
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _look_up(record: Any, field: str) -> Any:
    if not isinstance(record, dict):
        return BROKEN
    if field in record:
        return record[field]
    found = (value for path, value in _flattened(record) if path.lower() == field.lower())
    return next(found, BROKEN)
