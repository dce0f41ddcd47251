"""A row of joined buttons, of which one is chosen."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QSizePolicy

from llmexplorer.gui.widgets.controls import button, named, row, with_role


class Segments(QFrame):
    """Takes each value with its label. A value's button is named `NAME_value`."""

    chosen = Signal(str)  # by the user, never by the program

    def __init__(self, name: str, accessible_name: str, labels: Mapping[str, str]) -> None:
        super().__init__()
        named(with_role(self, "segments"), name, accessible_name)
        self.value = ""
        self.buttons = {
            value: button(text, partial(self._choose, value), "segment")
            for value, text in labels.items()
        }
        for value, each in self.buttons.items():
            named(each, f"{name}_{value.lower()}", f"{accessible_name}: {labels[value]}")
            each.setCheckable(True)
        self.setLayout(row(*self.buttons.values(), margin=1, spacing=0))
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.show_value(next(iter(labels)))

    def show_value(self, value: str) -> None:
        self.value = value
        for each, segment in self.buttons.items():
            segment.setChecked(each == value)

    def _choose(self, value: str) -> None:
        self.show_value(value)
        self.chosen.emit(value)
