"""The hits of the search, each in its context."""

from PySide6.QtWidgets import QWidget

from llmexplorer.gui.pages.corpus.hits_model import HitsModel
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import column
from llmexplorer.gui.widgets.tables import Table


class HitsPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._model = HitsModel(state)
        self._table = Table(self._model, "hits", "Hits of the search")
        self._table.set_widths([74, 0, 170, 0, 230])
        self._table.cut_at_the_start(1, 4)
        self._table.follow_zoom(state)
        self._table.empty_hint = lambda: "No hits." if state.hits else "Press Ctrl+F to search."
        self._table.chosen.connect(
            lambda index: state.go_to_hit(self._model.hits.skipped + index.row())
        )
        self.setLayout(column(self._table, margin=6))
        state.hits_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        self._model.refresh()
        if self._state.hit_index is not None:
            row = self._state.hit_index - self._model.hits.skipped
            if row != self._table.currentIndex().row():
                self._table.selectRow(row)
