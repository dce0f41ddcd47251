"""The Parquet column for each key of the records: a type that loses none of its values."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import pyarrow
from pyarrow import types

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.exports.formats.documents.document_format import TEXT
from llmexplorer.core.exports.layout.record_store import MOST_KEYS, Record, Shape, as_column_value
from llmexplorer.core.sources.records.exact import Typed, as_json, with_leaves

_DEEPEST = 20  # readers of Parquet refuse a schema that is nested much deeper
_EXACT_IN_A_DOUBLE = 2**53
_SIMPLE = {str: pyarrow.string(), bool: pyarrow.bool_(), float: pyarrow.float64()}


class Form(Enum):
    AS_IN_ITS_TABLE = auto()
    INFERRED = auto()
    SPELLED = auto()  # cells of which only some are numbers
    JSON = auto()


@dataclass(frozen=True)
class Column:
    key: str
    kind: Any
    form: Form

    @property
    def name(self) -> str:
        return str(_encodable(self.key))

    def of(self, rows: Sequence[Record]) -> Any:
        values = [row.get(self.key) for row in rows]
        match self.form:
            case Form.AS_IN_ITS_TABLE:
                values = with_leaves(values, _raw)
            case Form.INFERRED:
                values = with_leaves(values, as_column_value)
            case Form.SPELLED:
                values = [None if each is None else str(each) for each in values]
            case Form.JSON:
                values = [None if each is None else as_json(each).decode() for each in values]
        try:
            return pyarrow.array(values, self.kind)
        except UnicodeEncodeError:
            return pyarrow.array(with_leaves(values, _encodable), self.kind)


def _raw(leaf: Any) -> Any:
    return leaf.raw if isinstance(leaf, Typed) else leaf


def _encodable(leaf: Any) -> Any:
    """Spells half a surrogate pair as JSON does, since UTF-8 cannot hold it."""
    return leaf.encode("utf-8", "backslashreplace").decode() if isinstance(leaf, str) else leaf


def columns_for(shape: Shape) -> list[Column]:
    if len(shape.keys) > MOST_KEYS:
        raise ExplorerError(
            f"The records have over {MOST_KEYS:,} different keys, which is the limit for the "
            f"columns of parquet. Use jsonl."
        )
    columns = [_column(key, inner) for key, inner in shape.keys.items()]
    return [Column(TEXT, pyarrow.string(), Form.INFERRED), *columns]


def _column(key: str, shape: Shape) -> Column:
    origin = next(iter(shape.origins))
    if len(shape.origins) == 1 and isinstance(origin, pyarrow.DataType):
        kind = origin.value_type if types.is_dictionary(origin) else origin
        # Arrow cannot build the first two from values, and Parquet cannot hold the others.
        if not any(
            word in str(kind) for word in ("extension<", "dictionary<", "struct<>", "_view")
        ):
            return Column(key, kind, Form.AS_IN_ITS_TABLE)
    if (kind := _type_of(shape)) is not None:
        return Column(key, kind, Form.INFERRED)
    return Column(key, pyarrow.string(), Form.SPELLED if shape.origins == {"CSV"} else Form.JSON)


def _type_of(shape: Shape, depth: int = 0) -> Any:
    """Returns the Arrow type that holds all these values, or None."""
    kinds = shape.kinds
    if not kinds:
        return pyarrow.null()
    if kinds == {int} and shape.least >= -(2**63) and shape.most < 2**63:
        return pyarrow.int64()
    if kinds == {int} and shape.least >= 0 and shape.most < 2**64:
        return pyarrow.uint64()
    if kinds == {int, float} and max(-shape.least, shape.most) <= _EXACT_IN_A_DOUBLE:
        return pyarrow.float64()
    if len(kinds) > 1 or depth > _DEEPEST:
        return None
    if shape.item:
        item = _type_of(shape.item, depth + 1)
        return None if item is None else pyarrow.list_(item)
    if 0 < len(shape.keys) <= MOST_KEYS:
        inner = [(key, _type_of(each, depth + 1)) for key, each in shape.keys.items()]
        fits = all(kind is not None and key == _encodable(key) for key, kind in inner)
        return pyarrow.struct(inner) if fits else None
    return _SIMPLE.get(next(iter(kinds)))
