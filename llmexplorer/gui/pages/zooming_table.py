"""A table that is made from the state."""

from PySide6.QtCore import QAbstractItemModel

from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.tables import Table


class ZoomingTable(Table):
    """Use `Table`, which follows the zoom by itself."""

    def __init__(
        self, state: State, model: QAbstractItemModel, name: str, accessible_name: str
    ) -> None:
        super().__init__(model, name, accessible_name)
