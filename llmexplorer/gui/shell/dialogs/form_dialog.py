"""A small dialog that stays open, with a message, until its input makes sense."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QLayout, QWidget

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.widgets.controls import STRETCH, button, column, row
from llmexplorer.gui.widgets.messages import Banner
from llmexplorer.gui.widgets.zoom import px


class FormDialog(QDialog):
    def __init__(self, parent: QWidget, title: str, verb: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(px(420))
        self._verb = verb

    def set_body(self, body: QLayout) -> None:
        self.banner = Banner()
        cancel, confirm = button("Cancel", self.reject), button(self._verb, self._try, "primary")
        buttons = row(STRETCH, cancel, confirm)
        self.setLayout(column(body, self.banner, STRETCH, buttons, margin=16, spacing=10))
        confirm.setDefault(True)

    def submit(self) -> None:
        """Act on the input, or raise an `ExplorerError` that says what is wrong with it."""
        raise NotImplementedError

    def _try(self) -> None:
        try:
            self.submit()
        except ExplorerError as error:
            self.banner.show_notice(Notice(error.problem.message))
        else:
            self.accept()
