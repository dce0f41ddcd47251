"""Groups of identical documents, what they cost, and where the copies come from.

The lines that documents share are a click away.
"""

from functools import partial

import numpy as np
from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QWidget

from llmexplorer.core.analysis.statistics import Duplicates, find_duplicates
from llmexplorer.core.base.arrays import Indices, Records
from llmexplorer.core.base.units import counted, format_share
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.recipe.explaining.drop_rules import rule_for_text
from llmexplorer.core.recipe.settings import Step
from llmexplorer.gui.pages.analysis import Analysis
from llmexplorer.gui.pages.corpus.drop_buttons import DropButtons, Offer
from llmexplorer.gui.pages.corpus.repeated_lines import RepeatedLines
from llmexplorer.gui.pages.corpus.rows import (
    PLACE_HEADING,
    CorpusRows,
    RoomyTable,
    follow,
    place_text,
    sorted_by,
    sorting_caption,
)
from llmexplorer.gui.state.descriptions import document_opening
from llmexplorer.gui.state.running.jobs import in_process_if_large
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import STRETCH, Segments, column, holder, label, named, row
from llmexplorer.gui.widgets.painting.picture import Picture

_SORT_KEYS = ("first", "copies", "length", "cost", "cost")
_COST_COLUMN = 3
_KINDS = {"documents": "Whole documents", "lines": "Repeated lines"}
_NONE = "No two documents are the same."
_DROP_TEXT = "drop every document with exactly this text"
_EXPLANATION = "Cost counts the tokens of every copy but the first, without end-of-text tokens."


class GroupsModel(CorpusRows):
    headings = ("Starts with", "Copies", "Tokens", "Cost", "Share")
    right_aligned = (1, 2, 3, 4)
    muted = (2,)

    def show(self, corpus: Corpus, groups: Records) -> None:
        with self.resetting(len(groups)):
            self._corpus, self.groups = corpus, groups

    def cell(self, row: int, column: int) -> str | int:
        value = int(self.groups[_SORT_KEYS[column]][row])
        if column == 0:
            return document_opening(self._corpus, self._corpus.document(value))
        return format_share(value / len(self._corpus)) if column > _COST_COLUMN else value


class CopiesModel(CorpusRows):
    headings = ("Document", PLACE_HEADING)
    right_aligned = muted = (0,)
    with_tooltip = (1,)

    def show(self, corpus: Corpus, documents: Indices) -> None:
        with self.resetting(len(documents)):
            self._corpus, self.documents = corpus, documents

    def tokens(self, row: int) -> range:
        return self._corpus.document(int(self.documents[row]))

    def cell(self, row: int, column: int) -> str | int:
        if column == 0:
            return int(self.documents[row])
        return place_text(self._corpus, self.tokens(row).start)


class DuplicatesPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._kinds = Segments("duplicates_of", "What repeats", _KINDS)
        self._kinds.chosen.connect(self._show_kind)
        self._copies, self._lines = _Copies(state), RepeatedLines(state)
        choice = row(self._kinds, STRETCH, margin=2)
        layout = column(choice, self._copies, self._lines, margin=6, spacing=0)
        for part in (self._copies, self._lines):
            layout.setStretchFactor(part, 1)
        self.setLayout(layout)
        self._lines.hide()

    def picture(self) -> Picture:
        return (self._lines if self._kinds.value == "lines" else self._copies).picture()

    def _show_kind(self, kind: str) -> None:
        both = self._copies, self._lines
        shown, hidden = reversed(both) if kind == "lines" else both
        hidden.hide()
        shown.show()


class _Copies(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._analysis = Analysis(self, state, partial(in_process_if_large, find_duplicates))
        self._summary = named(label(role="muted", wrap=True), "duplicates_summary", "")
        self._groups, self._copies = GroupsModel(), CopiesModel()
        self._table = RoomyTable(self._groups, "duplicates", "Groups of identical documents")
        self._table.set_widths([0, 72, 76, 92, 76], lesser=(4, 2))
        self._table.sort_on_request(_COST_COLUMN, self._refresh, ascending_first=[0])
        self._table.empty_hint = lambda: self._analysis.hint(
            _NONE if len(state.corpus) else "There is no text."
        )
        self._table.chosen.connect(self._choose_group)
        self._sources = RoomyTable(self._copies, "copies", "Copies in the chosen group")
        self._sources.set_widths([88, 0])
        self._sources.cut_at_the_start(1)
        self._sources.chosen.connect(lambda index: state.select(self._copies.tokens(index.row())))
        tables = row(spacing=16)
        tables.addWidget(self._table, 3)
        tables.addWidget(self._sources, 2)
        self._tables = holder(tables)
        heading = row(self._summary, self._analysis.progress, margin=4)
        heading.setStretch(0, 1)
        offers = [
            Offer("drop_text", "Drop this text altogether", self._step_for_the_text, _DROP_TEXT),
            Offer("keep_one_copy", "Keep one of each group", lambda: Step("dedupe", "exact")),
        ]
        self._drop = DropButtons(state, self._table, offers)
        layout = column(heading, self._tables, self._drop, spacing=2)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self._analysis.changed.connect(self._refresh)
        state.selection_changed.connect(self._show_selection)
        self._refresh()

    def picture(self) -> Picture:
        if not self._groups.rowCount():
            return Picture(self._tables)
        sorting = sorting_caption(self._groups, self._table.sorting)
        return Picture(self._tables, f"{self._summary.text()} · {sorting}")

    def _refresh(self) -> None:
        corpus = self._state.corpus
        found: Duplicates | None = self._analysis.result
        has_groups = bool(found and found.group_count)
        self._sources.setVisible(has_groups)
        self._table.horizontalHeader().setVisible(has_groups)
        if found is None or not has_groups:
            self._groups.show(corpus, np.empty(0, np.void))
            self._copies.show(corpus, np.empty(0, np.int64))
            self._summary.clear()
            self._drop.offer(False)
            return
        position, descending = self._table.sorting
        order = sorted_by(found.groups[_SORT_KEYS[position]], descending)
        self._groups.show(corpus, found.groups[order])
        self._summary.setText(_summary(found, corpus))
        self._summary.setToolTip(_EXPLANATION)
        self._table.selectRow(0)
        self._list_copies(0)

    def _list_copies(self, group_row: int) -> None:
        found: Duplicates = self._analysis.result
        self._copies.show(self._state.corpus, found.documents_of(self._groups.groups[group_row]))
        self._group = self._groups.groups[group_row]
        self._drop.offer(True)
        self._show_selection()

    def _step_for_the_text(self) -> Step:
        first, length = int(self._group["first"]), int(self._group["length"])
        return Step("drop_if", rule_for_text(self._state.corpus, first, length))

    def _choose_group(self, index: QModelIndex) -> None:
        """Selects the first copy, or the second if the first is selected already."""
        self._list_copies(index.row())
        first, second = self._copies.tokens(0), self._copies.tokens(1)
        self._state.select(second if self._state.selection == first else first)

    def _show_selection(self) -> None:
        if self._state.selection:
            document = self._state.corpus.document_of(self._state.selection[0])
            follow(self._sources, self._copies.documents, document)


def _summary(found: Duplicates, corpus: Corpus) -> str:
    share = format_share(found.extra_tokens / len(corpus))
    text = (
        f"{counted(found.extra_copies, 'duplicate document')} in "
        f"{counted(found.group_count, 'group')} · "
        f"cost: {counted(found.extra_tokens, 'token')}, {share} of the corpus"
    )
    if found.group_count > len(found.groups):
        text += f" · the {len(found.groups):,} costliest groups are listed"
    return text
