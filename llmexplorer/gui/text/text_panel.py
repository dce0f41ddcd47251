"""The text with its overview strip, and under it a page's own controls and the choice of look."""

from PySide6.QtCore import QSize
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from llmexplorer.gui.state.descriptions import window_settings
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.fill_button import FillButton
from llmexplorer.gui.text.marks.window_marks import shows_windows
from llmexplorer.gui.text.overview import Overview
from llmexplorer.gui.text.token_input import TokenInput
from llmexplorer.gui.text.token_view import TokenView
from llmexplorer.gui.widgets.controls import Segments, column, row, rule
from llmexplorer.gui.widgets.painting.chips import TOKEN_KEY
from llmexplorer.gui.widgets.painting.picture import Picture
from llmexplorer.gui.widgets.zoom import px

_LOOKS = {"text": "Text", "pieces": "Pieces", "ids": "Pieces and IDs"}
_ROOM_FOR_LOOKS, _ROOM_FOR_FOOTER = 290, 420  # with less, the last look is called "IDs"


class TextPanel(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.view = TokenView(state)
        TokenInput(self.view, state)
        self._looks = Segments("look", "Look of the text", _LOOKS)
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
        if shows_windows(state):
            settings.append(window_settings(state))
        legend = [key for overlay in self.view.overlays for key in overlay.legend()]
        if state.display.pieces:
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
