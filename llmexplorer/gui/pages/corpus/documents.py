"""The corpus's documents."""

import numpy as np
from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QWidget

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.visible import visible
from llmexplorer.core.base.work import one_step
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import document_lengths
from llmexplorer.core.corpus.places import place_of
from llmexplorer.gui.pages.zooming_table import ZoomingTable
from llmexplorer.gui.state.descriptions import document_opening
from llmexplorer.gui.state.jobs import Job
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import column, label
from llmexplorer.gui.widgets.table_model import MOST_ROWS, RowsModel

_LENGTH_COLUMN = 2


class DocumentsModel(RowsModel):
    headings = ("Document", "Source", "Tokens", "Starts with")
    right_aligned = (0, 2)

    def show(self, corpus: Corpus, order: Indices | range) -> None:
        with self.resetting(len(order)):
            self._corpus, self.order = corpus, order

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
        return document_opening(self._corpus, self.tokens(row))


class DocumentsPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._sorting = Job(self)
        self._model = DocumentsModel()
        self._table = ZoomingTable(state, self._model, "documents", "Documents")
        self._table.set_widths([90, 300, 90, 0])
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

    def _lead_to_text(self, index: QModelIndex) -> None:
        self._state.select_token(self._model.tokens(index.row()).start)

    def _show_selection(self) -> None:
        state, order = self._state, self._model.order
        if state.selection and isinstance(order, range):
            document = state.corpus.document_of(state.selection[0])
            if document in order:
                self._table.selectRow(order.index(document))
