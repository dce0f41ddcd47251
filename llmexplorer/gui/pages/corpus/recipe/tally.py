"""The list of a column's commonest values."""

from typing import Any

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QKeyEvent

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.visible import visible
from llmexplorer.core.columns.rule_syntax import (
    Joined,
    Rule,
    alternatives_of,
    comparisons_of,
    parse_rule,
)
from llmexplorer.core.recipe.explaining.distributions import (
    Tally,
)
from llmexplorer.core.recipe.settings import Recipe, Step
from llmexplorer.gui.pages.corpus.recipe import changes
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.table_model import DISPLAY_ROLE, Index, RowsModel
from llmexplorer.gui.widgets.tables import Table

NO_COUNTS = np.zeros(0, np.int64)
_CHECK_ROLE = int(Qt.ItemDataRole.CheckStateRole)


def kept_values(recipe: Recipe, tally: Tally) -> dict[Step, list[Rule]]:
    """Returns the steps that only say which of these values to keep, each with those values."""
    listed, found = set(tally.rules), {}
    for text in recipe.in_effect().keep_if:
        rule = parse_rule(text)
        some = list(comparisons_of(rule))
        if listed.issuperset(some) and len(alternatives_of(rule)) == len(some):
            found[Step("keep_if", text)] = some
    return found


class ValuesModel(RowsModel):
    """The commonest values of a column. One without its tick has a rule that drops it."""

    headings = ("Value", "Documents", "Kept")
    right_aligned = (1, 2)

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._tally: Tally | None = None
        self._dropped: Indices = NO_COUNTS
        self._drop_rules: dict[Rule | Joined, str] = {}
        self._kept: dict[Step, list[Rule]] = {}

    def show_tally(self, tally: Tally | None, dropped: Indices) -> None:
        if tally is self._tally:
            self._dropped = dropped
        else:
            with self.resetting(len(tally.values) if tally else 0):
                self._tally, self._dropped = tally, dropped
        self.follow_recipe()

    def follow_recipe(self) -> None:
        self._drop_rules = {
            parse_rule(text): text for text in self._state.recipe.in_effect().drop_if
        }
        self._kept = kept_values(self._state.recipe, self._tally) if self._tally else {}
        if self.rowCount():
            self.dataChanged.emit(self.index(0, 0), self.index(self.rowCount() - 1, 2))

    def cell(self, row: int, column: int) -> str | int:
        assert self._tally is not None
        if column == 0:
            return visible(self._tally.values[row], " ") or '""'
        return int(self._tally.counts[row] - (self._dropped[row] if column == 2 else 0))

    def flags(self, index: Index) -> Qt.ItemFlag:
        flags = super().flags(index)
        return flags | Qt.ItemFlag.ItemIsUserCheckable if index.column() == 0 else flags

    def data(self, index: Index, role: int = DISPLAY_ROLE) -> Any:
        if role == _CHECK_ROLE and index.column() == 0 and self._tally:
            rule = self._tally.rule(index.row())
            is_dropped = rule in self._drop_rules or any(
                rule not in some for some in self._kept.values()
            )
            return Qt.CheckState.Unchecked if is_dropped else Qt.CheckState.Checked
        return super().data(index, role)

    def setData(self, index: Index, value: Any, role: int = _CHECK_ROLE) -> bool:
        if role != _CHECK_ROLE or self._tally is None:
            return False
        rule, recipe = self._tally.rule(index.row()), self._state.recipe
        step = Step("drop_if", self._drop_rules.get(rule, str(rule)))
        is_ticked = Qt.CheckState(value) == Qt.CheckState.Checked
        for keeping, some in self._kept.items():
            if is_ticked and rule not in some:
                wider = Step("keep_if", f"{keeping.value} or {rule}")
                recipe = changes.with_step(recipe, wider, keeping)
        self._state.set_recipe(
            recipe.without_step(step) if is_ticked else changes.with_step(recipe, step)
        )
        return True


class ValuesTable(Table):
    def sizeHint(self) -> QSize:
        return self.minimumSize()  # more would make its card scroll too

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:  # ticks the row, whichever column is current
            self.setCurrentIndex(self.currentIndex().siblingAtColumn(0))
        super().keyPressEvent(event)
