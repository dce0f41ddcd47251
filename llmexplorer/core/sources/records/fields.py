"""The fields of records, by column: their scalar values other than the text."""

import math
import re
from collections.abc import Collection
from itertools import chain, repeat
from typing import Any

from llmexplorer.core.sources.records.parsed import floats_among, folded
from llmexplorer.core.sources.texts import Scalar

MOST_FIELDS = 1024
_MOST_NAMES = 2 * MOST_FIELDS  # more than are stored, so that whoever stores them sees the excess
_KEPT_AS_THEY_ARE = {str, int, bool, type(None)}
_NEVER_LOST = {*_KEPT_AS_THEY_ARE, float, dict}  # but for infinity
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,300})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_COMMA_NUMBER = re.compile(r"[-+]?[0-9]{1,300},[0-9]+(?:[eE][-+]?[0-9]{1,2})?")
_NOTHING: dict[str, Any] = {}


class SpelledNumber(float):
    """A cell's number that Python would write otherwise, such as 3.10 or 10,5."""

    __slots__ = ("spelling",)

    def __init__(self, number: float, spelling: str) -> None:
        self.spelling = spelling

    def __new__(cls, number: float, spelling: str = "") -> "SpelledNumber":
        return super().__new__(cls, number)


class FieldCollector:
    """Takes the fields out of one file's records. Names past a limit are passed over."""

    def __init__(self, used: Collection[str], are_cells: bool, delimiter: str = "") -> None:
        self._spellings = set(used)
        self._used = set(map(folded, used))  # for the text
        self._are_cells = are_cells
        self._cell_value = _semicolon_cell_value if delimiter == ";" else _cell_value
        self._names: set[str] = set()
        self.strings: dict[str, None] = {}
        self.unkept: dict[str, None] = {}  # keys with a value that is neither text nor field

    def of(self, records: list[dict[str, Any]], prefix: str = "") -> dict[str, list[Scalar]]:
        columns: dict[str, list[Scalar]] = {}
        for key in dict.fromkeys(chain.from_iterable(records)):
            name = prefix + key
            if folded(name) in self._used:
                if name not in self._spellings and _has_twin(key, records):
                    self._leave_out(name)
                continue
            if not self._admits(name):
                self._leave_out(name)
                continue
            values: list[Any] = list(map(dict.get, records, repeat(key)))
            kinds = set(map(type, values))
            if dict in kinds:
                inner = [value if type(value) is dict else _NOTHING for value in values]
                for inner_name, column in self.of(inner, f"{name}.").items():
                    self._add(columns, inner_name, column)
            if self._are_cells:
                values = list(map(self._cell_value, values))
            elif not _are_scalars(values, kinds):
                if not kinds <= _NEVER_LOST or math.inf in values or -math.inf in values:
                    self._leave_out(name)
                values = list(map(_scalar, values))
            if values.count(None) < len(values):
                self._add(columns, name, values)
                if str in kinds:
                    self.strings[name] = None
        return columns

    def _admits(self, name: str) -> bool:
        if len(self._names) < _MOST_NAMES:
            self._names.add(name)
        return name in self._names

    def _add(self, columns: dict[str, list[Scalar]], name: str, values: list[Scalar]) -> None:
        """Adds a column. One record may have the key "a.b" where another has "b" inside "a"."""
        if name in columns:
            pairs = list(zip(columns[name], values, strict=True))
            if any(None not in pair for pair in pairs):
                self._leave_out(name)
            values = [new if old is None else old for old, new in pairs]
        columns[name] = values

    def _leave_out(self, name: str) -> None:
        if len(self.unkept) < _MOST_NAMES:
            self.unkept[name] = None


def _has_twin(key: str, records: list[dict[str, Any]]) -> bool:
    """Tells whether a record has this key beside one that is compared alike: Text and text."""
    keys = set(chain.from_iterable(records)) - {key}
    twins = [other for other in keys if folded(other) == folded(key)]
    return any(key in record and twin in record for twin in twins for record in records)


def _are_scalars(values: list[Any], kinds: set[type]) -> bool:
    """Tells whether every value is sure to be a field as it stands."""
    if not kinds - {float} <= _KEPT_AS_THEY_ARE:
        return False
    return float not in kinds or math.isfinite(sum(floats_among(values)))


def _scalar(value: Any) -> Scalar:
    if isinstance(value, float):
        return value if math.isfinite(value) else None  # NaN is how pandas writes a gap
    return value if isinstance(value, str | int) else None


def _cell_value(cell: str | None) -> Scalar:
    match = _JSON_NUMBER.fullmatch(cell) if cell else None
    if not match:
        return cell
    spelling = match[0]
    if not match.lastindex and spelling != "-0":
        return int(spelling)
    number = float(spelling)
    if not math.isfinite(number):
        return cell
    return number if repr(number) == spelling else SpelledNumber(number, spelling)


def _semicolon_cell_value(cell: str | None) -> Scalar:
    """Spreadsheets separate by semicolons where the comma is the decimal mark."""
    if cell and _COMMA_NUMBER.fullmatch(cell.strip()):
        return SpelledNumber(float(cell.replace(",", ".")), cell)
    return _cell_value(cell)
