"""The fields of records, stored by column: a row for each text, and the strings end to end."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import repeat
from operator import is_not
from types import NoneType
from typing import Any

import numpy as np

from llmexplorer.core.base.arrays import Indices, Records
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.corpus.tables import Bytes, TableWriter
from llmexplorer.core.sources.records.fields import MOST_FIELDS, SpelledNumber
from llmexplorer.core.sources.report import FILES, Report
from llmexplorer.core.sources.texts import Scalar

# A row's string runs from the `text_end` of the row before to its own.
CELL = np.dtype([("type", "u1"), ("number", "<f8"), ("text_end", "<i8")])
_EXACT_WHOLE = 2**53  # the largest that a float holds
_MOST_WAITING_BYTES = 1 << 24
_BLANKS_AT_ONCE = 1 << 19


class Type(IntEnum):
    LACKING = 0
    WHOLE = 1
    FRACTION = 2  # its string, if any, is how it was spelled
    LONG_WHOLE = 3  # its digits are its string
    TRUTH = 4
    TEXT = 5


_NUMBER_TYPES: dict[int, str] = {Type.WHOLE: "int64", Type.FRACTION: "float64", Type.TRUTH: "bool"}


def cell_value(kind: int, number: float, string: Bytes) -> Scalar:
    """Returns what a cell of this `Type` stands for.

    >>> [cell_value(kind, 1.0, np.empty(0, np.uint8)) for kind in (Type.WHOLE, Type.TRUTH)]
    [1, True]
    """
    match kind:
        case Type.WHOLE:
            return int(number)
        case Type.FRACTION:
            return float(number)
        case Type.TRUTH:
            return bool(number)
        case Type.LONG_WHOLE:
            return int(string.tobytes())
        case Type.TEXT:
            return string.tobytes().decode("utf-8", "surrogateescape")
    return None


@dataclass(frozen=True, eq=False)
class Field:
    """One field. The texts after its last row lack it."""

    raw: Callable[[str], Bytes]
    position: int

    # Not kept, since each mapped table holds a file open and there may be many fields.
    @property
    def cells(self) -> Records:
        return np.asarray(self.raw(_table_names(self.position)[0])).view(CELL)

    @property
    def text(self) -> Bytes:
        return np.asarray(self.raw(_table_names(self.position)[1]))

    @cached_property
    def _has_text(self) -> bool:
        """Among words, a number stays as it was spelled: the version 3.10 is not 3.1."""
        is_filled = np.diff(self.cells["text_end"], prepend=0) > 0
        return bool((is_filled & (self.cells["type"] == Type.TEXT.value)).any())

    def value(self, text_index: int) -> Scalar:
        if text_index >= len(self.cells):
            return None
        kind, number, end = self.cells[text_index].tolist()
        start = self.cells["text_end"][text_index - 1] if text_index else 0
        if kind == Type.FRACTION and start < end and self._has_text:
            kind = Type.TEXT
        return cell_value(kind, number, self.text[start:end])

    def values(self, text_indices: Indices) -> list[Scalar]:
        """Returns the `value` of each of many texts. Those of one type are converted together."""
        values = np.full(len(text_indices), None)
        places = np.flatnonzero(text_indices < len(self.cells))
        kinds = self.cells["type"][text_indices[places]]
        for kind in set(kinds.tolist()) - {Type.LACKING}:
            alike = places[kinds == kind]
            values[alike] = self._values_of_type(kind, text_indices[alike])
        return list(values.tolist())

    def _values_of_type(self, kind: int, rows: Indices) -> Sequence[Scalar]:
        if kind == Type.FRACTION and len(self.text) and self._has_text:
            return list(map(self.value, rows.tolist()))
        if kind in _NUMBER_TYPES:
            return list(self.cells["number"][rows].astype(_NUMBER_TYPES[kind]).tolist())
        ends, text = self.cells["text_end"], self.text.data
        spans = zip(np.where(rows, ends[rows - 1], 0).tolist(), ends[rows].tolist(), strict=True)
        strings = [str(text[start:end], "utf-8") for start, end in spans]
        return strings if kind == Type.TEXT else list(map(int, strings))


def _table_names(position: int) -> tuple[str, str]:
    return f"field-{position}", f"field-{position}-text"


def field_at(raw: Callable[[str], Bytes], position: int) -> Field:
    return Field(raw, position)


class FieldWriter:
    def __init__(self, writer: TableWriter, report: Report) -> None:
        self._writer, self._report = writer, report
        self._last_remarks: dict[str, str] = {}
        self._positions: dict[str, int] = {}
        self._waiting_bytes = 0
        self.names: list[str] = []

    def add_values(self, name: str, first_text: int, values: Sequence[Scalar], source: str) -> None:
        cells, text = _encoded(values)
        if cells["type"].any():
            self.add_cells(name, first_text, cells, text, source)

    def add_cells(
        self, name: str, first_text: int, cells: Records, text: Bytes, source: str
    ) -> None:
        """Appends rows whose strings are `text`, after blank rows up to `first_text`."""
        if name not in self._positions:
            if len(self.names) == MOST_FIELDS:
                message = f"Rules can name only the first {MOST_FIELDS:,} fields: {FILES} has more."
                self._remark(message, source)
                return
            self._positions[name] = len(self.names)
            self.names.append(name)
        cells_name, text_name = _table_names(self._positions[name])
        text_start = self._writer.size_of(text_name)
        for first in range(
            self._writer.size_of(cells_name) // CELL.itemsize, first_text, _BLANKS_AT_ONCE
        ):
            blanks = np.zeros(min(_BLANKS_AT_ONCE, first_text - first), CELL)
            blanks["text_end"] = text_start
            self._append(cells_name, blanks)
        rows = cells.view(np.uint8).copy().view(CELL)  # quicker than field by field
        rows["text_end"] += text_start
        self._append(cells_name, rows)
        self._append(text_name, text)

    def _append(self, table: str, array: Records | Bytes) -> None:
        self._writer.append(table, array)
        self._waiting_bytes += array.nbytes
        if self._waiting_bytes > _MOST_WAITING_BYTES:
            self._writer.flush()
            self._waiting_bytes = 0

    def _remark(self, message: str, source: str) -> None:
        if self._last_remarks.get(message) != source:  # once for each file
            self._last_remarks[message] = source
            self._report.remark(Problem(Kind.FIELD_LIMIT, message), source)


def _encoded(values: Sequence[Any]) -> tuple[Records, Bytes]:
    """Returns the cells and their strings."""
    cells, types = np.zeros(len(values), CELL), set(map(type, values))
    rows: slice | Indices = slice(None)
    if NoneType in types:
        rows = np.flatnonzero(list(map(is_not, values, repeat(None))))
        values, types = list(map(values.__getitem__, rows.tolist())), types - {NoneType}
    strings: Sequence[str] = ()
    if types == {str}:  # the usual columns are of one type, and need no loop
        cells["type"][rows], strings = Type.TEXT, values
    elif types == {float}:
        cells["number"][rows] = values
        cells["type"][rows] = np.where(np.isfinite(cells["number"][rows]), Type.FRACTION, 0)
    elif types == {int} and min(values) >= -_EXACT_WHOLE and max(values) <= _EXACT_WHOLE:
        cells["type"][rows], cells["number"][rows] = Type.WHOLE, values
    elif values:
        kinds, numbers, strings = zip(*map(_cell_of, values), strict=True)
        cells["type"][rows], cells["number"][rows] = kinds, numbers
    text, lengths = _end_to_end(strings)
    if text:
        cells["text_end"][rows] = lengths
        cells["text_end"] = np.cumsum(cells["text_end"])
    return cells, np.frombuffer(text, np.uint8)


def _end_to_end(strings: Sequence[str]) -> tuple[bytes, list[int]]:
    """Returns the strings in UTF-8, and the bytes of each."""
    if (joined := "".join(strings)).isascii():
        return joined.encode(), list(map(len, strings))
    encoded = [string.encode("utf-8", "replace") for string in strings]
    return b"".join(encoded), list(map(len, encoded))


def _cell_of(value: Scalar) -> tuple[Type, float, str]:
    match value:
        case str():
            return Type.TEXT, 0, value
        case bool():
            return Type.TRUTH, value, ""
        case int() if abs(value) <= _EXACT_WHOLE:
            return Type.WHOLE, value, ""
        case int() if abs(value) < 1e300:
            return Type.LONG_WHOLE, float(value), str(value)
        case SpelledNumber() if math.isfinite(value):
            return Type.FRACTION, value, value.spelling
        case float() if math.isfinite(value):
            return Type.FRACTION, value, ""
    return Type.LACKING, 0, ""
