"""The flag that takes a stored setting back to its default, where no value could say so."""

from collections.abc import Iterable
from typing import Any

from llmexplorer.core.recipe.overriding import RECIPE_SETTINGS
from llmexplorer.core.recipe.settings import STORED_RECIPE
from llmexplorer.core.sources.options import STORED_READING

_RECIPE = {name: STORED_RECIPE.defaults[name] for name in RECIPE_SETTINGS}
# What each value of the flag sets.
_RESETS = {"recipe": _RECIPE} | {
    name.replace("_", "-"): {name: default}
    for name, default in {**_RECIPE, **STORED_READING.defaults}.items()
}


def add_reset_flag(parser: Any) -> None:
    parser.add_argument(
        "--reset",
        action="append",
        choices=_RESETS,
        metavar="NAME",
        help="forget what is stored for a reading or recipe flag, such as exclude or drop-if, or "
        "with 'recipe' for all its steps (may repeat)",
    )


def defaults_for(names: Iterable[str]) -> dict[str, Any]:
    return {setting: default for name in names for setting, default in _RESETS[name].items()}
