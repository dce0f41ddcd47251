"""The corpus in figures and plots. Each of them leads to the text that it is about."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QGridLayout, QTabWidget, QWidget

from llmexplorer.core.analysis.query import Query
from llmexplorer.core.analysis.statistics import Statistics, compute_statistics
from llmexplorer.core.base.arrays import Flags, Indices
from llmexplorer.core.base.units import counted, format_share
from llmexplorer.core.base.visible import visible
from llmexplorer.core.base.work import Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.recipe.explaining.drop_rules import NoRule, rule_for_dip
from llmexplorer.core.recipe.outcome import Fate
from llmexplorer.core.recipe.settings import Step
from llmexplorer.gui.pages.analysis import Analysis
from llmexplorer.gui.pages.corpus.drop_buttons import DropButtons, Offer
from llmexplorer.gui.pages.corpus.values.figures import Figures
from llmexplorer.gui.state.running.jobs import in_process_if_large
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import (
    Segments,
    column,
    holder,
    label,
    named,
    row,
    scrolling,
    set_margins,
    yielding_label,
)
from llmexplorer.gui.widgets.painting.picture import Key, Picture
from llmexplorer.gui.widgets.painting.plot import Plot
from llmexplorer.gui.widgets.table_model import Chips, RowsModel
from llmexplorer.gui.widgets.tables import Table
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_POINTS = 400
_WIDE_ENOUGH = 760
# Row, column and their spans: of the table, the three small plots and the long one.
_WIDE = [(0, 0, 2, 1), (0, 1, 1, 1), (0, 2, 1, 1), (0, 3, 1, 1), (1, 1, 1, 3)]
_NARROW = [(3, 0, 1, 2), (2, 0, 1, 2), (0, 0, 1, 1), (0, 1, 1, 1), (1, 0, 1, 2)]
# The same for one document, whose length makes no curve: the table and the other two plots.
_LONE_WIDE = [(0, 0, 2, 1), (0, 1, 1, 3), (1, 1, 1, 3)]
_LONE_NARROW = [(3, 0, 1, 2), (2, 0, 1, 2), (1, 0, 1, 2)]
_STAGES = {"before": "Before", "after": "After"}


class TokensModel(RowsModel):
    headings = ("Token", "Count", "Share")
    right_aligned = (1, 2)

    def show(self, corpus: Corpus, ids: Indices, counts: Indices) -> None:
        with self.resetting(len(ids)):
            self._corpus, self.ids, self._counts = corpus, ids, counts
            self._total = int(counts.sum())

    def cell(self, row: int, column: int) -> str | int | Chips:
        token_id = int(self.ids[row])
        if column == 0:
            return Chips([token_id], self._corpus.tokenizer.vocabulary, row)
        count = int(self._counts[token_id])
        return count if column == 1 else format_share(count / self._total)


class StatisticsPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._analysis = Analysis(self, state, partial(in_process_if_large, compute_statistics))
        self._is_kept: Flags | None = None  # None while the recipe drops nothing
        self._after = Analysis(self, state, self._describe_kept)
        self._stages = Segments("statistics_of", "Plot the corpus", _STAGES)
        self._stages.show_value("after")
        self._stages.chosen.connect(self._refresh)
        self._kept = named(yielding_label(), "statistics_kept", "")
        self._stage_line = holder(row(self._stages, self._kept, self._after.progress, spacing=10))
        self._hint = label(role="muted", wrap=True)
        self._figures = Figures()
        self._ranks: Indices = np.empty(0, np.int64)  # the points that are plotted
        self._lengths: Indices = np.empty(0, np.int64)
        self._build_plots()
        self._tables = self._build_tables()
        self._grid = grid = QGridLayout()
        self._arranged: tuple[bool, bool] | None = None  # narrow, and for one document
        content = column(self._stage_line, self._figures, grid, margin=10, spacing=10)
        content.setStretch(2, 1)
        self._content = holder(content)
        self._area = scrolling(self._content)
        self._hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        waiting = column(self._analysis.progress, self._hint, margin=10)
        waiting.setStretch(1, 1)
        self._waiting = holder(waiting)
        self._dip: int | None = None  # the token at which the chosen stretch starts
        offer = Offer("drop_dip", "Drop documents as low as this dip", self._step_for_the_dip)
        self._drop = DropButtons(state, self._along, [offer])
        set_margins(below := column(self._drop), 6, 0, 6, 2)
        self.setLayout(column(self._waiting, self._area, below, spacing=0))
        follow_zoom(self, self._fit_zoom)
        self._analysis.changed.connect(self._refresh)
        self._after.changed.connect(self._refresh)
        state.recipe_changed.connect(self._follow_recipe)
        self._analysis.job.started.connect(self._show_figures)
        self._max_length = state.spec.max_length
        state.sampling_changed.connect(self._follow_max_length)
        self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._follow_recipe()

    def _kept_documents(self) -> Flags | None:
        outcome = self._state.outcome
        is_kept = None if outcome is None else outcome.fates != Fate.DROPPED.value
        return None if is_kept is None or is_kept.all() else is_kept

    def _follow_recipe(self) -> None:
        if self.isVisible() and not _are_alike(self._kept_documents(), self._is_kept):
            self._after.restart()

    def _describe_kept(self, corpus: Corpus) -> Work[Statistics | None]:
        self._is_kept = self._kept_documents()
        self._show_stages()
        return _statistics_of_kept(corpus, self._is_kept)

    def _show_stages(self) -> None:
        is_kept = self._is_kept
        self._stage_line.setVisible(is_kept is not None)
        self._stages.setEnabled(self._after.result is not None)
        if is_kept is not None:
            documents = counted(len(is_kept), "document")
            self._kept.setText(f"the recipe, which keeps {int(is_kept.sum()):,} of {documents}")

    def picture(self) -> Picture:
        if not self._is_ready:
            return Picture(self._waiting)
        line = Key("max_length", lambda colours: colours.target, "bar")
        return Picture(self._content, f"max_length {self._state.spec.max_length:,}", [line])

    def _build_plots(self) -> None:
        self._frequency = Plot(
            "frequency_plot", "Frequency", "count against rank", log_x=True, log_y=True
        )
        self._frequency.picked.connect(
            lambda at: self._find_token(int(self._result.ranking[self._ranks[at]]))
        )
        self._frequency.describe = self._describe_rank
        self._documents = Plot("length_plot", "Documents that fit", "% up to a length", log_x=True)
        self._tokens = Plot(
            "token_share_plot", "Tokens that fit", "% in those documents", log_x=True
        )
        for plot in (self._documents, self._tokens):
            plot.picked.connect(self._show_document)
            plot.describe = self._describe_length
        self._along = Plot(
            "density_plot",
            "Lowest bytes per token",
            "the minimum of each part of the corpus: click a dip",
        )
        self._along.picked.connect(self._choose_dip)
        self._along.describe = self._describe_stretch

    def _build_tables(self) -> QTabWidget:
        self._top, self._rarest = TokensModel(), TokensModel()
        tabs = named(QTabWidget(), "statistics_tabs", "Tables")
        for model, name, title in [
            (self._top, "top_tokens", "Top tokens"),
            (self._rarest, "rarest_tokens", "Rarest"),
        ]:
            table = Table(model, name, title)
            table.set_widths([0, 88, 68])
            table.chosen.connect(
                lambda index, model=model: self._find_token(model.ids[index.row()])
            )
            tabs.addTab(table, title)
        return tabs

    def _fit_zoom(self) -> None:
        self._grid.setHorizontalSpacing(px(18))
        self._arranged = None
        self._arrange()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        """Sets the table beside the plots, or where that is too wide, below two columns of them."""
        is_narrow, grid = self.width() < px(_WIDE_ENOUGH), self._grid
        is_lone = self._state.corpus.document_count <= 1
        if (is_narrow, is_lone) == self._arranged:
            return
        self._arranged = is_narrow, is_lone
        self._figures.arrange(is_narrow)
        parts = [self._tables, self._frequency, self._documents, self._tokens, self._along]
        places = _NARROW if is_narrow else _WIDE
        heights = [140, 140, 140, 160] if is_narrow else [116, 116, 0, 0]
        for part, place in zip(parts, places, strict=True):
            grid.addWidget(part, *place)
        for plot in (self._documents, self._tokens):
            plot.setHidden(is_lone)
        if is_lone:
            parts = [self._tables, self._frequency, self._along]
            for part, place in zip(parts, _LONE_NARROW if is_narrow else _LONE_WIDE, strict=True):
                grid.addWidget(part, *place)
            heights[0] = 0 if is_narrow else heights[0]
        self._tables.setMinimumWidth(px(280))
        self._tables.setMaximumWidth(px(_WIDE_ENOUGH if is_narrow else 280))
        for position, share in enumerate([1, 1, 0, 0] if is_narrow else [0, 1, 1, 1]):
            grid.setColumnStretch(position, share)
        for position, height in enumerate(heights):
            grid.setRowMinimumHeight(position, px(height))
            grid.setRowStretch(position, height)

    @property
    def _result(self) -> Statistics:
        is_after = self._stages.value == "after" and self._after.result is not None
        result: Statistics = (self._after if is_after else self._analysis).result
        return result

    @property
    def _is_ready(self) -> bool:
        return self._analysis.result is not None and bool(len(self._result.ranking))

    def _refresh(self) -> None:
        corpus, none = self._state.corpus, np.empty(0, np.int64)
        self._arrange()
        self._show_stages()
        self._area.setVisible(self._is_ready)
        self._waiting.setVisible(not self._is_ready)
        self._top.show(corpus, none, none)
        self._rarest.show(corpus, none, none)
        if self._is_ready:
            result = self._result
            self._top.show(corpus, result.ranking, result.counts)
            self._rarest.show(corpus, result.ranking[::-1], result.counts)
            self._ranks = _thinned(len(result.ranking))
            self._lengths = _thinned(len(result.lengths))
            self._frequency.show_curve(self._ranks + 1, result.counts[result.ranking[self._ranks]])
            for plot, totals in [
                (self._documents, result.documents_up_to),
                (self._tokens, result.tokens_up_to),
            ]:
                shares = 100 * totals[self._lengths] / totals[-1]
                plot.show_curve(result.lengths[self._lengths], shares, (0, 100))
            self._along.show_curve(result.stretch_starts, result.bytes_per_token)
        self._dip = None
        self._drop.offer(self._is_ready and corpus.document_count > 1)
        self._show_figures()

    def _choose_dip(self, at: int) -> None:
        self._dip = int(self._result.stretch_starts[at])
        self._state.select_token(self._dip)
        self._drop.offer(self._state.corpus.document_count > 1)

    def _step_for_the_dip(self) -> Step:
        if self._dip is None:
            raise NoRule("Click a dip first.")
        return Step("drop_if", rule_for_dip(self._state.corpus, self._dip))

    def _follow_max_length(self) -> None:
        if self._max_length != self._state.spec.max_length:
            self._max_length = self._state.spec.max_length
            self._show_figures()

    def _show_figures(self) -> None:
        self._hint.setText(self._analysis.hint("There is no text."))
        if self._is_ready:
            max_length = self._state.spec.max_length
            self._documents.mark(max_length, "max_length")
            self._tokens.mark(max_length, "max_length")
            before, after = self._analysis.result, self._after.result
            self._figures.show_figures(self._state.corpus, before, after, max_length)

    def _find_token(self, token_id: int) -> None:
        self._state.requests.search.emit(Query(str(token_id), "ids"))

    def _show_document(self, at: int) -> None:
        document = int(self._result.example_documents[self._lengths[at]])
        self._state.select(self._state.corpus.document(document))

    def _describe_rank(self, at: int) -> str:
        token_id = int(self._result.ranking[self._ranks[at]])
        piece = visible(self._state.corpus.tokenizer.vocabulary.spelling(token_id))
        return f"rank {self._ranks[at] + 1:,}: {piece}, {self._result.counts[token_id]:,} times"

    def _describe_length(self, at: int) -> str:
        length = int(self._result.lengths[self._lengths[at]])
        documents, tokens = map(format_share, self._result.shares_that_fit(length))
        return f"up to {counted(length, 'token')}: {documents} of documents, {tokens} of tokens"

    def _describe_stretch(self, at: int) -> str:
        result = self._result
        return (
            f"{result.bytes_per_token[at]:.2f} bytes/token from token {result.stretch_starts[at]:,}"
        )


def _are_alike(one: Flags | None, other: Flags | None) -> bool:
    return one is other if one is None or other is None else np.array_equal(one, other)


def _statistics_of_kept(corpus: Corpus, is_kept: Flags | None) -> Work[Statistics | None]:
    if is_kept is None or not is_kept.any():
        return None
    return (yield from in_process_if_large(compute_statistics, corpus, is_kept))


def _thinned(count: int) -> Indices:
    """Returns the positions to plot.

    They lie close together at the start, where a logarithmic axis has room, and at the end.
    """
    from_start = np.geomspace(1, count, _POINTS).round().astype(np.int64) - 1
    return np.unique(np.concatenate([from_start, count - 1 - from_start[::4]]))
