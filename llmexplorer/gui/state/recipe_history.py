"""The recipe's earlier forms, for Undo."""

from typing import NamedTuple

from llmexplorer.core.recipe.settings import Recipe


class _Change(NamedTuple):
    recipe_before: Recipe
    share_before: float
    share_after: float


class RecipeHistory:
    """A step may set the validation share as well, and then Undo takes back both."""

    def __init__(self) -> None:
        self._changes: list[_Change] = []

    def __bool__(self) -> bool:
        return bool(self._changes)

    def note(self, recipe_before: Recipe, share_before: float, share_after: float) -> None:
        self._changes.append(_Change(recipe_before, share_before, share_after))

    def forget(self) -> None:
        self._changes.clear()

    def go_back(self, share: float) -> tuple[Recipe, float]:
        """Returns the last recipe and its share. A share that was chosen since then stays."""
        last = self._changes.pop()
        return last.recipe_before, last.share_before if share == last.share_after else share
