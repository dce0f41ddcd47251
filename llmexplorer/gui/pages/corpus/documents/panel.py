"""The corpus's documents."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.units import counted
from llmexplorer.core.columns.registry import LOSS, measured
from llmexplorer.core.columns.sorting import sorted_documents
from llmexplorer.core.recipe.explaining.fates import Group, by_fate
from llmexplorer.core.sources.records.fields import MOST_FIELDS
from llmexplorer.gui.pages.corpus.documents.filter import DocumentFilter
from llmexplorer.gui.pages.corpus.documents.menu import DocumentMenu
from llmexplorer.gui.pages.corpus.documents.model import (
    HEADINGS,
    LENGTH_COLUMN,
    PLACE_COLUMN,
    ROWS_MEASURED,
    TEXT_COLUMN,
    DocumentsModel,
    PillDelegate,
)
from llmexplorer.gui.pages.corpus.documents.signal_columns import SignalColumns
from llmexplorer.gui.pages.corpus.rows import (
    RoomyTable,
    follow,
    place_width,
    sorting_caption,
    text_width,
)
from llmexplorer.gui.state.model.loss_column import column_cache
from llmexplorer.gui.state.running.jobs import Job, in_process_if_large
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import column, named, row, yielding_label
from llmexplorer.gui.widgets.messages import JobProgress
from llmexplorer.gui.widgets.painting.picture import Picture
from llmexplorer.gui.widgets.table_model import MOST_ROWS
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_NARROWEST_TEXT, _WIDEST_FIELD, _FATE_WIDTH = 200, 200, 176
_ASCENDING_FIRST = [
    at for at in range(len(HEADINGS) + MOST_FIELDS + len(measured()) + 2) if at != LENGTH_COLUMN
]


class DocumentsPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._sorting = Job(self)
        self._sorting.failed.connect(state.report)
        self._model = DocumentsModel()
        self._table = RoomyTable(self._model, "documents", "Documents")
        self._pills = PillDelegate(self._table)
        self._order: Indices | range = range(0)  # of all documents, whatever the filter
        self._sized_for: tuple[object, ...] = ()
        self._table.cut_at_the_start(PLACE_COLUMN)
        self._table.sort_on_request(0, self._sort, ascending_first=_ASCENDING_FIRST)
        self._table.empty_hint = lambda: (
            "No document passes the filter." if len(state.corpus) else "There is no text."
        )
        self._table.chosen.connect(lambda at: self._look_at(self._model.tokens(at.row())))
        self._summary = named(yielding_label(), "documents_summary", "")
        self._summary.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        progress = JobProgress(self._sorting, self._stop_sorting)
        self._signals = SignalColumns(state)
        self._signals.changed.connect(self._follow_signals)
        measuring = JobProgress(self._signals.job, self._signals.stop)
        self._filter = DocumentFilter(state, row(self._summary, self._signals), progress, measuring)
        DocumentMenu(state, self._table, lambda at: int(self._model.order[at]))
        self._filter.changed.connect(self._follow_filter)
        self.setLayout(column(self._filter, self._table, margin=6, spacing=2))
        state.recipe_changed.connect(self._follow_recipe)
        state.corpus_replaced.connect(self._forget_fields)
        state.corpus_changed.connect(self._take_corpus)
        state.selection_changed.connect(self._show_selection)
        self._scorer = column_cache(state).scorer
        for event in (state.model_changed, state.sampling_changed, state.recipe_changed):
            event.connect(self._follow_scorer)
        self._take_corpus()
        follow_zoom(self, self._fill_width)

    def picture(self) -> Picture:
        sorting = sorting_caption(self._model, self._table.sorting)
        return Picture(
            self._table, " · ".join([self._count(), *self._filter.description(), sorting])
        )

    def show_only(self, wanted: Group | str) -> None:
        """Lists only a group, or the documents for which a rule holds."""
        self._filter.show_only(wanted)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow_scorer()
        self._follow_recipe()

    def _follow_scorer(self) -> None:
        """Waits until it is in sight, so that no model runs for a table that nobody sees."""
        if self.isVisible() and (scorer := column_cache(self._state).scorer) != self._scorer:
            self._scorer = scorer
            self._filter.follow_scorer()
            self._signals.follow_scorer()
            self._follow_signals()

    def _follow_recipe(self) -> None:
        if not self.isVisible():
            return
        is_narrowed = self._filter.description()
        self._filter.follow_recipe()
        outcome = self._state.outcome
        if outcome is self._model.outcome and is_narrowed == self._filter.description():
            return
        if self._table.sorting.column == self._model.fate_column:
            if outcome is None:
                self._table.show_sorting(0, False)
            self._sort()
        elif outcome and not is_narrowed and self._model.has_fates_of(self._state.corpus):
            # Keeps the rows, and paints only what differs: a whole table takes several frames.
            self._table.refresh_only(self._model.take_fates(outcome, self._table.rows_in_sight()))
            return
        self._list()

    def _look_at(self, tokens: range) -> None:
        is_in_sight = tokens[-1] in self._state.visible
        self._state.select_token(tokens.start)
        if not is_in_sight:  # or only its first line would come into view
            self._state.requests.scroll.emit(tokens.start)

    def _count(self) -> str:
        total, listed = self._state.corpus.document_count, len(self._model.order)
        share = f"{listed:,} of " if self._filter.description() else ""
        return share + counted(total, "document")

    def _forget_fields(self) -> None:
        self._sized_for = ()
        if self._table.sorting.column >= len(HEADINGS):
            self._table.show_sorting(0, False)

    def _take_corpus(self) -> None:
        self._sorting.cancel()
        self._order = range(self._state.corpus.document_count)
        self._filter.follow_corpus()
        self._signals.follow_corpus()
        self._list()
        if self._table.sorting.column >= self._model.columnCount():
            self._table.show_sorting(0, False)
        if self._table.sorting != (0, False):
            self._sort()

    def _sort(self) -> None:
        """Starts sorting. The rows stay as they are until their new order is known."""
        corpus = self._state.corpus
        position, descending = self._table.sorting
        self._sorting.cancel()
        if position == 0:
            order = range(corpus.document_count)
            self._show_order(order[::-1] if descending else order)
        elif not corpus.complete:
            self._summary.setText("They are sorted once all is read.")
        elif position == self._model.fate_column:
            if outcome := self._state.outcome:
                self._sorting.start(by_fate(outcome, descending), self._show_order)
        elif (by := self._model.columns[position]) == LOSS:
            work = sorted_documents(corpus, by, descending, column_cache(self._state))
            self._sorting.start(work, self._show_order)
        else:
            work = in_process_if_large(sorted_documents, corpus, by, descending)
            self._sorting.start(work, self._show_order)

    def _stop_sorting(self) -> None:
        self._table.show_sorting(0, False)
        self._sort()

    def _show_order(self, order: Indices | range) -> None:
        self._order = order
        self._list_from_the_top()

    def _follow_filter(self) -> None:
        self._follow_signals()
        self._table.scrollToTop()

    def _follow_signals(self) -> None:
        headings, position = self._model.headings, self._table.sorting.column
        self._list()
        if self._model.headings[position : position + 1] != headings[position : position + 1]:
            self._stop_sorting()  # a signal came or went, and took the sorted column's place

    def _list_from_the_top(self) -> None:
        self._list()
        self._table.scrollToTop()

    def _list(self) -> None:
        state, order, chosen = self._state, self._order, self._filter.chosen()
        if chosen is not None and isinstance(order, range):
            order = np.flatnonzero(chosen)[:: order.step]
        elif chosen is not None:
            order = np.compress(chosen[order], order)
        if self._model.fate_column is not None:
            self._table.setItemDelegateForColumn(
                self._model.fate_column, self._table.itemDelegate()
            )
        self._model.strikes_dropped = not self._filter.lists_only_dropped
        signals = self._signals.shown | self._filter.signals
        self._model.show(state.corpus, order, state.outcome, signals)
        if self._model.fate_column is not None:
            self._table.setItemDelegateForColumn(self._model.fate_column, self._pills)
        summary = self._count() + ("" if state.corpus.complete else " so far")
        if len(order) > MOST_ROWS:
            summary += f" · {MOST_ROWS:,} are listed; Go to (Ctrl+G) reaches all"
        self._summary.setText(summary)
        self._size_columns()
        self._show_selection()

    def _size_columns(self) -> None:
        """Fits the columns to new fields, and leaves them alone while a corpus only grows."""
        model, corpus = self._model, self._state.corpus
        if self._sized_for == (model.headings, corpus.complete):
            return
        self._sized_for = model.headings, corpus.complete
        rows = range(min(ROWS_MEASURED, model.rowCount()))
        number_width = text_width(["0,000", f"{corpus.document_count:,}"])
        widths = [number_width, _NARROWEST_TEXT, 84, place_width(corpus)]
        for position in range(len(HEADINGS), model.fate_column or len(model.headings)):
            texts = [model.headings[position], *(str(model.cell(at, position)) for at in rows)]
            widths.append(min(_WIDEST_FIELD, text_width(texts)))
        twin = f"near copy of {corpus.document_count:,}"
        fate_width = max(_FATE_WIDTH, text_width([twin]) + 8)
        self._table.set_widths([*widths, fate_width] if model.outcome else widths)
        self._fill_width()

    def _fill_width(self) -> None:
        """Gives the text what the other columns leave. Many fields scroll rather than crush it."""
        table = self._table
        others = table.horizontalHeader().length() - table.columnWidth(TEXT_COLUMN)
        room = table.width() - table.verticalScrollBar().sizeHint().width()
        table.setColumnWidth(TEXT_COLUMN, max(px(_NARROWEST_TEXT), room - others))
        # Signals and the fate come last, unless they would then be out of sight.
        header = table.horizontalHeader()
        columns = list(range(header.count()))
        if header.length() > room:
            signals = len(HEADINGS) + len(self._state.corpus.facts.field_names)
            columns[TEXT_COLUMN + 1 :] = columns[signals:] + columns[TEXT_COLUMN + 1 : signals]
        for place, position in enumerate(columns):
            header.moveSection(header.visualIndex(position), place)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fill_width()

    def _show_selection(self) -> None:
        state = self._state
        document = state.corpus.document_of(state.selection[0]) if state.selection else None
        if document != self._model.looked_at:
            self._model.looked_at = document
            if self._model.outcome:
                self._table.refresh_only((at, TEXT_COLUMN) for at in self._table.rows_in_sight())
        if document is not None:
            follow(self._table, self._model.order, document)
