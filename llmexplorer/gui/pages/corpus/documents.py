"""The corpus's documents."""

from typing import Any

import numpy as np
from PySide6.QtCore import QModelIndex
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.visible import visible
from llmexplorer.core.base.work import one_step
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import document_lengths
from llmexplorer.core.corpus.fields import Column
from llmexplorer.core.corpus.places import place_of
from llmexplorer.core.sources.texts import Scalar
from llmexplorer.gui.pages.zooming_table import ZoomingTable
from llmexplorer.gui.state.descriptions import document_opening
from llmexplorer.gui.state.jobs import Job
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import column, label
from llmexplorer.gui.widgets.table_model import (
    ALIGNMENT_ROLE,
    DISPLAY_ROLE,
    LEFT,
    MOST_ROWS,
    RIGHT,
    Index,
    RowsModel,
)

_HEADINGS = ("Document", "Source", "Tokens", "Starts with")
_LENGTH_COLUMN, _TEXT_COLUMN = 2, 3
_NARROWEST_TEXT, _WIDEST_FIELD = 260, 200
_ROWS_MEASURED = 20


class DocumentsModel(RowsModel):
    """A row for each document, and after the fixed columns one for each field."""

    headings: tuple[str, ...] = _HEADINGS

    def show(self, corpus: Corpus, order: Indices | range) -> None:
        with self.resetting(len(order)):
            self._corpus, self.order = corpus, order
            names = corpus.facts.field_names
            self._fields = [corpus.column(name) for name in names]
            self.headings = (*_HEADINGS, *(visible(name, " ") for name in names))
            numeric = [
                at
                for at, each in enumerate(self._fields, len(_HEADINGS))
                if _starts_with_numbers(each)
            ]
            self.right_aligned = (0, _LENGTH_COLUMN, *numeric)

    def _value(self, row: int, column: int) -> Scalar:
        text_index = self._corpus.text_of(self.tokens(row).start)
        return self._fields[column - len(_HEADINGS)].value(text_index)

    def data(self, index: Index, role: int = DISPLAY_ROLE) -> Any:
        if role == ALIGNMENT_ROLE and index.column() >= len(_HEADINGS):
            return RIGHT if _is_number(self._value(index.row(), index.column())) else LEFT
        return super().data(index, role)

    def tokens(self, row: int) -> range:
        return self._corpus.document(int(self.order[row]))

    def cell(self, row: int, column: int) -> str | int:
        match column:
            case 0:
                return int(self.order[row])
            case 1:
                return visible(str(place_of(self._corpus, self.tokens(row).start)), " ")
            case 2:
                return len(self.tokens(row))
            case 3:
                return document_opening(self._corpus, self.tokens(row))
        value = self._value(row, column)
        if isinstance(value, bool):
            return "true" if value else "false"
        return "" if value is None else visible(str(value), " ")  # a year or an ID takes no commas


def _is_number(value: Scalar) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _starts_with_numbers(field: Column) -> bool:
    values = (field.value(text_index) for text_index in range(_ROWS_MEASURED))
    return _is_number(next((value for value in values if value is not None), None))


class DocumentsPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._sorting = Job(self)
        self._model = DocumentsModel()
        self._table = ZoomingTable(state, self._model, "documents", "Documents")
        self._table.sortable_columns = len(_HEADINGS)
        self._sized_headings: tuple[str, ...] = ()
        self._model.modelReset.connect(self._size_columns)
        self._table.cut_at_the_start(1)
        self._table.sort_on_request(0, self._refresh, ascending_first=[0, 1, 3])
        self._table.empty_hint = lambda: (
            "Sorting…" if self._sorting.running else "There is no text."
        )
        self._table.chosen.connect(self._lead_to_text)
        self._limit = label(f"Listed: {MOST_ROWS:,}. Go to (Ctrl+G) reaches all.", "muted")
        self.setLayout(column(self._table, self._limit, margin=6))
        state.corpus_changed.connect(self._refresh)
        state.selection_changed.connect(self._show_selection)
        self._refresh()

    def _refresh(self) -> None:
        corpus = self._state.corpus
        position, descending = self._table.sorting
        self._limit.setVisible(corpus.document_count > MOST_ROWS)
        self._sorting.cancel()
        if position != _LENGTH_COLUMN:
            order = range(corpus.document_count)
            self._model.show(corpus, order[::-1] if descending else order)
            return

        def by_length() -> Indices:
            lengths = document_lengths(corpus)
            return np.argsort(-lengths if descending else lengths, kind="stable")

        self._model.show(corpus, range(0))
        self._sorting.start(
            one_step("Sorting", by_length), lambda order: self._model.show(corpus, order)
        )

    def _size_columns(self) -> None:
        """Fits the columns to new fields, and leaves them alone while a corpus only grows."""
        model, measure = self._model, self._table.fontMetrics().horizontalAdvance
        if model.headings == self._sized_headings:
            return
        self._sized_headings, rows = model.headings, range(min(_ROWS_MEASURED, model.rowCount()))
        widths = [90, 300 if model.headings == _HEADINGS else 240, 70, _NARROWEST_TEXT]
        for position in range(len(_HEADINGS), len(model.headings)):
            texts = [model.headings[position], *(str(model.cell(row, position)) for row in rows)]
            widths.append(min(_WIDEST_FIELD, max(measure(text[:40]) for text in texts) + 28))
        self._table.set_widths(widths)
        self._fill_width()

    def _fill_width(self) -> None:
        """Gives the text what the other columns leave. Many fields scroll rather than crush it."""
        table = self._table
        others = table.horizontalHeader().length() - table.columnWidth(_TEXT_COLUMN)
        room = table.width() - table.verticalScrollBar().sizeHint().width()
        table.setColumnWidth(_TEXT_COLUMN, max(_NARROWEST_TEXT, room - others))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fill_width()

    def _lead_to_text(self, index: QModelIndex) -> None:
        self._state.select_token(self._model.tokens(index.row()).start)

    def _show_selection(self) -> None:
        state, order = self._state, self._model.order
        if state.selection and isinstance(order, range):
            document = state.corpus.document_of(state.selection[0])
            if document in order:
                self._table.selectRow(order.index(document))
