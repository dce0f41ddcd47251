"""Which words of this corpus take more than one token."""

from pathlib import Path

import numpy as np
from PySide6.QtCore import QModelIndex, QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QFileDialog, QLineEdit, QWidget

from llmexplorer.core.analysis.search import Query
from llmexplorer.core.analysis.split_words import count_split_words, save_csv
from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.processes import in_process
from llmexplorer.core.base.units import counted
from llmexplorer.core.base.work import one_step
from llmexplorer.core.corpus.corpus import refuse_sources
from llmexplorer.gui.pages.words.split_words_model import SplitWordsModel
from llmexplorer.gui.state.jobs import Job
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.analysis import Analysis, off_the_window
from llmexplorer.gui.widgets.controls import button, column, named, row, yielding_label
from llmexplorer.gui.widgets.messages import JobProgress
from llmexplorer.gui.widgets.tables import Table


class SplitWordsPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._analysis = Analysis(self, state, lambda c: off_the_window(count_split_words, c, True))
        self._sorting, self._saving = Job(self), Job(self)
        self._saving.failed.connect(state.report)
        self._filter = named(QLineEdit(), "split_words_filter", "Filter the split words")
        self._filter.setPlaceholderText("Filter")
        self._filter.setFixedWidth(170)
        self._summary = named(yielding_label(), "split_words_summary", "")
        self._mark = named(QCheckBox("Mark in the text"), "mark_split_words", "Mark split words")
        self._mark.toggled.connect(lambda checked: state.change_display(split_words=checked))
        self._save = button("Save CSV…", self._save_csv, "small")
        self._model = SplitWordsModel()
        self._table = Table(self._model, "split_words", "Words that take several tokens")
        self._table.set_widths([220, 0, 100, 130])
        self._table.sort_on_request(3, self._arrange, ascending_first=[0])
        self._table.follow_zoom(state)
        self._table.empty_hint = lambda: self._analysis.hint("No split word to show.")
        self._table.chosen.connect(self._lead_to_places)
        progress = [self._analysis.progress, JobProgress(self._saving)]
        controls = row(self._filter, self._summary, *progress, self._mark, self._save, spacing=10)
        self.setLayout(column(controls, self._table, margin=8, spacing=2))
        self._filter.textChanged.connect(self._arrange)
        self._analysis.changed.connect(self._arrange)
        state.display_changed.connect(self._show_mark)
        self._show_mark()
        self._arrange()

    def _show_mark(self) -> None:
        with QSignalBlocker(self._mark):
            self._mark.setChecked(self._state.display.split_words)

    def _arrange(self) -> None:
        table, text = self._analysis.result, self._filter.text()
        position, descending = self._table.sorting
        if table is None:
            self._sorting.cancel()
            self._show(np.empty(0, np.int64))
        else:
            by = self._model.sort_keys[position]
            self._sorting.start(
                one_step("Sorting", lambda: table.rows(text, by, descending)), self._show
            )

    def _show(self, rows: Indices) -> None:
        table, corpus = self._analysis.result, self._state.corpus
        self._model.show(table, rows, corpus.tokenizer.vocabulary)
        self._save.setEnabled(bool(len(rows)))
        if table is None:
            self._summary.clear()
            return
        share = table.tokens_spent[rows].sum() / max(1, len(corpus)) * 100
        self._summary.setText(
            f"{counted(len(rows), 'word')}. "
            + (table.note or f"They take {share:.1f} % of all tokens.")
        )

    def _lead_to_places(self, index: QModelIndex) -> None:
        if table := self._model.table:
            ids = table.ids(self._model.rows[index.row()])
            self._state.requests.search.emit(Query(str(ids), "word"))

    def _save_csv(self) -> None:
        name, _ = QFileDialog.getSaveFileName(self, "Save split words", "split-words.csv", "*.csv")
        if not name:
            return
        corpus, model = self._state.corpus, self._model
        try:
            refuse_sources(corpus, Path(name))
        except ExplorerError as error:
            self._state.report(error)
            return

        def tell(count: int) -> None:
            self._state.requests.notice.emit(
                Notice(f"Saved {counted(count, 'word')} to {name}", "note")
            )

        work = in_process(save_csv, model.table, model.rows, corpus.tokenizer, Path(name))
        self._saving.start(work, tell)
