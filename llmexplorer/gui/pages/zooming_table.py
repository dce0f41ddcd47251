"""A table whose text and chips grow with the app's zoom."""

from PySide6.QtCore import QAbstractItemModel

from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.flow import metrics_for
from llmexplorer.gui.widgets.tables import Table


class ZoomingTable(Table):
    def __init__(
        self, state: State, model: QAbstractItemModel, name: str, accessible_name: str
    ) -> None:
        super().__init__(model, name, accessible_name)
        self._state = state
        state.display_changed.connect(self._zoom)
        self._zoom()

    def _zoom(self) -> None:
        pixels = round(13 * self._state.display.zoom)
        self.setFont(theme.label_font(pixels))
        self.set_metrics(metrics_for(pixels, ids=False))
