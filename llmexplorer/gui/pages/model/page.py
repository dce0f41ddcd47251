"""The page on what a model makes of the batches: the text, three tabs, and two cards."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent

from llmexplorer.gui.pages.model.card import ModelPanel
from llmexplorer.gui.pages.page import Page
from llmexplorer.gui.pages.sampling.settings.card import ShortSamplingPanel
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.cards import CardStack, is_in_low_window, set_asks_for_room, splitter
from llmexplorer.gui.widgets.controls import column

_ROWS = {  # the editor, the text and the tabs
    "Embeddings": [1100, 3000, 4900],
    "Loss": [1100, 4100, 3800],
    "Trial": [1100, 2000, 5900],
}


class ModelPage(Page):
    """A tab's panel may have a `side` for the Model card, and a `text_footer`."""

    def __init__(self, state: State) -> None:
        super().__init__(state, "Model", "model_tabs")
        self._rows = splitter(
            Qt.Orientation.Vertical, self.editor_place, self.text_card, self.tabs_card
        )
        self._card = ModelPanel(state)
        self.side_panels = {"Model": self._card}
        right = CardStack({"sampling": ShortSamplingPanel(state), "model": self._card})
        columns = splitter(Qt.Orientation.Horizontal, self._rows, right)
        columns.setStretchFactor(0, 1)
        self._rows_are_dragged = False
        self._rows.splitterMoved.connect(self._keep_rows)
        self._arranged_for = ""
        self._text_is_needed = True
        self.splitters = {"model_columns": columns, "model_rows": self._rows, "model_right": right}
        self.usual_sizes = {
            "model_columns": [1070, 350],
            "model_rows": _ROWS["Embeddings"],
            "model_right": [2950, 4750],
        }
        self.setLayout(column(columns))

    def _keep_rows(self) -> None:
        self._rows_are_dragged = True

    def arrange(self, filled: str, is_typing: bool) -> None:
        self._text_is_needed = self.tab.title != "Trial" or is_typing or filled == "text"
        super().arrange(filled, is_typing)
        self._fit_text()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_text()

    def _fit_text(self) -> None:
        """A trial's curves say nothing about the text, and get its room where they need it."""
        self.text_card.set_has_room(self._text_is_needed or not is_in_low_window(self))

    def follow_tab(self) -> None:
        title = self.tab.title
        if title == self._arranged_for:
            return
        panel = self.panel(title)
        for position in range(self.tabs.count()):  # a tab that is not shown asks for no room
            if tab := self.tabs.widget(position):
                set_asks_for_room(tab, tab is self.tabs.currentWidget())
        self._card.show_side(getattr(panel, "side", None), title)
        self.text_footer = getattr(panel, "text_footer", None)
        self.usual_sizes["model_rows"] = _ROWS[title]
        if not self._rows_are_dragged:  # until then, each tab gets the room that it needs
            self._rows.setSizes(_ROWS[title])
        self._arranged_for = title
