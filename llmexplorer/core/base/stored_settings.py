"""Settings as they are stored in exports, workspaces and preferences.

What a stored file means must not depend on today's classes. So each kind of settings has a schema,
which lists the stored keys and what it means when one is missing. A field that a class gains is
not stored, and not looked for, until the schema lists it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Schema(Generic[T]):
    make: Callable[..., T]
    defaults: Mapping[str, Any]  # what a file means that lacks the key, so these never change
    nullable: tuple[str, ...] = ()  # the keys that may also be null

    def write(self, settings: T) -> dict[str, Any]:
        """Returns every setting as a plain value."""
        return {key: _plain(getattr(settings, key)) for key in self.defaults}

    def changed(self, settings: T) -> dict[str, Any]:
        """Returns the values that differ from the defaults."""
        values = {key: getattr(settings, key) for key in self.defaults}
        return {key: _plain(value) for key, value in values.items() if value != self.defaults[key]}

    def read(self, values: Any) -> T:
        """Builds the settings from JSON that anyone may have edited. Unknown keys are ignored."""
        if not isinstance(values, dict):
            raise TypeError(f"{values!r} is not an object")
        chosen = dict(self.defaults)
        for key in chosen.keys() & values.keys():
            is_left_open = values[key] is None and key in self.nullable
            if not is_left_open and not _is_like(values[key], chosen[key]):
                raise TypeError(f"{key} cannot be {values[key]!r}")
            chosen[key] = values[key]
        return self.make(**chosen)


def _plain(value: object) -> object:
    return list(map(_plain, value)) if isinstance(value, tuple) else value


def _is_like(value: object, default: object) -> bool:
    if default is None:  # an optional name, or several
        return value is None or isinstance(value, str | list)
    if isinstance(default, tuple):
        return isinstance(value, list)
    return isinstance(value, int | float if isinstance(default, float) else type(default))
