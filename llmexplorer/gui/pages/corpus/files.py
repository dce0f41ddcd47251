"""Every file that was found: its side or why it was left out, and how much it brings."""

from functools import partial

import numpy as np
from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import QCursor, QShowEvent
from PySide6.QtWidgets import QMenu, QWidget

from llmexplorer.core.analysis.statistics import Files, count_files, kept_of
from llmexplorer.core.base.arrays import Indices, Records
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.units import counted, format_share
from llmexplorer.core.base.visible import visible
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.places import source_of
from llmexplorer.core.file_sides import NO_TEXT, Move, left_out_files, moved
from llmexplorer.core.recipe.explaining.drop_rules import NoRule, rule_for_file
from llmexplorer.core.recipe.outcome import Fate, Outcome
from llmexplorer.core.recipe.settings import Step
from llmexplorer.core.sources.finding.selection import steps_to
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
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.running.jobs import Job, in_process_if_large
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import button, column, named, row, yielding_label
from llmexplorer.gui.widgets.painting.picture import Key, Picture

_SORT_KEYS = ("token", "name_rank", "documents", "tokens", "tokens")
_HEADINGS = ("#", "File", "Documents", "Tokens", "Share of tokens")
_WIDTHS, _WIDTHS_WITH_KEPT = [56, 0, 100, 110, 0, 230], [48, 0, 96, 96, 0, 124, 104, 200]
_LESSER = 4, 0, 2
_KEPT = {"Kept documents": "documents", "Kept tokens": "tokens"}
_SIDES = ("dropped", "training", "validation", "training and validation")
_MOVE_TO = {"training": Move.TRAIN, "validation": Move.VALIDATE}


