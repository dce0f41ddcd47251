"""Browse and search all the tokens."""

from functools import lru_cache, partial

import numpy as np
from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QLineEdit, QWidget

from llmexplorer.core.analysis.query import Query
from llmexplorer.core.analysis.statistics import count_tokens
from llmexplorer.core.analysis.vocabulary_search import look_up
from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.visible import escaped_bytes, visible, visible_bytes
from llmexplorer.core.base.work import one_step
from llmexplorer.core.bpe.trace import parents_of
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.gui.pages.analysis import Analysis
from llmexplorer.gui.state.running.jobs import Job, in_process_if_large
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import column, label, named, row
from llmexplorer.gui.widgets.painting.picture import Picture
from llmexplorer.gui.widgets.table_model import Chips, RowsModel
from llmexplorer.gui.widgets.tables import Table


class VocabularyModel(RowsModel):
    headings = ("ID", "Token", "Bytes", "Merged from", "Count")
    sort_keys = ("id", "text", "length", "id", "count")
    right_aligned = (0, 4)
    ids: Indices = np.empty(0, np.int64)

    def show(self, tokenizer: Tokenizer, ids: Indices, counts: Indices | None) -> None:
        with self.resetting(len(ids)):
            self._tokenizer, self.ids, self._counts = tokenizer, ids, counts
            self._origin = lru_cache(512)(self._describe_origin)

    def cell(self, row: int, column: int) -> str | int | Chips:
        token_id, vocabulary = int(self.ids[row]), self._tokenizer.vocabulary
        match column:
            case 0:
                return str(token_id)
            case 1:
                return Chips([token_id], vocabulary, token_id)
            case 2:
                return escaped_bytes(vocabulary.pieces[token_id])
            case 3:
                return self._origin(token_id)
        return "…" if self._counts is None else int(self._counts[token_id])

    def _describe_origin(self, token_id: int) -> str:
        vocabulary = self._tokenizer.vocabulary
        if parents := parents_of(token_id, self._tokenizer):
            return "  +  ".join(map(visible_bytes, parents))
        if token_id in vocabulary.special_ids:
            return "(special)"
        if len(vocabulary.pieces[token_id]) == 1 and self._tokenizer.lossless:
            return "(a byte)"
        return f"(stored as {visible(vocabulary.spelling(token_id))})"


class VocabularyPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._analysis = Analysis(self, state, partial(in_process_if_large, count_tokens))
        self._sorting = Job(self)
        self._search = named(QLineEdit(), "vocabulary_search", "Search the vocabulary")
        self._search.setPlaceholderText("Search by text or ID")
        self._summary = label(role="muted", wrap=True)
        self._model = VocabularyModel()
        self._table = Table(self._model, "vocabulary", "All tokens")
        self._table.set_widths([64, 0, 0, 0, 92])
        self._table.sort_on_request(0, self._arrange, ascending_first=[0, 1, 3])
        self._table.empty_hint = lambda: "No token matches."
        self._table.chosen.connect(self._lead_to_places)
        controls = row(self._search, self._analysis.progress, spacing=10)
        self.setLayout(column(controls, self._summary, self._table, margin=8))
        self._search.textChanged.connect(self._arrange)
        self._analysis.changed.connect(self._arrange)
        self._arrange()

    def picture(self) -> Picture:
        query = self._search.text()
        searched = f"searched for “{visible(query)}”: " if query else ""
        return Picture(self._table, searched + self._summary.text())

    def _arrange(self) -> None:
        tokenizer, counts = self._state.corpus.tokenizer, self._analysis.result
        position, descending = self._table.sorting
        wanted = self._search.text(), self._model.sort_keys[position], descending, counts

        def show(ids: Indices) -> None:
            self._model.show(tokenizer, ids, counts)
            used = "" if counts is None else f"; {(counts[ids] > 0).sum():,} occur in this corpus"
            self._summary.setText(f"{len(ids):,} of {tokenizer.n_vocab:,} tokens{used}")

        self._sorting.start(
            one_step("Sorting", lambda: look_up(tokenizer.vocabulary, *wanted)), show
        )

    def _lead_to_places(self, index: QModelIndex) -> None:
        token_id, tokenizer = int(self._model.ids[index.row()]), self._state.corpus.tokenizer
        if not self._sorting.running:  # else the rows may be another tokenizer's
            self._state.set_word(tokenizer.decode([token_id], "backslashreplace"))
            self._state.requests.search.emit(Query(str(token_id), "ids"))
