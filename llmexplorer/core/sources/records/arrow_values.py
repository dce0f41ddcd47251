"""The cells of Arrow columns as the plain values that JSON would hold."""

import datetime
import json
from collections.abc import Callable
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow
from pyarrow import types

_NOT_PLAIN = ("binary", "date", "time", "duration", "decimal", "extension")


def converter_for(kind: Any) -> Callable[[Any], list[Any]]:
    """Returns the function that turns an array of this type into a list."""
    readable = _readable(kind)
    needs_cast = readable != kind
    is_plain = not any(word in str(kind) for word in _NOT_PLAIN)
    has_objects_in_list = "list" in str(kind) and "struct" in str(kind)
    needs_restoring = "arrow.json" in str(kind) or has_objects_in_list or _has_short_floats(kind)

    def convert(array: Any) -> list[Any]:
        if types.is_float32(kind):  # by its shortest spelling, so that 0.7 stays 0.7
            array = array.cast(pyarrow.string()).cast(pyarrow.float64())
        elif needs_cast:
            array = array.cast(readable, safe=False)
        try:
            values: list[Any] = array.to_pylist()
        except OverflowError:  # a date beyond the year 9999
            values = list(map(_value_or_none, array))
        if types.is_map(kind):
            values = [pairs and {str(key): value for key, value in pairs} for pairs in values]
        values = values if is_plain else list(map(_plain, values))
        return [_as_written(value, kind) for value in values] if needs_restoring else values

    return convert


def _has_short_floats(kind: Any) -> bool:
    """Tells whether a field of this type may be a float that `convert` does not cast."""
    if types.is_struct(kind):
        inner = [each.type for each in kind]
    elif types.is_map(kind):
        inner = [kind.item_type]
    else:
        return bool(types.is_float16(kind))
    return any(types.is_float32(each) or _has_short_floats(each) for each in inner)


def _as_written(value: Any, kind: Any, is_in_list: bool = False) -> Any:
    """Undoes what Arrow does to nested records: it keeps JSON as a string, widens 0.7 to
    0.699999988, and gives each object in a list the keys of all the others, as nulls."""
    if value is None:
        return None
    if getattr(kind, "extension_name", "") == "arrow.json":
        return json.loads(value)
    if types.is_float32(kind) or types.is_float16(kind):
        return float(str(np.dtype(f"float{kind.bit_width}").type(value)))
    if types.is_map(kind):
        pairs = value.items() if isinstance(value, dict) else value
        return {str(key): _as_written(each, kind.item_type) for key, each in pairs}
    if types.is_struct(kind):
        inner = {each.name: _as_written(value[each.name], each.type, is_in_list) for each in kind}
        return {key: each for key, each in inner.items() if each is not None or not is_in_list}
    if isinstance(value, list) and hasattr(kind, "value_type"):
        return [_as_written(each, kind.value_type, is_in_list=True) for each in value]
    return value


def _readable(kind: Any) -> Any:
    """Returns the type without nanoseconds, which Python's times cannot hold."""
    if types.is_timestamp(kind):
        unit = "us" if kind.unit == "ns" else kind.unit
        return pyarrow.timestamp(unit, kind.tz and "+00:00")  # needs no table of time zones
    if types.is_time64(kind):
        return pyarrow.time64("us")
    if types.is_duration(kind):
        return pyarrow.duration("us")
    if types.is_struct(kind):
        return pyarrow.struct([each.with_type(_readable(each.type)) for each in kind])
    if types.is_list(kind) or types.is_large_list(kind):
        new = pyarrow.list_ if types.is_list(kind) else pyarrow.large_list
        return new(kind.value_field.with_type(_readable(kind.value_type)))
    return kind


def _value_or_none(scalar: Any) -> Any:
    try:
        return scalar.as_py()
    except OverflowError:
        return None


def _plain(value: Any) -> Any:
    match value:
        case bytes():
            try:
                return value.decode()
            except UnicodeDecodeError:  # such as an image: neither a text nor a field
                return b""
        case dict():
            return {key: _plain(inner) for key, inner in value.items()}
        case list():
            return list(map(_plain, value))
        case datetime.date() | datetime.time():
            return value.isoformat()
        case datetime.timedelta():
            return value.total_seconds()
        case Decimal():
            return int(value) if value.as_tuple().exponent == 0 else float(value)
        case UUID():
            return str(value)
    return value
