"""Cut a stream of text into JSON values: one on each line, or the items of one long array."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.sources import fields

DEEPEST_NESTING = 200
BROKEN = object()  # stands for a line that is no JSON
_DECODER = json.JSONDecoder(strict=False)  # a raw tab in a string harms nothing
_ARRAY_OF_OBJECTS = re.compile(r"\s*\[\s*\{")
_BETWEEN_ITEMS = re.compile(r"[\s,]*")

Values = Iterator[tuple[int, int, Any]]  # each one's line, its length, and itself


def values_of(blocks: Iterator[str], name: str) -> tuple[bool, Values, Iterator[str]]:
    """Whether it starts as records do; its values; and instead of those, the text as it was."""
    start = ""
    for block in blocks:
        start += block
        opening = start.lstrip()
        has_a_line = "\n" in opening or (len(opening) > 4096 and opening[0] != "{")
        if has_a_line or len(start) > fields.LARGEST_RECORD:
            break
    blocks = chain([start], blocks)
    if _ARRAY_OF_OBJECTS.match(start):
        return True, _array_items(blocks, name), blocks
    first = start.lstrip().partition("\n")[0]
    is_object = first.startswith("{") and _line_value(first, name, 1) is not BROKEN
    return is_object, _lines(blocks, name), blocks


def _lines(blocks: Iterable[str], name: str) -> Values:
    unfinished: list[str] = []
    size, number = 0, 0
    for block in chain(blocks, ["\n"]):
        *lines, rest = block.split("\n")  # splitlines would also cut at U+2028 inside a string
        if size + len(lines[0] if lines else rest) > fields.LARGEST_RECORD:
            raise fields.too_large(name, f"line {number + 1}")
        if lines:
            lines[0] = "".join([*unfinished, lines[0]])
            unfinished, size = [], 0
        unfinished.append(rest)
        size += len(rest)
        for line in lines:
            number += 1
            if line := line.strip(" \t\ufeff\x1a\x1e\xa0"):  # joined files keep their marks
                yield number, len(line), _line_value(line, name, number)


def _line_value(line: str, name: str, number: int) -> Any:
    try:
        value, end = _parse(line, 0, name, number)
    except ValueError:
        return BROKEN
    return BROKEN if line[end:].strip(" \t,") else value  # a line cut from an array keeps its comma


def _array_items(blocks: Iterator[str], name: str) -> Values:
    text = next(blocks)
    at = text.index("[") + 1
    line, counted_to = 1, 0
    while True:
        at = _BETWEEN_ITEMS.match(text, at).end()  # type: ignore[union-attr]
        line, counted_to = line + text.count("\n", counted_to, at), at
        if text[at : at + 1] == "]":
            break
        try:
            value, end = _parse(text, at, name, line)
        except ValueError:  # or it is merely unfinished: read as much again
            if len(text) - at > fields.LARGEST_RECORD:
                raise fields.too_large(name, f"line {line}") from None
            more = _at_least(len(text) - at + 1, blocks)
            if not more:
                raise ExplorerError(
                    f"{name} is cut off, or not valid JSON, from line {line}."
                ) from None
            text, at, counted_to = text[at:] + more, 0, 0
        else:
            yield line, end - at, value
            at = end
    if any(rest.strip() for rest in chain([text[at + 1 :]], blocks)):
        raise ExplorerError(
            f"{name} goes on after its array ends, on line {line}. Write one record on each line."
        )


def _at_least(size: int, blocks: Iterator[str]) -> str:
    taken = []
    for block in blocks:
        taken.append(block)
        if (size := size - len(block)) <= 0:
            break
    return "".join(taken)


def _parse(text: str, start: int, name: str, line: int) -> tuple[Any, int]:
    try:
        value, end = _DECODER.raw_decode(text, start)
        if end - start <= 2 * DEEPEST_NESTING or not _is_too_deep(value):
            return value, end
    except RecursionError:
        pass
    raise ExplorerError(
        f"{name}, line {line}: the nesting is deeper than the limit of {DEEPEST_NESTING}. "
        f"Flatten or remove that record."
    )


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(DEEPEST_NESTING + 1):
        containers = [each for each in level if isinstance(each, (dict, list))]
        if not containers:
            return False
        level = [
            inner
            for each in containers
            for inner in (each.values() if isinstance(each, dict) else each)
        ]
    return True
