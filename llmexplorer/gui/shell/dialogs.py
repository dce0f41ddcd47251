"""The dialogs that the menus open. Each is imported when first used, to keep the start short."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from llmexplorer.gui.state.state import State

if TYPE_CHECKING:
    from llmexplorer.gui.shell.export_dialog import ExportDialog


class Dialogs:
    def __init__(self, parent: QWidget, state: State) -> None:
        self._parent, self._state = parent, state
        self._export: ExportDialog | None = None

    def export(self) -> "ExportDialog":
        """Returns the one export dialog, which keeps its choices while it is closed."""
        from llmexplorer.gui.shell.export_dialog import ExportDialog

        if self._export is None:
            self._export = ExportDialog(self._parent, self._state)
        return self._export

    def show_export(self) -> None:
        self.export().show()
        self.export().activateWindow()

    def show_go_to(self) -> None:
        from llmexplorer.gui.shell.go_to_dialog import GoToDialog

        GoToDialog(self._parent, self._state).open()

    def show_about(self) -> None:
        from llmexplorer.gui.shell.details_dialog import show_about

        show_about(self._parent)
