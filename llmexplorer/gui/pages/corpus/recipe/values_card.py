"""Make rules by looking: a histogram of any number, or the values of any other field."""

import numpy as np
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QWidget

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.units import counted
from llmexplorer.core.base.visible import visible
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.columns.rules import names_of
from llmexplorer.core.recipe.explaining.distributions import (
    MOST_VALUES,
    Distribution,
    Histogram,
    Tally,
    distribution_of,
    dropped_counts,
)
from llmexplorer.core.recipe.outcome import Outcome
from llmexplorer.gui.pages.corpus.recipe import changes
from llmexplorer.gui.pages.corpus.recipe.histogram import HOW_TO, HistogramView
from llmexplorer.gui.pages.corpus.recipe.value_list import ValuesModel, ValuesTable
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.fill_button import FillButton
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
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_NO_COUNTS = np.zeros(0, np.int64)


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
        names = [name for name in names_of(self._state.corpus) if name != "text"]
        if names != list(map(self._names.itemData, range(self._names.count()))):
            chosen = self._names.currentData()
            self._names.blockSignals(True)
            self._names.clear()
            for name in names:
                self._names.addItem(visible(name, " "), name)
            self._names.setCurrentIndex(max(0, self._names.findData(chosen)))
            self._names.blockSignals(False)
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
