"""The white panels of a page. Any of them can fill the app."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QSplitter, QWidget

from llmexplorer.gui.widgets.controls import column, with_role


class Card(QFrame):
    def __init__(self, name: str, content: QWidget) -> None:
        super().__init__()
        self.name = name  # as `View.filled` has it
        with_role(self, "card")
        self.setLayout(column(content, margin=2))


def splitter(orientation: Qt.Orientation, *parts: QWidget) -> QSplitter:
    result = QSplitter(orientation, childrenCollapsible=False, handleWidth=8)
    for part in parts:
        result.addWidget(part)
    return result
