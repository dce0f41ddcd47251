"""The place of the table of methods, which is built once there is something to compare."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import column

if TYPE_CHECKING:
    from llmexplorer.gui.pages.sampling.settings.method_table import MethodTable

_FEW_DOCUMENTS = 3  # in one text: the book's case, in which there is little to choose


class MethodComparison(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._table: MethodTable | None = None
        self._layout = column(spacing=3)
        self.setLayout(self._layout)

    def pause(self) -> None:
        if self._table:
            self._table.pause()

    def refresh(self) -> None:
        corpus = self._state.corpus
        is_lone_text = len(corpus.tables.texts) <= 1 and corpus.document_count <= _FEW_DOCUMENTS
        is_wanted = self._state.spec.by_document or not is_lone_text
        if is_wanted:
            self._table = self._table or self._add_table()
            self._table.refresh()
        elif self._table:
            self._table.forget()
        self.setVisible(is_wanted)

    def _add_table(self) -> "MethodTable":
        from llmexplorer.gui.pages.sampling.settings.method_table import MethodTable

        table = MethodTable(self._state)
        for part in (table, table.crossing_note, table.strides):
            self._layout.addWidget(part)
        return table
