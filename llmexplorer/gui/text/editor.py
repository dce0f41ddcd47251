"""A box to type or paste text into, tokenized as it changes."""

from PySide6.QtCore import QMimeData, QSignalBlocker, QTimer, Signal
from PySide6.QtWidgets import QPlainTextEdit

from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import named
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_LONG_TEXT = 30_000  # characters; from here on we wait for a pause in the typing


class Editor(QPlainTextEdit):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__(tabChangesFocus=True)
        named(self, "editor", "Typed text")
        self.setPlaceholderText("Type or paste text here. <|endoftext|> ends a document.")
        follow_zoom(self, lambda: self.setFont(theme.text_font(px(14))))
        self._pause = QTimer(self, singleShot=True, interval=250)
        self._pause.timeout.connect(self.edited)
        self.textChanged.connect(self._announce)

    def _announce(self) -> None:
        if self.document().characterCount() > _LONG_TEXT:
            self._pause.start()
        else:
            self.edited.emit()

    def load(self, text: str) -> None:
        """Shows a text that is saved and tokenized already, without announcing an edit."""
        with QSignalBlocker(self):
            self.setPlainText(text)
        self.document().setModified(False)

    def text(self) -> str:
        # toPlainText would turn a no-break space into a space, and that changes the tokens.
        return self.document().toRawText().replace("\u2029", "\n").replace("\u2028", "\n")

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        """Accepts text, and leaves dropped files for the app to open."""
        return not any(url.isLocalFile() for url in source.urls()) and source.hasText()
