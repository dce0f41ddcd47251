"""The fields of records, stored by column: a row for each text, and the strings end to end."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import repeat
from operator import is_not
from types import NoneType
from typing import Any

import numpy as np

from llmexplorer.core.base.arrays import Indices, Records
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.corpus.tables import Bytes, TableWriter
from llmexplorer.core.sources.report import FILES, Report
from llmexplorer.core.sources.texts import LONGEST_FIELD, MOST_FIELDS, Scalar

# A row's string runs from the `text_end` of the row before to its own.
CELL = np.dtype([("type", "u1"), ("number", "<f8"), ("text_end", "<i8")])
_EXACT_WHOLE = 2**53  # the largest that a float holds


class Type(IntEnum):
    LACKING = 0
    WHOLE = 1
    FRACTION = 2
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

    cells: Records
    text: Bytes

    def value(self, text_index: int) -> Scalar:
        if text_index >= len(self.cells):
            return None
        kind, number, end = self.cells[text_index].tolist()
        start = self.cells["text_end"][text_index - 1] if text_index else 0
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
        if kind in _NUMBER_TYPES:
            return list(self.cells["number"][rows].astype(_NUMBER_TYPES[kind]).tolist())
        ends, text = self.cells["text_end"], self.text.data
        spans = zip(np.where(rows, ends[rows - 1], 0).tolist(), ends[rows].tolist(), strict=True)
        strings = [str(text[start:end], "utf-8") for start, end in spans]
        return strings if kind == Type.TEXT else list(map(int, strings))


def _table_names(position: int) -> tuple[str, str]:
    return f"field-{position}", f"field-{position}-text"


def field_at(raw: Callable[[str], Bytes], position: int) -> Field:
    cells, text = (np.asarray(raw(name)) for name in _table_names(position))
    return Field(cells.view(CELL), text)


class FieldWriter:
    def __init__(self, writer: TableWriter, report: Report) -> None:
        self._writer, self._report = writer, report
        self._last_remarks: dict[str, str] = {}
        self.names: list[str] = []

    def add_values(self, name: str, first_text: int, values: Sequence[Scalar], source: str) -> None:
        cells, text, is_cut = _encoded(values)
        if is_cut:
            limit = f"{LONGEST_FIELD:,} characters"
            self._remark(
                f"Only the first {limit} of the field {name!r} are kept, in {FILES}.", source
            )
        if cells["type"].any():
            self.add_cells(name, first_text, cells, text, source)

    def add_cells(
        self, name: str, first_text: int, cells: Records, text: Bytes, source: str
    ) -> None:
        """Appends rows whose strings are `text`, after blank rows up to `first_text`."""
        if name not in self.names:
            if len(self.names) == MOST_FIELDS:
                self._remark(
                    f"Only the first {MOST_FIELDS} fields are kept: {FILES} has more.", source
                )
                return
            self.names.append(name)
        cells_name, text_name = _table_names(self.names.index(name))
        blank_count = first_text - self._writer.size_of(cells_name) // CELL.itemsize
        rows = np.zeros(blank_count + len(cells), CELL)
        rows[blank_count:].view(np.uint8)[:] = cells.view(np.uint8)  # quicker than field by field
        rows["text_end"] += self._writer.size_of(text_name)
        self._writer.append(cells_name, rows)
        self._writer.append(text_name, text)

    def _remark(self, message: str, source: str) -> None:
        if self._last_remarks.get(message) != source:  # once for each file
            self._last_remarks[message] = source
            self._report.remark(Problem(Kind.FIELD_LIMIT, message), source)


def _encoded(values: Sequence[Any]) -> tuple[Records, Bytes, bool]:
    """Returns the cells, their strings, and whether one of those was cut."""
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
    text, lengths, is_cut = _end_to_end(strings)
    if text:
        cells["text_end"][rows] = lengths
        cells["text_end"] = np.cumsum(cells["text_end"])
    return cells, np.frombuffer(text, np.uint8), is_cut


def _end_to_end(strings: Sequence[str]) -> tuple[bytes, list[int], bool]:
    """Returns the strings in UTF-8, the bytes of each, and whether one was cut."""
    lengths = list(map(len, strings))
    is_cut = max(lengths, default=0) > LONGEST_FIELD
    if not is_cut and (joined := "".join(strings)).isascii():
        return joined.encode(), lengths, False
    encoded = [string[:LONGEST_FIELD].encode("utf-8", "replace") for string in strings]
    return b"".join(encoded), list(map(len, encoded)), is_cut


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
        case float() if math.isfinite(value):
            return Type.FRACTION, value, ""
    return Type.LACKING, 0, ""
