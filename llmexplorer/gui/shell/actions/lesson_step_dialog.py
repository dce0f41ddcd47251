"""Ask a teacher what a new step of a lesson should say."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QLineEdit, QWidget

from llmexplorer.core.workspace import Lesson
from llmexplorer.gui.widgets.controls import STRETCH, button, column, label, named, row
from llmexplorer.gui.widgets.zoom import px

_LONGEST_TITLE, _LONGEST_NOTE = 60, 240  # what leaves room for the page on a projector
_WHAT_IS_KEPT = "It keeps the text, the settings, the recipe, the tab and what is selected."


class StepDialog(QDialog):
    def __init__(self, window: QWidget, lesson: Lesson | None) -> None:
        super().__init__(window)
        self.setWindowTitle("Add this view as a step")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        title = QLineEdit(lesson.title if lesson else "My lesson", maxLength=_LONGEST_TITLE)
        self.title = named(title, "step_title", "The lesson's title")
        self.note = named(QLineEdit(maxLength=_LONGEST_NOTE), "step_note", "What to look at")
        place = f"This becomes step {lesson.place + 2}." if lesson else "This starts a lesson."
        self._add = named(button("Add the step", self.accept, "primary"), "step_add", "Add")
        self._add.setDefault(True)
        layout = column(
            label(f"{place} {_WHAT_IS_KEPT}", "muted", wrap=True),
            label("The lesson's title"),
            self.title,
            label("What should the class look at?"),
            self.note,
            row(STRETCH, button("Cancel", self.reject), self._add),
            margin=14,
            spacing=8,
        )
        self.setLayout(layout)
        self.resize(px(560), self.sizeHint().height())
        for field in (self.title, self.note):
            field.textChanged.connect(self._refresh)
        self._refresh()
        self.note.setFocus()

    def _refresh(self) -> None:
        self._add.setEnabled(bool(self.title.text().strip() and self.note.text().strip()))
