"""The sorted words of a word-level vocabulary, with their IDs."""

import numpy as np
from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QLineEdit, QWidget

from llmexplorer.core.analysis.query import Query
from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.work import one_step
from llmexplorer.core.bpe.word_level import WordLevel, pattern_of
from llmexplorer.gui.pages.analysis import Analysis
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import column, label, named, row
from llmexplorer.gui.widgets.table_model import Chips, RowsModel
from llmexplorer.gui.widgets.tables import Table


class WordListModel(RowsModel):
    headings = ("ID", "Word", "Count")
    right_aligned = (0, 2)
    words: WordLevel | None = None
    ids: Indices = np.empty(0, np.int64)

    def show(self, words: WordLevel | None, ids: Indices) -> None:
        with self.resetting(len(ids)):
            self.words, self.ids = words, ids

    def cell(self, row: int, column: int) -> str | int | Chips:
        assert self.words is not None
        words, word_id = self.words, int(self.ids[row])
        match column:
            case 0:
                return str(word_id)
            case 1:
                return Chips([word_id], words.vocabulary, word_id)
        return int(words.counts[word_id]) if word_id < words.distinct_words else "(special)"


class WordList(QWidget):
    def __init__(self, state: State, analysis: Analysis) -> None:
        super().__init__()
        self._state, self._analysis = state, analysis
        self._sorting = Job(self)
        self._filter = named(QLineEdit(), "word_level_filter", "Filter the word-level vocabulary")
        self._filter.setPlaceholderText("Filter by text or ID")
        self._count = label(role="muted")
        self._model = WordListModel()
        self._table = Table(self._model, "word_level_list", "The word-level vocabulary")
        self._table.set_widths([72, 0, 110])
        self._table.sort_on_request(0, self._arrange, ascending_first=[0, 1])
        self._table.empty_hint = lambda: analysis.hint("No word matches.")
        self._table.chosen.connect(self._lead_to_places)
        controls = row(label("Its vocabulary"), self._filter, self._count, spacing=10)
        self.setLayout(column(controls, self._table, spacing=2))
        self._filter.textChanged.connect(self._arrange)
        analysis.changed.connect(self._arrange)

    def _arrange(self) -> None:
        words: WordLevel | None = self._analysis.result
        if words is None:
            self._sorting.cancel()
            self._model.show(None, np.empty(0, np.int64))
            self._count.clear()
            return
        query, (position, descending) = self._filter.text(), self._table.sorting

        def show(ids: Indices) -> None:
            self._model.show(words, ids)
            self._count.setText(f"{len(ids):,} of {len(words.entries):,} entries")

        work = one_step("Sorting", lambda: words.look_up(query, position == 2, descending))
        self._sorting.start(work, show)

    def _lead_to_places(self, index: QModelIndex) -> None:
        words, word_id = self._model.words, int(self._model.ids[index.row()])
        assert words is not None
        end_of_text = self._state.corpus.tokenizer.end_of_text
        if word_id < words.distinct_words:
            pattern = pattern_of(words.entries[word_id].decode())
            self._state.requests.search.emit(Query(pattern, "regex"))
        elif word_id == words.distinct_words and end_of_text is not None:
            self._state.requests.search.emit(Query(str(end_of_text), "ids"))
