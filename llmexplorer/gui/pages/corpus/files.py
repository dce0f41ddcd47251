"""The corpus's files, and how much each brings."""

from functools import partial

import numpy as np
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from llmexplorer.core.analysis.statistics import Files, count_files, kept_of
from llmexplorer.core.base.arrays import Indices, Records
from llmexplorer.core.base.units import counted, format_share
from llmexplorer.core.base.visible import visible
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.places import source_of
from llmexplorer.core.recipe.explaining.drop_rules import NoRule, rule_for_file
from llmexplorer.core.recipe.outcome import Fate, Outcome
from llmexplorer.core.recipe.settings import Step
from llmexplorer.gui.pages.analysis import Analysis
from llmexplorer.gui.pages.corpus.drop_buttons import DropButtons, Offer
from llmexplorer.gui.pages.corpus.rows import (
    BarDelegate,
    CorpusRows,
    RoomyTable,
    follow,
    sorted_by,
    sorting_caption,
)
from llmexplorer.gui.state.running.jobs import in_process_if_large
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import column, named, row, yielding_label
from llmexplorer.gui.widgets.painting.picture import Key, Picture

_SORT_KEYS = ("token", "name_rank", "documents", "tokens", "tokens")
_HEADINGS = ("#", "File", "Documents", "Tokens", "Share of tokens")
_WIDTHS, _WIDTHS_WITH_KEPT = [72, 0, 110, 120, 0], [56, 0, 100, 110, 0, 128, 110]
_KEPT = {"Kept documents": "documents", "Kept tokens": "tokens"}


class FilesModel(CorpusRows):
    headings: tuple[str, ...] = _HEADINGS
    right_aligned = (0, 2, 3, 4, 5, 6)
    muted = (0,)
    with_tooltip = (1,)

    def show(self, corpus: Corpus, files: Records, order: Indices, kept: Records | None) -> None:
        with self.resetting(len(order)):
            self._kept = kept
            self.headings = _HEADINGS if kept is None else (*_HEADINGS, *_KEPT)
            self._corpus, self._files, self.order = corpus, files, order
            self._largest = int(files["tokens"].max()) if len(order) else 0

    def first_token(self, row: int) -> int:
        return int(self._files["token"][self.order[row]])

    def is_struck_out(self, row: int, column: int) -> bool:
        if column != 1 or self._kept is None:
            return False
        file = self.order[row]
        return bool(self._files["documents"][file] and not self._kept["documents"][file])

    def bar(self, row: int) -> float:
        return int(self._files["tokens"][self.order[row]]) / self._largest

    def cell(self, row: int, column: int) -> str | int:
        file = self._files[self.order[row]]
        if self._kept is not None and column >= len(_HEADINGS):
            return int(self._kept[_KEPT[self.headings[column]]][self.order[row]])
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
        self._outcome: Outcome | None = None  # the one that is shown
        self._table.setItemDelegateForColumn(4, BarDelegate(self._table))
        self._table.cut_at_the_start(1)
        self._table.sort_on_request(0, self._start_at_the_top, ascending_first=[0, 1])
        self._table.empty_hint = lambda: self._analysis.hint("There is no text.")
        self._table.chosen.connect(lambda at: state.select_token(self._model.first_token(at.row())))
        heading = row(self._summary, self._analysis.progress, margin=4)
        self._drop = DropButtons(
            state, self._table, [Offer("drop_file", "Drop this file", self._step)]
        )
        self.setLayout(column(heading, self._table, self._drop, margin=6, spacing=2))
        self._analysis.changed.connect(self._start_at_the_top)
        state.recipe_changed.connect(self._follow_recipe)
        state.selection_changed.connect(self._show_selection)
        self._refresh()

    def picture(self) -> Picture:
        sorting = sorting_caption(self._model, self._table.sorting)
        bar = Key("tokens, against the largest file", lambda colours: colours.accent)
        return Picture(self._table, f"{self._summary.text()} · {sorting}", [bar])

    def showEvent(self, event: QShowEvent) -> None:
        self._follow_recipe()

    def _follow_recipe(self) -> None:
        if self.isVisible() and self._state.outcome is not self._outcome:
            self._refresh()

    def _start_at_the_top(self) -> None:
        self._refresh()
        self._table.scrollToTop()

    def _refresh(self) -> None:
        corpus, outcome = self._state.corpus, self._state.outcome
        self._outcome = outcome
        files: Files | None = self._analysis.result
        if files is None or not len(files.rows):
            self._model.show(corpus, np.empty(0, np.void), np.empty(0, np.int64), None)
            self._table.set_widths(_WIDTHS)
            self._summary.clear()
            self._drop.offer(False)
            return
        keys, kept = [files.rows[key] for key in _SORT_KEYS], None
        if outcome and outcome.filtered.removals:
            kept = kept_of(corpus, files, outcome.fates != int(Fate.DROPPED))
            keys += [kept[key] for key in _KEPT.values()]
        if self._table.sorting.column >= len(keys):
            self._table.show_sorting(0, False)
        position, descending = self._table.sorting
        order = sorted_by(keys[position], descending)
        self._model.show(corpus, files.rows, order, kept)
        self._table.set_widths(_WIDTHS if kept is None else _WIDTHS_WITH_KEPT)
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

    def _step(self) -> Step:
        if not self._state.selection:
            raise NoRule("Choose a file first.")
        return Step("drop_if", rule_for_file(self._state.corpus, self._state.selection[0]))

    def _show_selection(self) -> None:
        files: Files | None = self._analysis.result
        if files and self._state.selection:
            follow(self._table, self._model.order, files.position_of(self._state.selection[0]))
        self._drop.offer(self._model.rowCount() > 1)
