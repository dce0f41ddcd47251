"""Write an edit's pattern, and hear what is wrong with it before the corpus is read again."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QLineEdit

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.edits.registry import Edit
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import STRETCH, button, column, label, named, row, with_role
from llmexplorer.gui.widgets.messages import Banner

_QUESTIONS = {"drop_lines": "Drop each line that matches", "replace": "In each line, replace"}


class PatternEditor(QFrame):
    closed = Signal()

    def __init__(self, state: State) -> None:
        super().__init__()
        self._state, self._setting = state, "drop_lines"
        self._old: Edit | None = None
        self._title = label(role="muted")
        self._pattern = QLineEdit(placeholderText="regular expression")
        self._text = QLineEdit(placeholderText="with this text, or with nothing")
        named(self._pattern, "edit_pattern", "Pattern").textChanged.connect(self._clear_problem)
        named(self._text, "edit_text", "Replacement").textChanged.connect(self._clear_problem)
        self._problem = named(Banner(), "edit_problem", "What is wrong with the edit")
        cancel = named(button("Cancel", self.dismiss, "small"), "cancel_edit", "Cancel the edit")
        apply = named(button("Apply", self._apply, "small"), "apply_edit", "Apply the edit")
        parts = self._title, self._pattern, self._text, self._problem, row(STRETCH, cancel, apply)
        self.setLayout(column(*parts, margin=8))
        with_role(self, "tools").hide()
        state.corpus_replaced.connect(self._follow_corpus)

    def ask(self, setting: str, old: Edit | None = None) -> None:
        """Opens on a new edit, or on one to take the place of `old`."""
        self._setting, self._old = setting, old
        value = old.value if old else ""
        pattern, text = value if isinstance(value, tuple) else (value, "")
        self._title.setText(_QUESTIONS[setting])
        self._pattern.setText(pattern)
        self._text.setText(text)
        self._text.setVisible(setting == "replace")
        self._clear_problem()
        self.show()
        self._pattern.setFocus()
        self._pattern.selectAll()

    def dismiss(self) -> None:
        if not self.isHidden():
            self.hide()
            self.closed.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._apply()
        elif event.key() == Qt.Key.Key_Escape:
            self.dismiss()
        else:
            super().keyPressEvent(event)

    def _follow_corpus(self) -> None:
        if not self._state.can_edit:
            self.dismiss()

    def _clear_problem(self) -> None:
        self._problem.show_notice(None)

    def _apply(self) -> None:
        pattern = self._pattern.text()
        if not pattern:
            self._problem.show_notice(Notice("Write a pattern, such as ^Share this."))
            return
        value = (pattern, self._text.text()) if self._setting == "replace" else pattern
        try:
            self._state.add_edit(Edit(self._setting, value), self._old)
        except ExplorerError as error:
            self._problem.show_notice(Notice(error.problem.message))
            return
        self.dismiss()
