"""Two texts side by side, with what tells them apart marked."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QColor, QResizeEvent, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QWidget

from llmexplorer.core.base.visible import visible
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import (
    column,
    holder,
    named,
    plain_tooltip,
    row,
    with_role,
    yielding_label,
)
from llmexplorer.gui.widgets.zoom import px

_MOST_SHOWN = 12_000  # characters; Qt lays a whole paragraph out at once
_BEFORE_THE_MARK = 2_000


class MarkedText(QWidget):
    """One of two texts that stand side by side, with some of its words marked."""

    def __init__(self, name: str, accessible_name: str) -> None:
        super().__init__()
        self._heading = named(yielding_label(), f"{name}_heading", "")
        self._view = named(with_role(QPlainTextEdit(readOnly=True), "page"), name, accessible_name)
        self._view.setUndoRedoEnabled(False)
        self._view.setTextInteractionFlags(
            Qt.TextInteractionFlag.TextSelectableByMouse
            | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        self._view.document().setDocumentMargin(0)
        self._first_mark = 0
        self.setLayout(column(self._heading, self._view, margin=8, spacing=4))

    def show_text(
        self,
        heading: str,
        text: str,
        marks: Sequence[range],
        colour: QColor,
        near: int | None = None,
    ) -> None:
        """Shows a long text from a little before its first mark, and says so.

        `near` is a place that counts as the first mark if none comes before it.
        """
        if near is not None and (not marks or near < marks[0].start):
            marks = [range(near, near), *marks]
        start = max(0, marks[0].start - _BEFORE_THE_MARK) if marks else 0
        start = min(start, max(0, len(text) - _MOST_SHOWN))
        stop = min(len(text), start + _MOST_SHOWN)
        if stop - start < len(text):
            heading += f" · characters {start + 1:,}–{stop:,} of {len(text):,}"
        self._heading.setText(visible(heading, " "))
        self._heading.setToolTip(plain_tooltip(self._heading.text()))
        self._view.clear()
        self._view.setFont(theme.label_font(px(14)))
        plain, marked = QTextCharFormat(), QTextCharFormat()
        marked.setBackground(colour)
        cursor, done, self._first_mark = QTextCursor(self._view.document()), start, 0
        cursor.beginEditBlock()
        for mark in marks:
            if mark.start >= stop:
                break
            cursor.insertText(_legible(text[done : mark.start]), plain)
            if mark is marks[0]:
                self._first_mark = cursor.position()
            done = min(mark.stop, stop)
            cursor.insertText(_legible_mark(text[mark.start : done]), marked)
        cursor.insertText(_legible(text[done:stop]), plain)
        cursor.endEditBlock()
        QTimer.singleShot(0, self, self._reveal_first_mark)  # by then the view has its size

    def resizeEvent(self, event: QResizeEvent) -> None:
        QTimer.singleShot(0, self, self._reveal_first_mark)

    def _reveal_first_mark(self) -> None:
        cursor = self._view.textCursor()
        cursor.setPosition(self._first_mark)
        self._view.setTextCursor(cursor)
        self._view.centerCursor()


def _legible(text: str) -> str:
    return "\n".join(visible(line, " ") for line in text.split("\n"))


def _legible_mark(text: str) -> str:
    """Gives a mark on nothing but white space something to show."""
    return visible(text).replace("↵", "↵\n") if text.isspace() else _legible(text)


def side_by_side(left: MarkedText, right: MarkedText) -> QFrame:
    pair = row(spacing=0)
    for part, stretch in [(left, 1), (with_role(QFrame(), "divider"), 0), (right, 1)]:
        pair.addWidget(part, stretch)
    return holder(pair)
