"""A place for a widget that costs nothing, not even an import, until it is looked at."""

from collections.abc import Callable
from typing import Generic, TypeVar

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from llmexplorer.gui.widgets.controls import column

W = TypeVar("W", bound=QWidget)


class Lazy(QWidget, Generic[W]):
    def __init__(self, make: Callable[[], W]) -> None:
        super().__init__()
        self._make = make
        self.built: W | None = None
        self._layout = column()
        self.setLayout(self._layout)

    def widget(self) -> W:
        """Returns the widget, and builds it if need be."""
        if self.built is None:
            self.built = self._make()
            self._layout.addWidget(self.built)
            self.built.show()
        return self.built

    def showEvent(self, event: QShowEvent) -> None:
        self.widget()
