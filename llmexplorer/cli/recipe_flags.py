"""The flags that make a recipe."""

import argparse
from collections.abc import Callable

from llmexplorer.core.base.problems import flag_name
from llmexplorer.core.recipe.settings import DEDUPES, SPLITS

_REPEATED = {
    "keep_if": ("RULE", "keep only the documents for which it holds"),
    "drop_if": ("RULE", "drop the documents for which it holds"),
    "decontaminate": ("PATH", "drop the documents that share 13 words in a row with this test set"),
    "validation_from": ("PATH", "hold out these files, in place of --validation"),
}
# How many values each takes that may start with a dash.
FREE_VALUES = {**dict.fromkeys(map(flag_name, _REPEATED), 1), "--weight": 2}


def add_recipe_flags(parser: argparse.ArgumentParser, free_text: Callable[[str], object]) -> None:
    group = parser.add_argument_group(
        "recipe", "A RULE is NAME OP VALUE, such as 'tokens < 20' or 'text ~ cookie'."
    )
    for name, (placeholder, meaning) in _REPEATED.items():
        group.add_argument(
            flag_name(name),
            action="append",
            type=free_text,
            metavar=placeholder,
            help=f"{meaning} (may repeat)",
        )
    group.add_argument(
        "--dedupe", choices=(*DEDUPES, "none"), help="keep the first of each group of copies"
    )
    group.add_argument("--split-by", choices=SPLITS, help="how --validation cuts (default: tokens)")
    group.add_argument(
        "--weight",
        action="append",
        nargs=2,
        type=free_text,
        metavar=("RULE", "W"),
        help="use these training documents W times, such as 2 or 0.5 (may repeat)",
    )
    group.add_argument(
        "--shuffle-documents",
        action=argparse.BooleanOptionalAction,
        help="order the training documents by the seed",
    )
