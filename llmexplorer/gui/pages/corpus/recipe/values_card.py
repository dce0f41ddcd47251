"""Make rules by looking: a histogram of any number, or the values of any other field."""

from PySide6.QtCore import QPoint
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.units import counted
from llmexplorer.core.base.visible import visible
from llmexplorer.core.base.work import Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.columns.registry import LOSS, measured
from llmexplorer.core.columns.rule_syntax import Rule, parse_rule
from llmexplorer.core.recipe.explaining.distributions import (
    MOST_VALUES,
    Distribution,
    Histogram,
    Tally,
    distribution_of,
    dropped_counts,
)
from llmexplorer.core.recipe.explaining.thresholds import Ranking, ranking_of
from llmexplorer.core.recipe.outcome import Outcome
from llmexplorer.core.recipe.settings import Step
from llmexplorer.gui.pages.corpus.recipe import changes
from llmexplorer.gui.pages.corpus.recipe.presets import with_dragged
from llmexplorer.gui.pages.corpus.recipe.tally import (
    NO_COUNTS,
    ValuesModel,
    ValuesTable,
    kept_values,
)
from llmexplorer.gui.pages.corpus.values.column_box import ColumnBox
from llmexplorer.gui.pages.corpus.values.either_side import EitherSide
from llmexplorer.gui.pages.corpus.values.histogram import HOW_TO, Cut, HistogramView
from llmexplorer.gui.pages.corpus.values.progress import SlowProgress
from llmexplorer.gui.pages.page import Page
from llmexplorer.gui.state.model.loss_column import column_cache, columns_in
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.text_panel import FillButton
from llmexplorer.gui.widgets.controls import (
    STRETCH,
    button,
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

_LONGEST_VALUE = 18


def _count(
    cache: ResultCache,
    name: str,
    known: Distribution | None,
    ranking: Ranking | None,
    outcome: Outcome | None,
) -> Work[tuple[Distribution, Ranking | None, Indices]]:
    distribution = known or (yield from distribution_of(cache, name))
    if ranking is None and isinstance(distribution, Histogram):
        ranking = yield from ranking_of(cache, name)
    return distribution, ranking, dropped_counts(distribution, outcome)


class ValuesPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._shown: Distribution | None = None
        self._ranking: Ranking | None = None
        self._is_stale = True
        self._job = Job(self)
        self._names = with_width(ColumnBox("values_of", "Show the values of"), 160)
        self._meaning = named(label(role="muted", wrap=True), "values_meaning", "")
        self._again = button("Stopped. Start again", self._choose, "link")
        self._only = named(button("", self._keep_only, "small"), "keep_only", "")
        self._either_side = EitherSide(state)
        self._either_side.setParent(self)
        self._names.currentIndexChanged.connect(self._choose)
        self._hint = named(label(role="muted"), "values_hint", "")
        self._line = named(yielding_label(), "values_line", "")
        self._histogram = HistogramView()
        self._histogram.described.connect(self._describe)
        self._histogram.aimed.connect(self._show_either_side)
        self._histogram.rule_made.connect(self._take_threshold)
        self._model = ValuesModel(state)
        self._table = ValuesTable(self._model, "field_values", "Values, and whether each is kept")
        self._table.set_widths([0, 84, 72])
        follow_zoom(self, lambda: self._table.setMinimumHeight(px(76)))
        self._table.hide()
        self._table.selectionModel().currentChanged.connect(self._offer_to_keep_only)
        heading = row(self._names, STRETCH, self._hint, FillButton(state, "values"), spacing=4)
        progress, ending = (
            SlowProgress(self._job, self._stop),
            row(self._line, self._again, self._only),
        )
        parts = heading, self._meaning, progress, self._histogram, self._table, ending
        self._layout = layout = column(*parts, spacing=3)
        layout.setStretchFactor(self._histogram, 1)
        layout.setStretchFactor(self._table, 1)
        set_margins(layout, 12, 6, 10, 4)
        self.setLayout(layout)

        self._job.failed.connect(self._fail)
        self._outcome, self._scorer = state.outcome, column_cache(state).scorer
        state.corpus_changed.connect(self._take_corpus)
        state.recipe_changed.connect(self._take_recipe)
        for event in (state.model_changed, state.sampling_changed, state.recipe_changed):
            event.connect(self._take_scorer)
        state.requests.show_values.connect(self._show_column)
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
        self._list_columns()
        self._choose()

    def _list_columns(self) -> None:
        columns = columns_in(self._state).items()
        self._names.show_columns({name: each for name, each in columns if each.kind != "text"})

    def _take_scorer(self) -> None:
        """Another model or max_length gives other losses."""
        scorer = column_cache(self._state).scorer
        if scorer != self._scorer:
            self._scorer, name = scorer, self._names.currentData()
            self._list_columns()
            if columns_in(self._state).get(name, LOSS) == LOSS:
                self._choose()

    def _take_recipe(self) -> None:
        self._model.follow_recipe()
        if self._state.outcome is not self._outcome and self._again.isHidden():
            self._start()

    def _choose(self) -> None:
        self._shown = self._ranking = None
        name = self._names.currentData()
        self._meaning.setText(self._names.meaning_of(name))
        self._meaning.setVisible(columns_in(self._state)[name] in measured())
        self._again.hide()
        self._only.hide()
        self._histogram.show_histogram(None, NO_COUNTS)
        self._model.show_tally(None, NO_COUNTS)
        self._hint.clear()
        self._describe()
        self._start()

    def _start(self) -> None:
        state, self._outcome = self._state, self._state.outcome
        self._is_stale = not (self.isVisible() and state.corpus.complete)
        if self._is_stale:
            self._job.cancel()
        else:
            cache, name = column_cache(state), self._names.currentData()
            work = _count(cache, name, self._shown, self._ranking, state.outcome)
            self._job.start(work, self._show)

    def _show(self, result: tuple[Distribution, Ranking | None, Indices]) -> None:
        shown, self._ranking, dropped = result
        self._shown, is_tally = shown, isinstance(shown, Tally)
        self._histogram.show_histogram(shown if isinstance(shown, Histogram) else None, dropped)
        self._model.show_tally(shown if isinstance(shown, Tally) else None, dropped)
        self._histogram.setVisible(not is_tally)
        self._table.setVisible(is_tally)
        hint = "untick to drop" if is_tally else "drag to make a rule"
        self._hint.setText(hint if len(shown.counts) > 1 else "")
        self._hint.setToolTip("" if is_tally else HOW_TO)
        self._offer_to_keep_only()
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

    def _show_column(self, name: str) -> None:
        columns = columns_in(self._state)
        shortest = name if name in columns else name.removeprefix("signal.")
        if (place := self._names.findData(shortest)) >= 0:
            self._names.setCurrentIndex(place)

    def _take_threshold(self, rule: Rule) -> None:
        chosen = columns_in(self._state)[rule.name]
        signal = chosen.name if chosen in measured() else None
        self._state.set_recipe(with_dragged(self._state.recipe, rule, signal))

    def _stop(self) -> None:
        self._job.cancel()
        self._again.show()

    def _show_either_side(self, cut: Cut | None) -> None:
        if cut and self._ranking and isinstance(self._shown, Histogram):
            if self._either_side.isHidden():
                self._place_either_side()
            self._either_side.show_cut(self._shown, self._ranking, cut)
        else:
            self._either_side.hide()

    def _place_either_side(self) -> None:
        """Covers the cards at the left. Where this card fills the app, it shares its room."""
        if self._state.view.filled:
            self._layout.addWidget(self._either_side, 2)
            self._either_side.show()
            self._layout.activate()
            return
        page = self.parentWidget()
        while not isinstance(page, Page):
            assert page is not None
            page = page.parentWidget()
        self._either_side.setParent(page)
        corner = page.tabs_card.mapTo(page, QPoint())
        self._either_side.setGeometry(corner.x(), 0, page.tabs_card.width(), page.height())
        self._either_side.show()
        self._either_side.raise_()

    def _offer_to_keep_only(self) -> None:
        tally, index = self._shown, self._table.currentIndex()
        self._only.setVisible(isinstance(tally, Tally) and len(tally.values) > 1)
        if isinstance(tally, Tally) and tally.values:
            value = visible(tally.values[max(0, index.row())], " ") or '""'
            value = value[:_LONGEST_VALUE] + "…" * (len(value) > _LONGEST_VALUE)
            self._only.setText(f"Keep only {value.replace('&', '&&')}")

    def _keep_only(self) -> None:
        """Keeps the current value, in place of the ones that were kept so far."""
        assert isinstance(self._shown, Tally)
        rule, recipe = (
            self._shown.rule(max(0, self._table.currentIndex().row())),
            self._state.recipe,
        )
        earlier = next(iter(kept_values(recipe, self._shown)), None)
        for text in recipe.drop_if:
            if parse_rule(text) == rule:
                recipe = recipe.without_step(Step("drop_if", text))
        self._state.set_recipe(changes.with_step(recipe, Step("keep_if", str(rule)), earlier))

    def _fail(self, error: ExplorerError) -> None:
        self._describe(error.problem.message)
