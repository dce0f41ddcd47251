"""The first page and the main job: the text, its windows, and the settings that cut them."""

from PySide6.QtCore import Qt

from llmexplorer.gui.pages.merges.parts import MergesCard
from llmexplorer.gui.pages.page import Page
from llmexplorer.gui.pages.sampling.navigator import Navigator
from llmexplorer.gui.pages.sampling.settings.card import SamplingPanel
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.cards import CardStack, splitter
from llmexplorer.gui.widgets.controls import column


class SamplingPage(Page):
    def __init__(self, state: State) -> None:
        super().__init__(state, "Sampling", "tabs")
        self.text_footer = self.navigator = Navigator(state)
        self.word = MergesCard(state)
        left = splitter(Qt.Orientation.Vertical, self.editor_place, self.text_card, self.tabs_card)
        right = CardStack({"sampling": SamplingPanel(state), "word": self.word}, self.word.fold_to)
        columns = splitter(Qt.Orientation.Horizontal, left, right)
        columns.setStretchFactor(0, 1)
        self.splitters = {"columns": columns, "left": left, "right": right}
        self.usual_sizes = {
            "columns": [1070, 350],
            "left": [1100, 4400, 3300],
            "right": [3700, 4000],
        }
        self.setLayout(column(columns))
