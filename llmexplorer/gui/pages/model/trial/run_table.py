"""A row for each run, with the means over its seeds."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor

from llmexplorer.core.base.visible import visible
from llmexplorer.core.trial.runs import Run, names_of
from llmexplorer.gui.pages.model.trial.curves import run_colour
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import plain_tooltip
from llmexplorer.gui.widgets.table_model import DISPLAY_ROLE, Index, RowsModel

WIDTHS = 30, 0, 120, 120, 110, 76, 64
LESSER = 6, 2, 5


class RunRows(RowsModel):
    headings = "", "Run", "best validation", "last validation", "last training", "epochs", "seeds"
    right_aligned = 2, 3, 4, 5, 6

    def __init__(self) -> None:
        super().__init__()
        self._runs: Sequence[Run] = ()
        self._cells: list[tuple[str, ...]] = []

    def show_runs(self, runs: Sequence[Run]) -> None:
        if runs is self._runs:
            return
        cells = [_cells_of(run, name) for run, name in zip(runs, names_of(runs), strict=True)]
        if len(runs) != len(self._runs):
            with self.resetting(len(runs)):
                self._runs, self._cells = runs, cells
        elif runs:
            self._runs, self._cells = runs, cells
            self.dataChanged.emit(self.index(0, 0), self.index(len(runs) - 1, len(WIDTHS) - 1))

    def cell(self, row: int, column: int) -> str:
        return self._cells[row][column]

    def data(self, index: Index, role: int = DISPLAY_ROLE) -> Any:
        if role == Qt.ItemDataRole.ForegroundRole and index.column() == 0:
            return QColor(run_colour(index.row(), theme.current()))
        if role == Qt.ItemDataRole.ToolTipRole and index.isValid():
            lines = self.cell(index.row(), 1), *self._runs[index.row()].notes
            return plain_tooltip("\n".join(lines), wrap=True)
        return super().data(index, role)


def _cells_of(run: Run, name: str) -> tuple[str, ...]:
    curve = run.mean_curve
    last = curve[-1]
    return (
        "■",
        visible(name, " ") + ("" if run.has_all_steps else f" · {last.step:,} steps so far"),
        f"{min(point.validation_loss for point in curve):.2f}",
        f"{last.validation_loss:.2f}",
        "masked" if last.train_loss is None else f"{last.train_loss:.2f}",
        f"{last.epoch:,.1f}" if last.epoch >= 1 else f"{last.epoch:.2g}",
        str(len(run.longest_curves)),
    )
