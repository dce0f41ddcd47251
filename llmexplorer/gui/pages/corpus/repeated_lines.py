"""The lines that many documents hold, each a click away from being dropped."""

from functools import partial
from typing import Any

from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from llmexplorer.core.analysis.repeated_lines import MOST_LINES, RepeatedLine, find_repeated_lines
from llmexplorer.core.base.units import counted, format_share
from llmexplorer.core.base.visible import visible
from llmexplorer.core.edits.registry import Edit
from llmexplorer.gui.pages.analysis import Analysis
from llmexplorer.gui.pages.corpus.rows import CorpusRows, RoomyTable
from llmexplorer.gui.state.running.jobs import in_process_if_large
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import button, column, label, named, row, yielding_label
from llmexplorer.gui.widgets.painting.picture import Picture
from llmexplorer.gui.widgets.table_model import DISPLAY_ROLE, Index

_DROP_COLUMN = 3
_LONGEST_SHOWN = 300
_NONE = "No line stands in two documents."
_EFFECT = "Adds an edit that takes it out of every document. Your files never change."


class LinesModel(CorpusRows):
    headings = ("Line", "Documents", "Share", "")
    right_aligned = (1, 2, _DROP_COLUMN)
    muted = (2,)
    with_tooltip = (0,)

    def show(self, lines: list[RepeatedLine], document_count: int) -> None:
        with self.resetting(len(lines)):
            self.lines, self._document_count = lines, document_count

    def cell(self, row: int, column: int) -> str | int:
        line = self.lines[row]
        if column == 0:
            return visible(line.line[:_LONGEST_SHOWN], " ")
        if column == _DROP_COLUMN:
            return "Drop"
        share = format_share(line.documents / self._document_count)
        return line.documents if column == 1 else share

    def data(self, index: Index, role: int = DISPLAY_ROLE) -> Any:
        if role == Qt.ItemDataRole.ForegroundRole and index.column() == _DROP_COLUMN:
            return QColor(theme.current().link)
        return super().data(index, role)


class RepeatedLines(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state, self._model = state, LinesModel()
        self._analysis = Analysis(self, state, partial(in_process_if_large, find_repeated_lines))
        self._summary = named(label(role="muted", wrap=True), "lines_summary", "")
        self._table = RoomyTable(self._model, "repeated_lines", "Lines that documents share")
        self._table.set_widths([0, 100, 76, 64])
        self._table.empty_hint = lambda: self._analysis.hint(_NONE)
        self._table.chosen.connect(self._show_document)
        self._table.clicked.connect(self._take_click)
        self._drop = button("Drop this line", self._drop_current, "small")
        named(self._drop, "drop_line", "Drop this line", _EFFECT)
        self._note = yielding_label()
        self._note.setText(_EFFECT)
        heading = row(self._summary, self._analysis.progress, margin=4)
        heading.setStretch(0, 1)
        footer = row(self._drop, self._note, margin=4, spacing=8)
        layout = column(heading, self._table, footer, spacing=2)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self._analysis.changed.connect(self._refresh)
        self._refresh()

    def picture(self) -> Picture:
        return Picture(self._table, self._summary.text())

    def _refresh(self) -> None:
        lines: list[RepeatedLine] = self._analysis.result or []
        self._model.show(lines, self._state.corpus.document_count)
        self._table.horizontalHeader().setVisible(bool(lines))
        self._table.setColumnHidden(_DROP_COLUMN, not self._state.can_edit)
        for part in (self._drop, self._note):
            part.setVisible(bool(lines) and self._state.can_edit)
        summary = f"{counted(len(lines), 'line')} in more than one document"
        if len(lines) == MOST_LINES:
            summary = f"The {MOST_LINES:,} lines that the most documents hold"
        self._summary.setText(summary if lines else "")
        self._table.selectRow(0)

    def _show_document(self, index: QModelIndex) -> None:
        if index.column() != _DROP_COLUMN:
            document = self._model.lines[index.row()].first_document
            self._state.select(self._state.corpus.document(document))

    def _take_click(self, index: QModelIndex) -> None:
        if index.column() == _DROP_COLUMN:
            self._drop_row(index.row())

    def _drop_current(self) -> None:
        self._table.setFocus()  # the button is hidden while the corpus is read again
        self._drop_row(max(0, self._table.currentIndex().row()))

    def _drop_row(self, row: int) -> None:
        pattern = self._model.lines[row].pattern
        self._state.add_edit(Edit("drop_lines", pattern))
