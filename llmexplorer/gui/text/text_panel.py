"""The text with its overview strip and its controls, and the box to type or paste text into."""

from PySide6.QtCore import QMimeData, QSignalBlocker, QSize, QTimer, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QPlainTextEdit, QToolButton, QWidget

from llmexplorer.gui.state.descriptions import window_settings
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.marks.window_marks import is_about_windows, shown_losses
from llmexplorer.gui.text.overview import Overview
from llmexplorer.gui.text.token_input import TokenInput
from llmexplorer.gui.text.token_view import TokenView
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import Segments, column, named, plain_tooltip, row, rule
from llmexplorer.gui.widgets.painting.chips import TOKEN_KEY
from llmexplorer.gui.widgets.painting.picture import Picture
from llmexplorer.gui.widgets.zoom import content_px, follow_zoom, px

_LOOKS = {"text": "Text", "pieces": "Pieces", "ids": "Pieces and IDs"}
_TERMS = (
    "Text is cut into tokens: whole words, or fragments of words. "
    "Each token has a piece, which is its text, and an ID, which is its number."
)
_ROOM_FOR_LOOKS, _ROOM_FOR_FOOTER = 290, 420  # with less, the last look is called "IDs"
_LONG_TEXT = 30_000  # characters; from here on we wait for a pause in the typing


class TextPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.view = TokenView(state)
        TokenInput(self.view, state)
        self._looks = Segments("look", "Look of the text", _LOOKS)
        self._looks.setToolTip(plain_tooltip(_TERMS, wrap=True))
        self._looks.chosen.connect(state.choose_look)
        self._footer: QWidget | None = None
        self._footer_place = row()
        bottom = row(self._footer_place, self._looks, FillButton(state, "text"))
        bottom.setStretch(0, 1)
        bottom.setContentsMargins(0, 0, 4, 0)
        self._footer_place.addStretch()
        text = row(self.view, Overview(state, self.view), spacing=0)
        self.setLayout(column(text, rule(), bottom, spacing=2))
        state.display_changed.connect(self._refresh)
        self._refresh()

    def show_footer(self, footer: QWidget | None) -> None:
        if self._footer and self._footer is not footer:
            self._footer.hide()
        self._footer = footer
        if footer:
            self._footer_place.insertWidget(0, footer, 1)
            footer.show()
        self._fit_looks()

    def picture(self) -> Picture:
        state, visible = self._state, self._state.visible
        settings = [f"tokens {visible[0]:,}–{visible[-1]:,}"] if visible else []
        if is_about_windows(state):
            settings.append(window_settings(state))
        legend = [key for overlay in self.view.overlays for key in overlay.legend()]
        if state.display.pieces and not shown_losses(state):
            legend.insert(0, TOKEN_KEY)
        return Picture(self.view, " · ".join(settings), legend)

    def minimumSizeHint(self) -> QSize:
        """Returns the least size with the short label, whichever is shown now."""
        measure, shown = self.fontMetrics(), self._looks.buttons["ids"].text()
        spare = measure.horizontalAdvance(shown) - measure.horizontalAdvance("IDs")
        return super().minimumSizeHint() - QSize(spare, 0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_looks()

    def _fit_looks(self) -> None:
        wanted = px(_ROOM_FOR_LOOKS + (_ROOM_FOR_FOOTER if self._footer else 0))
        self._looks.buttons["ids"].setText(_LOOKS["ids"] if self.width() >= wanted else "IDs")

    def _refresh(self) -> None:
        self._looks.show_value(self._state.display.look)
        self._fit_looks()


class Editor(QPlainTextEdit):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__(tabChangesFocus=True)
        named(self, "editor", "Typed text")
        self.setPlaceholderText("Type or paste text here. <|endoftext|> ends a document.")
        follow_zoom(self, self._take_zoom)
        self._pause = QTimer(self, singleShot=True, interval=250)
        self._pause.timeout.connect(self.edited)
        self.textChanged.connect(self._announce)

    def _take_zoom(self) -> None:
        self.setFont(theme.text_font(content_px(14)))
        self.setMinimumHeight(content_px(19) + px(16))  # one line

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


class FillButton(QToolButton):
    """The button by which a card fills the app, and comes back."""

    def __init__(self, state: State, card_name: str) -> None:
        super().__init__()
        self._state, self._card_name = state, card_name
        self.clicked.connect(self._toggle)
        state.view_changed.connect(self._refresh)
        self._refresh()

    def _toggle(self) -> None:
        is_filled = self._state.view.filled == self._card_name
        self._state.change_view(filled="" if is_filled else self._card_name)

    def _refresh(self) -> None:
        is_filled = self._state.view.filled == self._card_name
        meaning = "Show the other panels again" if is_filled else "Fill the window with this panel"
        self.setIcon(theme.icon("unfill" if is_filled else "fill"))
        named(self, f"fill_{self._card_name}", meaning, f"{meaning} (F12)")
