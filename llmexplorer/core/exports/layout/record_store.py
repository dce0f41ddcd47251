"""The records of a corpus, set aside on disk so that an export can take them in any order."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain
from pathlib import Path
from types import NoneType
from typing import Any

import numpy as np

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.sources.records.exact import Spelled, Typed, is_json_number

Record = dict[str, Any]
# Where a text's record lies. A text that has none has the size 0.
PLACE = np.dtype([("file", "<i4"), ("start", "<i8"), ("size", "<i8")])
MOST_KEYS = 2000  # in one object, over all records; more are data, not names


@dataclass
class Shape:
    """What stands at one place in any of the records."""

    kinds: set[type] = field(default_factory=set)
    least: int = 0  # of the integers
    most: int = 0
    keys: dict[str, "Shape"] = field(default_factory=dict)
    item: "Shape | None" = None
    # Only for a column: each Arrow type that it has had, "CSV" or "JSON".
    origins: set[Any] = field(default_factory=set)

    def add(self, values: Sequence[Any]) -> None:
        kinds = set(map(type, values)) - {NoneType}
        if kinds & {Typed, Spelled}:
            values = list(map(as_column_value, values))
            kinds = set(map(type, values)) - {NoneType}
        self.kinds |= kinds
        if int in kinds:
            integers = [each for each in values if type(each) is int]
            self.least, self.most = min(self.least, *integers), max(self.most, *integers)
        if list in kinds:
            self.item = self.item or Shape()
            self.item.add(list(chain.from_iterable(v for v in values if type(v) is list)))
        if dict in kinds:
            for key, column in columns_of([v for v in values if type(v) is dict]).items():
                self._inner(key).add(column)

    def merge(self, other: "Shape") -> None:
        self.kinds |= other.kinds
        self.origins |= other.origins
        self.least, self.most = min(self.least, other.least), max(self.most, other.most)
        if other.item:
            self.item = self.item or Shape()
            self.item.merge(other.item)
        for key, inner in other.keys.items():
            self._inner(key).merge(inner)

    def _inner(self, key: str) -> "Shape":
        if key not in self.keys and len(self.keys) > MOST_KEYS:
            return Shape()  # one key too many tells that there are more
        return self.keys.setdefault(key, Shape())


def columns_of(records: Sequence[Record]) -> dict[str, list[Any]]:
    """Returns the values that each key has."""
    columns: dict[str, list[Any]] = {}
    for record in records:
        for key, value in record.items():
            columns.setdefault(key, []).append(value)
    return columns


def as_column_value(leaf: Any) -> Any:
    """Returns a plain value, unless it is a number that a double would change."""
    if isinstance(leaf, Typed):
        return leaf.plain
    if not isinstance(leaf, Spelled):
        return leaf
    number = float(leaf)
    if not is_json_number(leaf):
        return number
    has_usual_exponent = len(leaf.spelling.lower().partition("e")[2]) < 6  # as Decimal needs
    return (
        number if has_usual_exponent and Decimal(leaf.spelling) == Decimal(repr(number)) else leaf
    )


@dataclass(frozen=True)
class RecordStore:
    """It holds only paths, so that it can travel to a cluster's workers."""

    files: Sequence[Path] = ()  # of pickles end to end, which this export wrote
    places: Path | None = None  # a PLACE for each text; None where no text has a record
    shape: Shape = field(default_factory=Shape)

    def records(self, text_indices: Indices) -> list[Record]:
        found: list[Record] = [{} for _ in text_indices]
        if self.places is None:
            return found
        places = np.memmap(self.places, PLACE, "r")[text_indices]
        for number in np.unique(places["file"][places["size"] > 0]).tolist():
            own = np.flatnonzero((places["file"] == number) & (places["size"] > 0))
            with self.files[number].open("rb") as file:
                for at, (_, start, size) in zip(own.tolist(), places[own].tolist(), strict=True):
                    file.seek(start)
                    found[at] = pickle.loads(file.read(size))
        return found

    def sizes(self, text_indices: Indices) -> Indices:
        """Returns the bytes of each record."""
        if self.places is None:
            return np.zeros(len(text_indices), np.int64)
        return np.array(np.memmap(self.places, PLACE, "r")["size"][text_indices])
