"""Which words of this corpus take more than one token."""

from pathlib import Path

import numpy as np
from PySide6.QtCore import QModelIndex, QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QFileDialog, QLineEdit, QWidget

from llmexplorer.core.analysis.query import Query
from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.parallel.processes import in_process
from llmexplorer.core.base.units import counted
from llmexplorer.core.base.visible import visible
from llmexplorer.core.base.work import one_step
from llmexplorer.core.corpus.corpus import refuse_sources
from llmexplorer.core.tokenizers.vocabulary import Vocabulary
from llmexplorer.core.words.split_words import SplitWords, count_split_words, save_csv
from llmexplorer.gui.pages.analysis import Analysis
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.running.jobs import Job, in_process_if_large
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import button, column, label, named, row
from llmexplorer.gui.widgets.messages import JobProgress
from llmexplorer.gui.widgets.painting.picture import Picture
from llmexplorer.gui.widgets.table_model import Chips, RowsModel
from llmexplorer.gui.widgets.tables import Table

_SHOWN = 60  # characters or tokens of a very long word


class SplitWordsModel(RowsModel):
    headings = ("Word", "Tokens", "Count", "Tokens spent")
    sort_keys = ("word", "fragments", "count", "tokens")
    right_aligned = (2, 3)
    table: SplitWords | None = None
    rows: Indices = np.empty(0, np.int64)

    def show(self, table: SplitWords | None, rows: Indices, vocabulary: Vocabulary) -> None:
        with self.resetting(len(rows)):
            self.table, self.rows, self._vocabulary = table, rows, vocabulary

    def cell(self, row: int, column: int) -> str | int | Chips:
        assert self.table is not None
        table, at = self.table, self.rows[row]
        match column:
            case 0:
                return visible(table.word(at)[:_SHOWN])
            case 1:
                ids = table.ids(at)
                return Chips(ids[:_SHOWN], self._vocabulary, is_cut=len(ids) > _SHOWN)
            case 2:
                return int(table.counts[at])
        return int(table.counts[at] * table.fragment_counts[at])


class SplitWordsPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._analysis = Analysis(
            self, state, lambda corpus: in_process_if_large(count_split_words, corpus, True)
        )
        self._sorting, self._saving = Job(self), Job(self)
        self._saving.failed.connect(state.report)
        self._filter = named(QLineEdit(), "split_words_filter", "Filter the split words")
        self._filter.setPlaceholderText("Filter")
        self._summary = named(label(role="muted", wrap=True), "split_words_summary", "")
        self._mark = named(QCheckBox("Mark in the text"), "mark_split_words", "Mark split words")
        self._mark.toggled.connect(lambda checked: state.change_display(split_words=checked))
        self._save = button("Save CSV…", self._save_csv, "small")
        self._model = SplitWordsModel()
        self._table = Table(self._model, "split_words", "Words that take several tokens")
        self._table.set_widths([0, 0, 76, 116])
        self._table.sort_on_request(3, self._arrange, ascending_first=[0])
        self._table.empty_hint = lambda: self._analysis.hint("No split word to show.")
        self._table.chosen.connect(self._lead_to_places)
        progress = [self._analysis.progress, JobProgress(self._saving)]
        controls = row(self._filter, self._mark, self._save, spacing=10)
        self.setLayout(column(controls, *progress, self._summary, self._table, margin=8))
        self._filter.textChanged.connect(self._arrange)
        self._analysis.changed.connect(self._arrange)
        state.display_changed.connect(self._show_mark)
        self._show_mark()
        self._arrange()

    def picture(self) -> Picture:
        query = self._filter.text()
        filtered = f"filtered by “{visible(query)}”: " if query else ""
        return Picture(self._table, filtered + self._summary.text())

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
