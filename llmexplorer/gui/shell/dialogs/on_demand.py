"""The main window's dialogs, by what opens each."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QMainWindow

from llmexplorer.gui.shell.actions.lessons import Lesson
from llmexplorer.gui.shell.actions.pictures import PictureActions
from llmexplorer.gui.state.state import State

if TYPE_CHECKING:
    from llmexplorer.gui.shell.dialogs.export_dialog import ExportDialog


class Dialogs:
    """Each dialog is imported when first used, to keep the start short."""

    def __init__(self, parent: QMainWindow, state: State) -> None:
        self._parent, self._state = parent, state
        self._export: ExportDialog | None = None

    def export(self) -> "ExportDialog":
        """Returns the one export dialog, which keeps its choices while it is closed."""
        from llmexplorer.gui.shell.dialogs.export_dialog import ExportDialog

        if self._export is None:
            self._export = ExportDialog(self._parent, self._state)
        return self._export

    def show_export(self) -> None:
        self.export().show()
        self.export().activateWindow()

    def show_go_to(self) -> None:
        from llmexplorer.gui.shell.dialogs.go_to_dialog import GoToDialog

        GoToDialog(self._parent, self._state).open()

    def show_picture(self, pictures: PictureActions) -> None:
        from llmexplorer.gui.shell.dialogs.picture_dialog import PictureDialog

        PictureDialog(self._parent, pictures).open()

    def show_help(self, open_lesson: Callable[[Lesson], object]) -> None:
        from llmexplorer.gui.shell.dialogs.help_dialog import HelpDialog

        for earlier in self._parent.findChildren(HelpDialog):
            earlier.reject()
        HelpDialog(self._parent, open_lesson).show()

    def show_about(self) -> None:
        from llmexplorer.gui.shell.dialogs.details_dialog import show_about

        show_about(self._parent)
