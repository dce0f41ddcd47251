"""Build a dataclass from JSON that anyone may have edited."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

T = TypeVar("T", bound="DataclassInstance")


def from_plain(kind: type[T], values: Any) -> T:
    """Unknown keys are ignored, and missing ones take their defaults. Raises on a wrong type."""
    if not isinstance(values, dict):
        raise TypeError(f"{values!r} is not an object")
    given = {}
    for field in fields(kind):
        if field.name in values:
            allowed: Any = int | float if field.type is float else field.type
            if not isinstance(values[field.name], allowed):
                raise TypeError(f"{field.name} cannot be {values[field.name]!r}")
            given[field.name] = values[field.name]
    return kind(**given)
