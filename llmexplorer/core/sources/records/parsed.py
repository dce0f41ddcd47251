"""Records as the parsers hand them on, whatever the format: plain values, many at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.sources import texts

BROKEN = object()  # stands for what could not be parsed
SAMPLE_RECORDS, SAMPLE_CHARACTERS = 1000, 8_000_000  # looked at to choose the text
ROWS_CHARACTERS = 100_000
ROW_COST = 16  # in characters: keeps a batch of tiny records from growing huge


class ParsedRecord(NamedTuple):
    value: Any
    line: int
    size: int  # in characters, roughly


class RecordBatch(NamedTuple):
    values: list[Any]
    lines: list[int]
    size: int


class TooLargeError(ExplorerError):
    """A record is over the limit."""


def too_large(name: str, where: str) -> TooLargeError:
    return TooLargeError(
        f"{name}, {where}: a record is over the limit of {texts.LARGEST_RECORD:,} characters. "
        f"Split it, or save it as a text file of its own."
    )


def gathered(rows: Iterable[ParsedRecord]) -> Iterator[RecordBatch]:
    """Yields single rows in batches."""
    values, lines, size = [], [], 0
    for value, line, row_size in rows:
        values.append(value)
        lines.append(line)
        size += row_size + ROW_COST
        if size >= ROWS_CHARACTERS:
            yield RecordBatch(values, lines, size)
            values, lines, size = [], [], 0
    if values:
        yield RecordBatch(values, lines, size)


def sample_of(
    batches: Iterator[RecordBatch], count: int = SAMPLE_RECORDS
) -> tuple[list[Any], Iterator[RecordBatch]]:
    """Returns the first values, and the batches as they were."""
    taken, values, size = [], [], 0
    for rows in batches:
        taken.append(rows)
        values += rows.values
        size += rows.size
        if len(values) >= count or size > SAMPLE_CHARACTERS:
            break
    return values[:count], chain(_handed_over(taken), batches)


def _handed_over(batches: list[RecordBatch]) -> Iterator[RecordBatch]:
    """Yields the batches, and keeps none of them alive."""
    while batches:
        yield batches.pop(0)


def flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yields each value with its name, such as "outer.inner". Lists are not entered.

    >>> dict(flattened({"text": "Hi", "meta": {"year": 1908, "tags": ["a"]}}))
    {'text': 'Hi', 'meta.year': 1908, 'meta.tags': ['a']}
    """
    for key, value in record.items():
        if isinstance(value, dict) and value:
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def floats_among(values: Iterable[Any]) -> Iterator[float]:
    return filter(float.__instancecheck__, values)  # with no step in Python for each value


def folded(name: str) -> str:
    """Returns a field's name as it is compared."""
    return name.strip().lower()
