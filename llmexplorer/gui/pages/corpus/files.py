"""The corpus's files, and how much each brings."""

from functools import partial

import numpy as np
from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QWidget

from llmexplorer.core.analysis.files import Files, count_files
from llmexplorer.core.base.arrays import Indices, Records
from llmexplorer.core.base.units import counted, format_share
from llmexplorer.core.base.visible import visible
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.places import source_of
from llmexplorer.gui.pages.analysis import Analysis
from llmexplorer.gui.pages.corpus.rows import (
    BarDelegate,
    CorpusRows,
    RoomyTable,
    follow,
    sorted_by,
    sorting_caption,
)
from llmexplorer.gui.state.jobs import in_process_if_large
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import column, named, row, yielding_label
from llmexplorer.gui.widgets.picture import Key, Picture

_SORT_KEYS = ("token", "name_rank", "documents", "tokens", "tokens")


class FilesModel(CorpusRows):
    headings = ("#", "File", "Documents", "Tokens", "Share of tokens")
    right_aligned = (0, 2, 3, 4)
    muted = (0,)
    with_tooltip = (1,)

    def show(self, corpus: Corpus, files: Records, order: Indices) -> None:
        with self.resetting(len(order)):
            self._corpus, self._files, self.order = corpus, files, order
            self._largest = int(files["tokens"].max()) if len(order) else 0

    def first_token(self, row: int) -> int:
        return int(self._files["token"][self.order[row]])

    def bar(self, row: int) -> float:
        return int(self._files["tokens"][self.order[row]]) / self._largest

    def cell(self, row: int, column: int) -> str | int:
        file = self._files[self.order[row]]
        match column:
            case 0:
                return int(self.order[row])
            case 1:
                return visible(source_of(self._corpus, self.first_token(row)), " ")
            case 2:
                return int(file["documents"])
            case 3:
                return int(file["tokens"])
        return format_share(file["tokens"] / len(self._corpus))


class FilesPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._analysis = Analysis(self, state, partial(in_process_if_large, count_files))
        self._summary = named(yielding_label(), "files_summary", "")
        self._model = FilesModel()
        self._table = RoomyTable(self._model, "files", "Files")
        self._table.set_widths([72, 0, 110, 120, 0])
        self._table.setItemDelegateForColumn(4, BarDelegate(self._table))
        self._table.cut_at_the_start(1)
        self._table.sort_on_request(0, self._refresh, ascending_first=[0, 1])
        self._table.empty_hint = lambda: self._analysis.hint("There is no text.")
        self._table.chosen.connect(self._lead_to_text)
        heading = row(self._summary, self._analysis.progress, margin=4)
        self.setLayout(column(heading, self._table, margin=6, spacing=2))
        self._analysis.changed.connect(self._refresh)
        state.selection_changed.connect(self._show_selection)
        self._refresh()

    def picture(self) -> Picture:
        sorting = sorting_caption(self._model, self._table.sorting)
        bar = Key("tokens, against the largest file", lambda colours: colours.accent)
        return Picture(self._table, f"{self._summary.text()} · {sorting}", [bar])

    def _refresh(self) -> None:
        corpus = self._state.corpus
        files: Files | None = self._analysis.result
        if files is None or not len(files.rows):
            self._model.show(corpus, np.empty(0, np.void), np.empty(0, np.int64))
            self._summary.clear()
            return
        position, descending = self._table.sorting
        order = sorted_by(files.rows[_SORT_KEYS[position]], descending)
        self._model.show(corpus, files.rows, order)
        parts = [
            counted(len(order), "file"),
            counted(corpus.document_count, "document"),
            counted(len(corpus), "token"),
        ]
        if len(order) > 1:
            largest = format_share(files.rows["tokens"].max() / len(corpus))
            parts.append(f"the largest file holds {largest}")
        self._summary.setText(" · ".join(parts))
        self._show_selection()
        self._table.scrollToTop()

    def _lead_to_text(self, index: QModelIndex) -> None:
        self._state.select_token(self._model.first_token(index.row()))

    def _show_selection(self) -> None:
        files: Files | None = self._analysis.result
        if files and self._state.selection:
            follow(self._table, self._model.order, files.position_of(self._state.selection[0]))
