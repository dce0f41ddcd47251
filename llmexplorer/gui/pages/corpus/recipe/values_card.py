"""Make rules by looking: a histogram of any number, or the values of any other field."""

from typing import Any

import numpy as np
from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QKeyEvent, QShowEvent
from PySide6.QtWidgets import QComboBox, QWidget

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.units import counted
from llmexplorer.core.base.visible import visible
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.columns.registry import columns_of
from llmexplorer.core.columns.rule_syntax import Joined, Rule, parse_rule
from llmexplorer.core.recipe.explaining.distributions import (
    MOST_VALUES,
    Distribution,
    Histogram,
    Tally,
    distribution_of,
    dropped_counts,
)
from llmexplorer.core.recipe.outcome import Outcome
from llmexplorer.core.recipe.settings import Step
from llmexplorer.gui.pages.corpus.recipe import changes
from llmexplorer.gui.pages.corpus.recipe.histogram import HOW_TO, HistogramView
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.text_panel import FillButton
from llmexplorer.gui.widgets.controls import (
    STRETCH,
    column,
    label,
    named,
    row,
    set_margins,
    with_role,
    with_width,
    yielding_label,
)
from llmexplorer.gui.widgets.painting.picture import Key, Picture
from llmexplorer.gui.widgets.table_model import DISPLAY_ROLE, Index, RowsModel
from llmexplorer.gui.widgets.tables import Table
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_NO_COUNTS = np.zeros(0, np.int64)
_CHECK_ROLE = int(Qt.ItemDataRole.CheckStateRole)


class ValuesModel(RowsModel):
    """The commonest values of a column. One without its tick has a rule that drops it."""

    headings = ("Value", "Documents", "Kept")
    right_aligned = (1, 2)

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._tally: Tally | None = None
        self._dropped: Indices = _NO_COUNTS
        self._drop_rules: dict[Rule | Joined, str] = {}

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
            is_dropped = self._tally.rule(index.row()) in self._drop_rules
            return Qt.CheckState.Unchecked if is_dropped else Qt.CheckState.Checked
        return super().data(index, role)

    def setData(self, index: Index, value: Any, role: int = _CHECK_ROLE) -> bool:
        if role != _CHECK_ROLE or self._tally is None:
            return False
        rule, recipe = self._tally.rule(index.row()), self._state.recipe
        step = Step("drop_if", self._drop_rules.get(rule, str(rule)))
        is_ticked = Qt.CheckState(value) == Qt.CheckState.Checked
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


def _count(
    cache: ResultCache, name: str, known: Distribution | None, outcome: Outcome | None
) -> Work[tuple[Distribution, Indices]]:
    distribution = known or (yield from distribution_of(cache, name))
    return distribution, dropped_counts(distribution, outcome)


class ValuesPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._shown: Distribution | None = None
        self._is_stale = True
        self._names = with_width(named(QComboBox(), "values_of", "Show the values of"), 140)
        self._names.currentIndexChanged.connect(self._choose)
        self._hint = named(label(role="muted"), "values_hint", "")
        self._line = named(yielding_label(), "values_line", "")
        self._histogram = HistogramView()
        self._histogram.described.connect(self._describe)
        self._histogram.rule_made.connect(
            lambda rule: state.set_recipe(changes.with_threshold(state.recipe, rule))
        )
        self._model = ValuesModel(state)
        self._table = ValuesTable(self._model, "field_values", "Values, and whether each is kept")
        self._table.set_widths([0, 84, 72])
        follow_zoom(self, lambda: self._table.setMinimumHeight(px(76)))
        self._table.hide()
        heading = row(self._names, STRETCH, self._hint, FillButton(state, "values"), spacing=4)
        layout = column(heading, self._histogram, self._table, self._line, spacing=3)
        set_margins(layout, 12, 6, 10, 4)
        self.setLayout(layout)

        self._job = Job(self)
        self._job.failed.connect(self._fail)
        self._job.progressed.connect(self._show_progress)
        self._outcome = state.outcome
        state.corpus_changed.connect(self._take_corpus)
        state.recipe_changed.connect(self._take_recipe)
        self._take_corpus()

    def picture(self) -> Picture:
        settings = f"documents by {self._names.currentText()}"
        if isinstance(self._shown, Tally):
            return Picture(self._table, settings)
        legend = [Key("kept", lambda each: each.accent), Key("dropped", lambda each: each.faint)]
        return Picture(self._histogram, settings, legend)

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_stale:
            self._start()

    def _take_corpus(self) -> None:
        columns = columns_of(self._state.corpus)
        names = [name for name, each in columns.items() if each.kind != "text"]
        if names != list(map(self._names.itemData, range(self._names.count()))):
            chosen = self._names.currentData()
            with QSignalBlocker(self._names):
                self._names.clear()
                for name in names:
                    self._names.addItem(visible(name, " "), name)
                self._names.setCurrentIndex(max(0, self._names.findData(chosen)))
        self._choose()

    def _take_recipe(self) -> None:
        self._model.follow_recipe()
        if self._state.outcome is not self._outcome:
            self._start()

    def _choose(self) -> None:
        self._shown = None
        self._histogram.show_histogram(None, _NO_COUNTS)
        self._model.show_tally(None, _NO_COUNTS)
        self._hint.clear()
        self._describe()
        self._start()

    def _start(self) -> None:
        state, self._outcome = self._state, self._state.outcome
        self._is_stale = not (self.isVisible() and state.corpus.complete)
        if self._is_stale:
            self._job.cancel()
        else:
            cache, name = state.recipe_runner.cache, self._names.currentData()
            self._job.start(_count(cache, name, self._shown, state.outcome), self._show)

    def _show(self, result: tuple[Distribution, Indices]) -> None:
        shown, dropped = result
        self._shown, is_tally = shown, isinstance(shown, Tally)
        self._histogram.show_histogram(shown if isinstance(shown, Histogram) else None, dropped)
        self._model.show_tally(shown if isinstance(shown, Tally) else None, dropped)
        self._histogram.setVisible(not is_tally)
        self._table.setVisible(is_tally)
        hint = "untick to drop" if is_tally else "drag to make a rule"
        self._hint.setText(hint if len(shown.counts) > 1 else "")
        self._hint.setToolTip("" if is_tally else HOW_TO)
        self._describe()

    def _describe(self, text: str = "") -> None:
        with_role(self._line, "" if text else "muted").setText(
            visible(text or self._summary(), " ")
        )

    def _summary(self) -> str:
        shown = self._shown
        if shown is None:
            return "" if self._state.corpus.complete else "Shown once the corpus is read."
        if isinstance(shown, Tally):
            values = counted(len(shown.values), "value")
            if len(shown.values) == MOST_VALUES and shown.ungrouped:
                return f"The commonest {values}, of {counted(int(shown.counts.sum()), 'document')}"
            text = values
        else:
            text = counted(int(shown.counts.sum()), "document")
            text += ", on a log scale" if isinstance(shown, Histogram) and shown.is_log else ""
        return f"{text}; {shown.ungrouped:,} have none" if shown.ungrouped else text

    def _show_progress(self, progress: Progress) -> None:
        if progress.total:
            self._line.setText(f"{progress.stage}: {progress.fraction * 100:.0f} %")

    def _fail(self, error: ExplorerError) -> None:
        self._describe(error.problem.message)
