"""The button by which a card fills the app, and comes back."""

from PySide6.QtWidgets import QToolButton

from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import named


class FillButton(QToolButton):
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
