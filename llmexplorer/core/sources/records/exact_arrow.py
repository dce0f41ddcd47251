"""The cells of Arrow columns with nothing lost, for exports of whole records."""

import base64
import math
import re
from decimal import Decimal
from itertools import islice
from typing import Any
from uuid import UUID

import pyarrow
from pyarrow import types

from llmexplorer.core.sources.records.exact import EXACT_DECODER, Typed, number_or_spelling

_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_NO_FRACTION = re.compile(r"\.0+$")


def exact_values(array: Any) -> list[Any]:
    """Returns plain values, and a `Typed` for each that JSON has no type for."""
    kind = array.type
    if types.is_dictionary(kind):
        return exact_values(array.dictionary_decode())
    if isinstance(kind, pyarrow.BaseExtensionType):
        return [_extended(each, kind.extension_name) for each in exact_values(array.storage)]
    if types.is_struct(kind):
        names, columns = [each.name for each in kind], map(exact_values, array.flatten())
        rows = zip(array.is_valid().to_pylist(), *columns, strict=True)
        return [dict(zip(names, row, strict=True)) if is_valid else None for is_valid, *row in rows]
    if types.is_map(kind):
        entry = pyarrow.struct([kind.key_field, kind.item_field])
        lists = exact_values(array.cast(pyarrow.list_(entry)))
        return [None if entries is None else _mapping(entries, kind) for entries in lists]
    if types.is_nested(kind) and hasattr(kind, "value_type"):
        items, lengths = iter(exact_values(array.flatten())), array.value_lengths().to_pylist()
        return [None if length is None else list(islice(items, length)) for length in lengths]
    if types.is_temporal(kind) and not types.is_interval(kind):
        return _times(array)
    if types.is_floating(kind):
        return _fractions(array)
    values: list[Any] = array.to_pylist()
    if types.is_decimal(kind):
        return [None if each is None else _decimal(each) for each in values]
    if "binary" in str(kind):
        return [None if each is None else Typed(_bytes_as_text(each), each) for each in values]
    return values


def _extended(value: Any, extension: str) -> Any:
    if value is not None and extension == "arrow.json":
        return EXACT_DECODER.decode(value)
    if value is not None and extension == "arrow.uuid":
        return str(UUID(bytes=value.raw))
    return value


def _mapping(entries: list[dict[str, Any]], kind: Any) -> Any:
    """Returns an object if the keys allow it, or else a list of keys with their values."""
    pairs = [(each[kind.key_field.name], each[kind.item_field.name]) for each in entries]
    if all(isinstance(key, str) for key, _ in pairs) and len(dict(pairs)) == len(pairs):
        return dict(pairs)
    return [{"key": key, "value": value} for key, value in pairs]


def _fractions(array: Any) -> list[Any]:
    if types.is_float32(array.type):  # by its shortest spelling, so that 0.7 stays 0.7
        array = array.cast(pyarrow.string())
    values: list[Any] = array.cast(pyarrow.float64()).to_pylist()
    if math.isfinite(sum(filter(None, values))):
        return values
    words = {math.inf: "Infinity", -math.inf: "-Infinity"}
    return [
        each if each is None or math.isfinite(each) else Typed(words.get(each), each)
        for each in values
    ]


def _times(array: Any) -> list[Any]:
    """Spells points in time as ISO 8601 does, and durations in seconds."""
    kind, zone = array.type, ""
    counts = array.cast(pyarrow.int32() if kind.bit_width == 32 else pyarrow.int64()).to_pylist()
    if types.is_duration(kind):
        return [
            None if count is None else Typed(_seconds(count, kind.unit), count) for count in counts
        ]
    if types.is_timestamp(kind) and kind.tz:  # as UTC, which needs no table of time zones
        array, zone = array.cast(pyarrow.timestamp(kind.unit)), "+00:00"
    spellings = array.cast(pyarrow.string()).to_pylist()
    return [
        spelling and Typed(_NO_FRACTION.sub("", spelling.replace(" ", "T")) + zone, count)
        for spelling, count in zip(spellings, counts, strict=True)
    ]


def _seconds(count: int, unit: str) -> float | str:
    seconds = Decimal(count).scaleb(-_DIGITS[unit])
    return float(seconds) if Decimal(repr(float(seconds))) == seconds else f"{seconds:f}"


def _decimal(value: Decimal) -> Typed:
    return Typed(number_or_spelling(f"{value:f}"), value)


def _bytes_as_text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:  # such as an image
        return f"data:;base64,{base64.b64encode(data).decode()}"
