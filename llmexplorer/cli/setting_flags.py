"""The flags that follow from the declared settings, and `--reset`, which undoes stored ones."""

import argparse
from collections.abc import Callable, Iterable
from typing import Any

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.problems import flag_name, flag_words
from llmexplorer.core.base.settings import Setting, settings_of
from llmexplorer.core.opening import SETTINGS
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sources.options import ReadingOptions

# argparse would take a value such as "-5:" or "--" for a flag, so we pass it behind a shield.
SHIELD = "\0"
# The flags whose values may start with a dash, and how many values each takes.
FREE_VALUES = {
    flag_name(name): len(setting.placeholder) if isinstance(setting.placeholder, tuple) else 1
    for name, setting in SETTINGS.items()
    if setting.takes_any_text
}
# The settings that each value of --reset takes back to their defaults.
_RESETS = {"recipe": list(settings_of(Recipe))} | {
    name.replace("_", "-"): [name] for name in (*settings_of(Recipe), *settings_of(ReadingOptions))
}


def value_type(parse: Callable[[str], object] = str) -> Callable[[str], object]:
    """Returns a `type` for argparse that takes the shield off, and keeps our error's words."""

    def parsed(text: str) -> object:
        try:
            return parse(text.removeprefix(SHIELD))
        except SettingError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    parsed.__name__ = parse.__name__  # argparse says "invalid int value"
    return parsed


def add_flags(group: Any, kind: type) -> None:
    for setting in settings_of(kind).values():
        add_flag(group, setting)


def add_flag(group: Any, setting: Setting) -> None:
    """Adds a setting's flag. It has no default, so that only a given flag overrides anything."""
    if setting.is_switch:
        _add_switch(group, setting)
        return
    meaning = setting.help
    if setting.repeats:
        meaning += " (may repeat)"
    elif setting.type is int:
        meaning += f" (default: {setting.default})"
    choices = (*setting.choices, "none") if setting.takes_none else setting.choices
    group.add_argument(
        flag_name(setting.name),
        action="append" if setting.repeats else "store",
        nargs=len(setting.placeholder) if isinstance(setting.placeholder, tuple) else None,
        type=value_type(setting.parse),
        choices=choices or None,
        metavar=setting.placeholder,
        help=meaning.replace("%", "%%"),
    )


def _add_switch(group: Any, setting: Setting) -> None:
    """Adds a flag for each way, since an export or a workspace may bring either."""
    for value, meaning in [(True, setting.help), (False, setting.off_help)]:
        (flag,), (opposite,) = flag_words(setting.name, value), flag_words(setting.name, not value)
        meaning = meaning.replace("%", "%%") or f"the opposite of {opposite} (the default)"
        group.add_argument(flag, dest=setting.name, action="store_const", const=value, help=meaning)


def add_reset_flag(group: Any) -> None:
    group.add_argument(
        "--reset",
        action="append",
        choices=_RESETS,
        metavar="NAME",
        help="forget what is stored for a reading or recipe flag, such as exclude or drop-if, or "
        "with 'recipe' for all its steps (may repeat)",
    )


def defaults_for(resets: Iterable[str]) -> dict[str, Any]:
    """Returns the overrides that these values of `--reset` stand for."""
    return {name: SETTINGS[name].default for reset in resets for name in _RESETS[reset]}
