"""How a setting is declared, checked and stored.

A setting is one annotated field of `ReadingOptions`, `Recipe` or `SamplingSpec`. Its check, its
flag, its keyword and its stored key all follow from that field.

>>> @dataclass(frozen=True)
... class Cleaning:
...     keep_tags: Annotated[bool, Setting("leave the tags in", if_missing=True)] = False
...     __post_init__ = check_settings
>>> Schema(Cleaning).read({})  # a file from before the setting existed
Cleaning(keep_tags=True)
>>> Cleaning(keep_tags="yes")
Traceback (most recent call last):
llmexplorer.core.base.errors.SettingError: keep_tags must be true or false, not 'yes'.
"""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cache
from numbers import Integral
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeVar, get_args, get_origin

from llmexplorer.core.base.errors import SettingError

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Settings = TypeVar("Settings", bound="DataclassInstance")
Check = Callable[[str, Any], Any]  # takes the name and a value; returns it tidied, or raises
_THE_DEFAULT = object()


@dataclass(frozen=True)
class Setting:
    """What a field's name, type and default leave open. A field of type bool is a switch."""

    help: str = ""  # of the flag
    off_help: str = ""  # of the flag that turns a switch off
    label: str = ""  # of its control in the app, where the name will not do
    tooltip: str = ""  # of that control, where the help will not do
    choices: tuple[str, ...] = ()
    takes_none: bool = False  # the word "none" undoes a stored choice
    placeholder: str | tuple[str, ...] | None = None  # in the help: one for each value of the flag
    parse: Callable[[str], object] = str  # turns a word of the command into a value
    repeats: bool = False  # the flag may be given several times, and the value is a tuple
    takes_any_text: bool = False  # a value of the flag may start with a dash
    is_path: bool = False  # a workspace stores the values relative to itself
    check: Check | None = None  # in place of the check that the type and the choices imply
    if_missing: object = _THE_DEFAULT  # what a stored file means that lacks the key
    # `settings_of` fills these in from the field.
    name: str = ""
    type: Any = None
    default: Any = None

    @property
    def is_switch(self) -> bool:
        return self.type is bool or bool in get_args(self.type)

    def checked(self, value: Any) -> Any:
        """Returns the value in its one spelling, or raises `SettingError`."""
        if self.default is None and (value is None or (self.takes_none and value == "none")):
            return None
        if self.check:
            return self.check(self.name, value)
        if self.repeats:
            return as_strings(self.name, value)
        if self.is_switch and not isinstance(value, bool):
            raise SettingError(f"{self.name} must be true or false, not {value!r}.")
        if self.choices and value not in self.choices:
            raise SettingError(f"{self.name} must be {' or '.join(self.choices)}, not {value!r}.")
        return value


@cache
def settings_of(kind: type) -> Mapping[str, Setting]:
    """Returns the settings that a dataclass declares, by name and in the order of its fields."""
    found = {}
    for each in fields(kind):
        if get_origin(each.type) is Annotated:
            value_type, setting, *_ = get_args(each.type)
            found[each.name] = replace(
                setting, name=each.name, type=value_type, default=each.default
            )
    return found


def check_settings(settings: Any) -> None:
    """Checks and tidies each declared field of a frozen dataclass, from its `__post_init__`."""
    for name, setting in settings_of(settings.__class__).items():
        object.__setattr__(settings, name, setting.checked(getattr(settings, name)))


def with_values(settings: Settings, values: Mapping[str, Any]) -> Settings:
    """Returns a copy of the settings with those of `values` that are their own."""
    own = settings_of(settings.__class__)
    return replace(settings, **{name: values[name] for name in own if name in values})


def whole_number(lowest: int, highest: int) -> Check:
    def check(name: str, value: Any) -> int:
        is_whole = isinstance(value, int | Integral) and not isinstance(value, bool)
        if not is_whole or not lowest <= value <= highest:
            raise SettingError(
                f"{name} must be a whole number from {lowest:,} to {highest:,}, not {value!r}."
            )
        return int(value)  # NumPy's would overflow

    return check


def as_strings(name: str, value: object) -> tuple[str, ...]:
    """Returns a setting that may repeat as a tuple, whether it was given once or as a list."""
    values = [] if value is None else [value] if isinstance(value, str | os.PathLike) else value
    if not isinstance(values, list | tuple) or not all(
        isinstance(each, str | os.PathLike) for each in values
    ):
        raise SettingError(f"{name} must be a string or a list of strings, not {value!r}.")
    return tuple(map(os.fspath, values))


class Schema(Generic[Settings]):
    """A dataclass as JSON, in exports, workspaces and preferences: one key for each field.

    A missing key means the default. So whoever changes a default gives the old one as `if_missing`.
    """

    def __init__(self, kind: type[Settings]) -> None:
        self.make: Callable[..., Settings] = kind
        self.defaults: dict[str, Any] = {each.name: each.default for each in fields(kind)}
        self.if_missing = dict(self.defaults)
        self._amounts = set()  # the keys that hold a whole number or null
        for name, setting in settings_of(kind).items():
            if setting.if_missing is not _THE_DEFAULT:
                self.if_missing[name] = setting.if_missing
            if int in get_args(setting.type):
                self._amounts.add(name)

    def write(self, settings: Settings) -> dict[str, Any]:
        """Returns every setting as a plain value."""
        return {key: _plain(getattr(settings, key)) for key in self.defaults}

    def write_briefly(self, settings: Settings) -> dict[str, Any]:
        """Returns the plain values without which `read` would not give these settings back."""
        return self._other_than(self.if_missing, settings)

    def changed(self, settings: Settings) -> dict[str, Any]:
        """Returns the plain values that differ from the defaults: what a user has to give."""
        return self._other_than(self.defaults, settings)

    def _other_than(self, usual: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
        values = {key: getattr(settings, key) for key in usual}
        return {key: _plain(value) for key, value in values.items() if value != usual[key]}

    def read(self, values: Any) -> Settings:
        """Builds the settings from JSON that anyone may have edited. Unknown keys are ignored."""
        if not isinstance(values, dict):
            raise TypeError(f"{values!r} is not an object")
        chosen = dict(self.if_missing)
        for key in chosen.keys() & values.keys():
            example = 0 if key in self._amounts else chosen[key]
            is_left_open = values[key] is None and self.defaults[key] is None
            if not is_left_open and not _is_like(values[key], example):
                raise TypeError(f"{key} cannot be {values[key]!r}")
            chosen[key] = values[key]
        return self.make(**chosen)


def _plain(value: object) -> object:
    return list(map(_plain, value)) if isinstance(value, tuple) else value


def _is_like(value: object, example: object) -> bool:
    if example is None:  # an optional name, or several
        return isinstance(value, str | list)
    if isinstance(example, tuple):
        return isinstance(value, list)
    return isinstance(value, int | float if isinstance(example, float) else type(example))
