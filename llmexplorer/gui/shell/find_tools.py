"""The count, steppers and switches of a search. They float by the find field while it is in use."""

from collections.abc import Callable

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QFrame, QLabel, QPushButton, QWidget

from llmexplorer.gui.widgets.controls import button, icon_button, named, row, with_role
from llmexplorer.gui.widgets.zoom import px


class _Count(QLabel):
    clicked = Signal()

    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        named(with_role(self, "link"), "find_count", "", "List the hits")
        self.setAccessibleDescription("Enter lists the hits.")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self.clicked.emit()
        else:
            super().keyPressEvent(event)


class FindTools(QFrame):
    def __init__(self, window: QWidget, step: Callable[[int], object]) -> None:
        super().__init__(window)
        with_role(self, "tools")
        self.count = _Count()
        self.steps = [
            icon_button("up", "Previous hit", lambda: step(-1)),
            icon_button("down", "Next hit", lambda: step(1)),
        ]
        self.ignore_case = _switch("a=A", "find_ignore_case", "Ignore case")
        self.regex = _switch(".*", "find_regex", "Regular expression")
        self.ids = _switch("[ID]", "find_ids", "A sequence of token IDs")
        self.regex.clicked.connect(lambda: self.ids.setChecked(False))
        self.ids.clicked.connect(lambda: self.regex.setChecked(False))
        self.controls = [self.count, *self.steps, self.ignore_case, self.regex, self.ids]
        self.setLayout(row(*self.controls, spacing=3))
        self.hide()

    def place(self, field: QWidget, neighbour: QWidget) -> None:
        """Stands left of the field if `neighbour` leaves room, else above it, or else below."""
        self.adjustSize()
        corner = field.mapTo(self.window(), QPoint())
        taken = neighbour.mapTo(self.window(), neighbour.rect().topRight()).x()
        # The count is given its room at once, so that the buttons stay put when it arrives.
        needed = self.width() - self.count.width() + max(self.count.width(), px(90))
        if corner.x() - taken >= needed:
            left, top = corner.x() - px(4) - self.width(), (field.height() - self.height()) // 2
        else:
            left = corner.x() + field.width() - self.width()
            is_under_the_menus = self.height() < corner.y() < 2 * self.height()
            top = -self.height() - 1 if is_under_the_menus else field.height() + 1
        self.move(max(0, left), corner.y() + top)
        self.raise_()


def _switch(text: str, name: str, meaning: str) -> QPushButton:
    switch = button(text, lambda: None, "small")
    switch.setCheckable(True)
    return named(switch, name, meaning, meaning)
