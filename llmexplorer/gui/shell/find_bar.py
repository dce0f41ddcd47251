"""Search the corpus, and step through the hits."""

from collections.abc import Callable
from typing import cast

from PySide6.QtCore import QEvent, QPoint, QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QApplication, QFrame, QLabel, QLineEdit, QPushButton, QWidget

from llmexplorer.core.analysis.query import Query
from llmexplorer.core.base.units import counted
from llmexplorer.core.tokenizers.id_lists import is_bracketed_list
from llmexplorer.gui.state.finder import Finder
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import button, icon_button, named, row, with_role
from llmexplorer.gui.widgets.tab_order import visit_after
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
    """The count, steppers and switches. They float by the find field while it is in use."""

    def __init__(self, window: QWidget, step: Callable[[int], object]) -> None:
        super().__init__(window)
        with_role(self, "tools")
        self.count = _Count()
        self.steps = [
            icon_button("up", "Previous hit", lambda: step(-1)),
            icon_button("down", "Next hit", lambda: step(1)),
        ]
        self.ignore_case = _switch("Any case", "find_ignore_case", "Ignore case: “the” finds “The”")
        self.regex = _switch("Regex", "find_regex", "Find a pattern, as a regular expression")
        self.ids = _switch("IDs", "find_ids", "Find token IDs in a row, such as 15496, 11")
        self.regex.clicked.connect(lambda: self.ids.setChecked(False))
        self.ids.clicked.connect(lambda: self.regex.setChecked(False))
        self.controls = [self.count, *self.steps, self.ignore_case, self.regex, self.ids]
        self.setLayout(row(*self.controls, spacing=3))
        self.hide()

    def place(self, field: QWidget, neighbour: QWidget) -> int:
        """Stands left of the field if `neighbour` leaves room, else above it, or else below.

        Returns the height that it needs below the field.
        """
        self.adjustSize()
        corner = field.mapTo(self.window(), QPoint())
        taken = neighbour.mapTo(self.window(), neighbour.rect().topRight()).x()
        if neighbour.mapTo(self.window(), neighbour.rect().bottomLeft()).y() < corner.y():
            taken = 0  # the toolbar has wrapped, and the field starts a row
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
        return self.height() + px(3) if top > field.height() else 0


def _switch(text: str, name: str, meaning: str) -> QPushButton:
    switch = button(text, lambda: None, "small")
    switch.setCheckable(True)
    return named(switch, name, meaning, meaning)


class FindBar(QWidget):
    submitted = Signal()  # the user typed a new search

    def __init__(self, window: QWidget, state: State, finder: Finder, neighbour: QWidget) -> None:
        super().__init__()
        self._state, self._finder, self._neighbour = state, finder, neighbour
        self._typed: Query | None = None  # the finder's query, as the controls show it
        self._edit = named(QLineEdit(), "find", "Find text or token IDs")
        self._edit.returnPressed.connect(self._submit)
        self._edit.textEdited.connect(self._take_typing)
        self.setLayout(row(self._edit))
        self._tools = FindTools(window, finder.step)
        visit_after(self, self._tools)
        self._tools.count.clicked.connect(lambda: state.requests.show_tab.emit("Hits"))
        cast(QApplication, QApplication.instance()).focusChanged.connect(self._show_tools)
        finder.query_changed.connect(self._show_query)
        finder.job.ended.connect(self._show_count)
        state.search.hits_changed.connect(self._show_count)
        self._show_count()

    def _show_tools(self) -> None:
        focus, tools = self.window().focusWidget(), self._tools
        is_in_use = bool(self._edit.text()) or focus is self._edit or focus in tools.controls
        below = tools.place(self, self._neighbour) if is_in_use else 0
        if toolbar := self._neighbour.parentWidget():  # it grows, so that no card is covered
            toolbar.setContentsMargins(0, 0, 0, below)
        tools.setVisible(is_in_use)

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Move, QEvent.Type.Resize):
            hint = self._edit.accessibleName()
            fits = self.fontMetrics().horizontalAdvance(hint) + px(20) < self.width()
            self._edit.setPlaceholderText(hint if fits else "Find")
            QTimer.singleShot(0, self, self._show_tools)  # once the rest has moved too
        return super().event(event)

    def focus(self) -> None:
        self._edit.setFocus()
        self._edit.selectAll()

    def _query(self) -> Query:
        text, ignore_case = self._edit.text(), self._tools.ignore_case.isChecked()
        if self._tools.ids.isChecked():
            return Query(text, "ids")
        return Query(text, "regex" if self._tools.regex.isChecked() else "text", ignore_case)

    def _take_typing(self, text: str) -> None:
        if not text:
            self._finder.clear()
        if text[:1].isalpha():
            self._tools.ids.setChecked(False)
        if is_bracketed_list(text) and "," in text and not self._tools.regex.isChecked():
            self._tools.ids.setChecked(True)

    def _submit(self) -> None:
        query = self._query()
        is_current = self._finder.query is not None and query == self._typed
        was_stopped = self._finder.is_cut_short and not self._finder.job.running
        if is_current and not was_stopped:
            backwards = QGuiApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier
            self._finder.step(-1 if backwards else 1)
        elif query.text:
            self._finder.find(query)
            self.submitted.emit()

    def _show_query(self) -> None:
        query = self._finder.query
        if query and query != self._query():
            with QSignalBlocker(self._edit):
                self._edit.setText(query.text)
            self._tools.ids.setChecked(query.kind in ("ids", "word"))
            self._tools.regex.setChecked(query.kind == "regex")
            self._tools.ignore_case.setChecked(query.ignore_case)
        self._typed = self._query()

    def _show_count(self) -> None:
        hits = self._state.search.hits
        for step in self._tools.steps:
            step.setEnabled(bool(hits and hits.count))
        self._tools.count.setText(self._count_text())
        self._tools.count.setEnabled(hits is not None)
        self._show_tools()

    def _count_text(self) -> str:
        hits, current = self._state.search.hits, self._state.search.hit_index
        if not hits:
            return ""
        if not hits.count and self._state.search.stage == "running":
            return "Searching…"
        text = (
            counted(hits.count, "hit") if current is None else f"{current + 1:,} of {hits.count:,}"
        )
        return f"{text} so far" if self._finder.is_cut_short else text

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self._edit.text():
            self._edit.clear()
            self._finder.clear()
        else:
            super().keyPressEvent(event)
