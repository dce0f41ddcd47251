"""Search the corpus, and step through the hits."""

from itertools import pairwise
from typing import cast

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication, QKeyEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QWidget

from llmexplorer.core.analysis.query import Query
from llmexplorer.core.base.units import counted
from llmexplorer.core.tokenizers.id_lists import is_bracketed_list
from llmexplorer.gui.shell.find_tools import FindTools
from llmexplorer.gui.state.finder import Finder
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import named, row
from llmexplorer.gui.widgets.zoom import px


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
        self._tools.count.clicked.connect(lambda: state.requests.show_tab.emit("Hits"))
        cast(QApplication, QApplication.instance()).focusChanged.connect(self._show_tools)
        finder.query_changed.connect(self._show_query)
        finder.job.ended.connect(self._show_count)
        state.hits_changed.connect(self._show_count)
        self._show_count()

    def _show_tools(self) -> None:
        focus, tools = self.window().focusWidget(), self._tools
        is_in_use = bool(self._edit.text()) or focus is self._edit or focus in tools.controls
        if is_in_use:
            tools.place(self, self._neighbour)
            for first, second in pairwise([self._edit, *tools.controls]):
                self.setTabOrder(first, second)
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
        hits = self._state.hits
        for step in self._tools.steps:
            step.setEnabled(bool(hits and hits.count))
        self._tools.count.setText(self._count_text())
        self._tools.count.setEnabled(hits is not None)
        self._show_tools()

    def _count_text(self) -> str:
        hits, current = self._state.hits, self._state.hit_index
        if not hits:
            return ""
        if not hits.count and self._state.search_stage == "running":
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
