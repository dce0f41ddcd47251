"""Values that keep what a Python number or string would lose, for exports of whole records."""

import json
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

_LONGEST_NUMBER = 300  # characters


class Spelled(float):
    """A number of JSON that Python would spell otherwise, such as 3.10 or 1e-400."""

    spelling: str


@dataclass(frozen=True)
class Typed:
    """A value of a type that JSON lacks, such as a time."""

    plain: str | float | int | None  # as JSON holds it
    raw: Any  # as Arrow takes it


def _fraction(spelling: str) -> float:
    number = float(spelling)
    if repr(number) == spelling:
        return number
    spelled = Spelled(number)
    spelled.spelling = spelling
    return spelled


EXACT_DECODER = json.JSONDecoder(strict=False, parse_float=_fraction, parse_constant=_fraction)


def number_or_spelling(cell: str) -> str | int | float:
    """Returns the number that is spelled just so, or else the string.

    >>> [number_or_spelling(cell) for cell in ("3.1", "3.10", "7", "007", "-0", "12e5")]
    [3.1, '3.10', 7, '007', '-0', '12e5']
    """
    if cell[-1:].isdigit() and len(cell) <= _LONGEST_NUMBER:
        with suppress(ValueError):
            number = int(cell) if cell.lstrip("-").isdigit() else float(cell)
            if repr(number) == cell and math.isfinite(number):
                return number
    return cell


def with_leaves(value: Any, change: Callable[[Any], Any]) -> Any:
    """Returns a record, or a part of one, with each value changed that holds no others."""
    if isinstance(value, dict):
        return {key: with_leaves(inner, change) for key, inner in value.items()}
    if isinstance(value, list):
        return [with_leaves(inner, change) for inner in value]
    return change(value)


def is_json_number(number: Spelled) -> bool:
    """Tells it from NaN and Infinity, which Python writes though JSON has no such words."""
    return number.spelling[-1].isdigit()


def as_json(value: Any) -> bytes:
    """Returns strict JSON. NaN, which is how pandas writes a gap, becomes null."""
    import orjson

    def special(leaf: Any) -> Any:
        if isinstance(leaf, Typed):
            return leaf.plain
        if is_json_number(leaf):
            return orjson.Fragment(leaf.spelling)
        return None if math.isnan(leaf) else leaf.spelling

    try:
        return orjson.dumps(value, special, orjson.OPT_PASSTHROUGH_DATACLASS)
    except TypeError:  # it holds half a surrogate pair, or an integer of over 64 bits
        if isinstance(value, dict):
            pairs = (as_json(key) + b":" + as_json(inner) for key, inner in value.items())
            return b"{" + b",".join(pairs) + b"}"
        if isinstance(value, list):
            return b"[" + b",".join(map(as_json, value)) + b"]"
        leaf = value.plain if isinstance(value, Typed) else value
        return json.dumps(leaf, ensure_ascii=False).encode("utf-8", "backslashreplace")
