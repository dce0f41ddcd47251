"""The first page and the main job: the text, its windows, and the settings that cut them."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt

from llmexplorer.gui.pages.page import Page
from llmexplorer.gui.pages.sampling.navigator import Navigator
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.cards import CardStack, Lazy, splitter
from llmexplorer.gui.widgets.controls import column

if TYPE_CHECKING:
    from llmexplorer.gui.pages.merges.parts import MergesCard
    from llmexplorer.gui.pages.sampling.settings.card import SamplingPanel


class SamplingPage(Page):
    def __init__(self, state: State) -> None:
        super().__init__(state, "Sampling", "tabs")
        self.text_footer = self.navigator = Navigator(state)
        self._state = state
        self._settings, self._word = Lazy(self._make_settings), Lazy(self._make_word)
        left = splitter(Qt.Orientation.Vertical, self.editor_place, self.text_card, self.tabs_card)
        right = CardStack({"sampling": self._settings, "word": self._word}, self._fold_word)
        columns = splitter(Qt.Orientation.Horizontal, left, right)
        columns.setStretchFactor(0, 1)
        self.splitters = {"columns": columns, "left": left, "right": right}
        self.usual_sizes = {
            "columns": [1070, 350],
            "left": [1100, 4400, 3300],
            "right": [3700, 4000],
        }
        self.setLayout(column(columns))

    @property
    def word(self) -> "MergesCard":
        return self._word.widget()

    def fill_cards(self) -> None:
        self.panel("Windows")
        self._settings.widget()
        self._word.widget()

    def _make_settings(self) -> "SamplingPanel":
        from llmexplorer.gui.pages.sampling.settings.card import SamplingPanel

        return SamplingPanel(self._state)

    def _make_word(self) -> "MergesCard":
        from llmexplorer.gui.pages.merges.parts import MergesCard

        return MergesCard(self._state)

    def _fold_word(self, height: int) -> None:
        if self._word.built:
            self._word.built.fold_to(height)
