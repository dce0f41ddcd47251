"""Search the corpus, and step through the hits."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QGuiApplication, QKeyEvent
from PySide6.QtWidgets import QLineEdit, QPushButton, QWidget

from llmexplorer.core.analysis.search import Query
from llmexplorer.core.base.units import counted
from llmexplorer.core.tokenizers.id_lists import is_bracketed_list
from llmexplorer.gui.state.finder import Finder
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import button, icon_button, named, row, yielding_label


class FindBar(QWidget):
    submitted = Signal()  # the user typed a new search

    def __init__(self, state: State, finder: Finder) -> None:
        super().__init__()
        self._state, self._finder = state, finder
        self._typed: Query | None = None  # the finder's query, as the controls show it
        self._edit = named(QLineEdit(), "find", "Find text or token IDs")
        self._edit.setPlaceholderText("Find text or token IDs")
        self._edit.setMinimumWidth(150)
        self._edit.setMaximumWidth(250)
        self._edit.returnPressed.connect(self._submit)
        self._edit.textEdited.connect(self._take_typing)
        self._ignore_case = self._switch("a=A", "find_ignore_case", "Ignore case")
        self._regex = self._switch(".*", "find_regex", "Regular expression")
        self._ids = self._switch("[ID]", "find_ids", "A sequence of token IDs")
        self._regex.clicked.connect(lambda: self._ids.setChecked(False))
        self._ids.clicked.connect(lambda: self._regex.setChecked(False))
        self._steps = [
            icon_button("up", "Previous hit", lambda: finder.step(-1)),
            icon_button("down", "Next hit", lambda: finder.step(1)),
        ]
        self._count = named(yielding_label(), "find_count", "")
        switches = [self._ignore_case, self._regex, self._ids]
        layout = row(self._edit, *switches, *self._steps, self._count, spacing=3)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        finder.query_changed.connect(self._show_query)
        finder.job.ended.connect(self._show_count)
        state.hits_changed.connect(self._show_count)
        self._show_count()

    def _switch(self, text: str, name: str, meaning: str) -> QPushButton:
        switch = button(text, lambda: None, "small")
        switch.setCheckable(True)
        return named(switch, name, meaning, meaning)

    def focus(self) -> None:
        self._edit.setFocus()
        self._edit.selectAll()

    def _query(self) -> Query:
        text, ignore_case = self._edit.text(), self._ignore_case.isChecked()
        if self._ids.isChecked():
            return Query(text, "ids")
        return Query(text, "regex" if self._regex.isChecked() else "text", ignore_case)

    def _take_typing(self, text: str) -> None:
        if not text:
            self._finder.clear()
        if text[:1].isalpha():
            self._ids.setChecked(False)
        if is_bracketed_list(text) and "," in text and not self._regex.isChecked():
            self._ids.setChecked(True)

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
            self._ids.setChecked(query.kind in ("ids", "word"))
            self._regex.setChecked(query.kind == "regex")
            self._ignore_case.setChecked(query.ignore_case)
        self._typed = self._query()

    def _show_count(self) -> None:
        hits, current = self._state.hits, self._state.hit_index
        for step in self._steps:
            step.setEnabled(bool(hits and hits.count))
        if not hits:
            self._count.clear()
            return
        if not hits.count and self._state.search_stage == "running":
            self._count.setText("Searching…")
            return
        text = counted(hits.count, "hit")
        if current is not None:
            text = f"{current + 1:,} of {hits.count:,}"
        self._count.setText(f"{text} so far" if self._finder.is_cut_short else text)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._edit.clear()
            self._finder.clear()
        else:
            super().keyPressEvent(event)