class FilesModel(CorpusRows):
    """The files that gave text, and below them those that were left out."""

    headings: tuple[str, ...] = (*_HEADINGS, "Side")
    muted = (0,)
    with_tooltip = (1,)

    def show(
        self,
        corpus: Corpus,
        files: Records,
        order: Indices,
        kept: Records | None,
        sides: Indices,
        left_out: list[tuple[str, str]],
    ) -> None:
        with self.resetting(len(order) + len(left_out)):
            self._kept, self._sides, self._left_out = kept, sides, left_out
            self.headings = (*_HEADINGS, *(() if kept is None else _KEPT), "Side")
            self.right_aligned = (0, *range(2, len(self.headings) - 1))
            self._corpus, self._files, self.order = corpus, files, order
            self._largest = int(files["tokens"].max()) if len(order) else 0

    def is_left_out(self, row: int) -> bool:
        return row >= len(self.order)

    def name(self, row: int) -> str:
        if self.is_left_out(row):
            return self._left_out[row - len(self.order)][0]
        return source_of(self._corpus, self.first_token(row))

    def side(self, row: int) -> str:
        if self.is_left_out(row):
            return self._left_out[row - len(self.order)][1]
        return _SIDES[self._sides[self.order[row]]]

    def first_token(self, row: int) -> int:
        return int(self._files["token"][self.order[row]])

    def is_struck_out(self, row: int, column: int) -> bool:
        if self.is_left_out(row):
            return column == 1
        if column != 1 or self._kept is None:
            return False
        file = self.order[row]
        return bool(self._files["documents"][file] and not self._kept["documents"][file])

    def bar(self, row: int) -> float:
        if self.is_left_out(row):
            return 0.0
        return int(self._files["tokens"][self.order[row]]) / self._largest

    def cell(self, row: int, column: int) -> str | int:
        if column == 1:
            return visible(self.name(row), " ")
        if column == len(self.headings) - 1:
            return self.side(row)
        if self.is_left_out(row):
            return ""
        file = self._files[self.order[row]]
        if self._kept is not None and column >= len(_HEADINGS):
            return int(self._kept[_KEPT[self.headings[column]]][self.order[row]])
        match column:
            case 0:
                return int(self.order[row])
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
        self._share = 0.0  # likewise
        self._table.setItemDelegateForColumn(4, BarDelegate(self._table))
        self._table.cut_at_the_start(1)
        self._table.sort_on_request(0, self._start_at_the_top, ascending_first=[0, 1])
        self._table.empty_hint = lambda: self._analysis.hint("There is no text.")
        self._table.chosen.connect(self._choose)
        self._table.clicked.connect(self._offer_moves)
        self._moving = Job(self)
        self._moving.failed.connect(self._refuse_move)
        self._moves = {
            move: named(
                button(move.value, partial(self._move, move), "small"),
                f"file_{move.name.lower()}",
                move.value,
            )
            for move in Move
        }
        heading = row(self._summary, self._analysis.progress, *self._moves.values(), margin=4)
        self._drop = DropButtons(
            state, self._table, [Offer("drop_file", "Drop this file", self._step)]
        )
        self.setLayout(column(heading, self._table, self._drop, margin=6, spacing=2))
        self._analysis.changed.connect(self._start_at_the_top)
        state.recipe_changed.connect(self._follow_recipe)
        state.sampling_changed.connect(self._follow_recipe)
        state.selection_changed.connect(self._show_selection)
        self._refresh()

    def picture(self) -> Picture:
        sorting = sorting_caption(self._model, self._table.sorting)
        bar = Key("tokens, against the largest file", lambda colours: colours.accent)
        return Picture(self._table, f"{self._summary.text()} · {sorting}", [bar])

    def showEvent(self, event: QShowEvent) -> None:
        self._follow_recipe()

    def _follow_recipe(self) -> None:
        state = self._state
        is_outdated = state.outcome is not self._outcome or state.spec.validation != self._share
        if self.isVisible() and is_outdated:
            self._refresh()

    def _start_at_the_top(self) -> None:
        self._refresh()
        self._table.scrollToTop()

    def _refresh(self) -> None:
        corpus, outcome = self._state.corpus, self._state.outcome
        self._outcome, self._share = outcome, self._state.spec.validation
        files: Files | None = self._analysis.result
        if files is None or not len(files.rows):
            none = np.empty(0, np.int64)
            self._model.show(corpus, np.empty(0, np.void), none, None, none, [])
            self._show_moves()
            self._table.set_widths(_WIDTHS)
            self._summary.clear()
            self._drop.offer(False)
            return
        keys, kept = [files.rows[key] for key in _SORT_KEYS], None
        if outcome and outcome.filtered.removals:
            kept = kept_of(corpus, files, outcome.fates != int(Fate.DROPPED))
            keys += [kept[key] for key in _KEPT.values()]
        sides, left_out = self._sides_of(files), self._left_out(files)
        keys.append(sides)
        if self._table.sorting.column >= len(keys):
            self._table.show_sorting(0, False)
        position, descending = self._table.sorting
        order = sorted_by(keys[position], descending)
        self._model.show(corpus, files.rows, order, kept, sides, left_out)
        self._table.set_widths(_WIDTHS if kept is None else _WIDTHS_WITH_KEPT, _LESSER)
        parts = [
            counted(len(order), "file"),
            counted(corpus.document_count, "document"),
            counted(len(corpus), "token"),
        ]
        if len(order) > 1:
            largest = format_share(files.rows["tokens"].max() / len(corpus))
            parts.append(f"the largest file holds {largest}")
        if left_out:
            parts.append(f"{len(left_out):,} left out")
        self._summary.setText(" · ".join(parts))
        self._show_selection()

    def _sides_of(self, files: Files) -> Indices:
        """Returns each file's position in `_SIDES`."""
        corpus, outcome = self._state.corpus, self._state.outcome
        if outcome:
            is_held_out = np.zeros(len(outcome.fates), bool)
            if outcome.validation:
                is_held_out[outcome.validation.documents] = True
            trains, validates = (
                kept_of(corpus, files, flags)["documents"] > 0
                for flags in (outcome.fates == int(Fate.TRAIN), is_held_out)
            )
            trains |= files.rows["documents"] == 0  # it goes on with an earlier file's document
        else:
            held_out = self._state.plan.validation
            cut = held_out.first_token if held_out else len(corpus)
            trains = files.rows["token"] < cut
            validates = files.rows["token"] + files.rows["tokens"] > cut
        sides: Indices = trains.astype(np.int64) + 2 * validates
        return sides

    def _left_out(self, files: Files) -> list[tuple[str, str]]:
        corpus = self._state.corpus
        left_out = left_out_files(corpus)
        if not corpus.is_from_token_files and len(corpus.facts.sources) > len(files.rows):
            names = (source_of(corpus, token) for token in files.rows["token"].tolist())
            with_text = {step for name in names for step in steps_to(name)}
            sources = (source["name"] for source in corpus.facts.sources)
            left_out |= {name: NO_TEXT for name in sources if name not in with_text}
        return list(left_out.items())

    def _choose(self, index: QModelIndex) -> None:
        if self._model.is_left_out(index.row()):
            self._drop.offer(False)
        else:
            self._state.select_token(self._model.first_token(index.row()))
            self._drop.offer(len(self._model.order) > 1)
        self._show_moves()

    def _show_moves(self) -> None:
        corpus, at = self._state.corpus, self._table.currentIndex().row()
        has_choice = self._model.rowCount() > 1 and corpus.listing is not None
        side = self._model.side(at) if at >= 0 else ""
        present = Move.LEAVE_OUT if side.startswith("left out") else _MOVE_TO.get(side)
        for move, each in self._moves.items():
            each.setVisible(has_choice and not corpus.is_from_token_files)
            each.setEnabled(at >= 0 and corpus.complete and move is not present)

    def _offer_moves(self, index: QModelIndex) -> None:
        """A click on a file's side offers the others."""
        if index.column() == len(self._model.headings) - 1 and self._moves[Move.TRAIN].isVisible():
            menu = QMenu(self._table)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            for each in self._moves.values():
                menu.addAction(each.text(), each.click).setEnabled(each.isEnabled())
            menu.popup(QCursor.pos())

    def _move(self, move: Move) -> None:
        name = self._model.name(self._table.currentIndex().row())
        work = moved(self._state.corpus, name, move)
        self._moving.start(work, self._state.requests.choose_files.emit)

    def _refuse_move(self, error: ExplorerError) -> None:
        self._state.requests.notice.emit(Notice(error.problem.message))

    def _step(self) -> Step:
        if not self._state.selection:
            raise NoRule("Choose a file first.")
        return Step("drop_if", rule_for_file(self._state.corpus, self._state.selection[0]))

    def _show_selection(self) -> None:
        files: Files | None = self._analysis.result
        if files and self._state.selection:
            follow(self._table, self._model.order, files.position_of(self._state.selection[0]))
        self._drop.offer(len(self._model.order) > 1)
        self._show_moves()
