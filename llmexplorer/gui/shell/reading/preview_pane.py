"""The first documents as they would be read, or the problem that stops them; and the warnings."""

from collections.abc import Sequence

from PySide6.QtGui import QColor, QFont, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QWidget

from llmexplorer.core.base.visible import visible
from llmexplorer.core.preview import Document, Preview
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import (
    STRETCH,
    button,
    column,
    holder,
    label,
    named,
    row,
    scrolling,
    with_role,
    yielding_label,
)
from llmexplorer.gui.widgets.messages import Banner
from llmexplorer.gui.widgets.zoom import px

_LONGEST_VALUE = 40  # characters of a field
_MOST_FIELDS = 12
_WARNINGS_HEIGHT = 190


class PreviewPane(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.all_files = button("Show all files", lambda: None, "link")
        self._legend = yielding_label()
        self._problem = named(Banner(stacked=True), "reading_problem", "Problem")
        self._text = with_role(QPlainTextEdit(readOnly=True, tabChangesFocus=True), "page")
        named(self._text, "reading_preview", "Preview of the first documents")
        self._text.setPlaceholderText("Reading…")
        self._text.setUndoRedoEnabled(False)
        self._warnings = named(scrolling(QFrame()), "reading_warnings", "Warnings")
        self._warnings.hide()
        self._notices: list[str] = []
        heading = row(label("Preview", "heading"), self._legend, self.all_files, spacing=10)
        self.setLayout(column(heading, self._problem, self._text, self._warnings, spacing=8))

    def show_preview(self, preview: Preview, problem: Notice | None) -> None:
        documents = [] if problem else preview.documents
        self._problem.show_notice(problem)
        self._text.clear()
        self._text.setPlaceholderText("" if problem else visible(preview.why_empty, " "))
        has_answers = any(document.answers for document in documents)
        self._legend.setText("Answers are shaded." if has_answers else "")
        cursor = QTextCursor(self._text.document())
        cursor.beginEditBlock()
        for document in documents:
            _write(cursor, document)
        cursor.endEditBlock()
        self._text.moveCursor(QTextCursor.MoveOperation.Start)

    def show_warnings(self, notices: Sequence[Notice]) -> None:
        if self._notices == [notice.text for notice in notices]:
            return
        self._notices = [notice.text for notice in notices]
        banners = [Banner(stacked=self.width() < px(330)) for _ in notices]
        page = holder(column(*banners, STRETCH, spacing=4))
        for banner, notice in zip(banners, notices, strict=True):
            banner.show_notice(notice)
        self._warnings.takeWidget().deleteLater()
        self._warnings.setWidget(with_role(page, "page"))
        needed = page.heightForWidth(self.width() - 12)
        self._warnings.setFixedHeight(max(0, min(px(_WARNINGS_HEIGHT), needed)))
        self._warnings.setVisible(bool(notices))


def _write(cursor: QTextCursor, document: Document) -> None:
    colours = theme.current()
    place = [document.source]
    if document.record or document.line > 1:
        place.append(
            f"record {document.record:,}" if document.record else f"line {document.line:,}"
        )
    cursor.insertText(
        visible(", ".join(place), " "), _format(theme.label_font(px(12), bold=True), colours.muted)
    )
    filled = [(name, text) for name, value in document.fields.items() if (text := str(value))]
    for name, text in filled[:_MOST_FIELDS]:
        shown = text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "…"
        cursor.insertText(
            visible(f" · {name}: {shown}", " "), _format(theme.label_font(px(12)), colours.muted)
        )
    cursor.insertText("\n")
    plain, shaded = (_format(theme.text_font(px(12)), colours.text) for _ in range(2))
    shaded.setBackground(QColor(colours.tints[1]))
    text, position = document.text.removesuffix("\n"), 0
    for answer in document.answers:
        cursor.insertText(_visible_lines(text[position : answer.start]), plain)
        cursor.insertText(_visible_lines(text[answer.start : answer.stop]), shaded)
        position = answer.stop
    cursor.insertText(_visible_lines(text[position:]) + "\n\n", plain)


def _visible_lines(text: str) -> str:
    return "\n".join(visible(line, " ") for line in text.split("\n"))


def _format(font: QFont, colour: str) -> QTextCharFormat:
    result = QTextCharFormat()
    result.setFont(font)
    result.setForeground(QColor(colour))
    return result
