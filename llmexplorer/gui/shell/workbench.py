"""The arrangement of the app's cards and tabs."""

from contextlib import suppress
from importlib import import_module

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSplitter, QTabWidget, QWidget

from llmexplorer.gui.pages.sampling.batches import BatchesPanel
from llmexplorer.gui.pages.sampling.navigator import Navigator
from llmexplorer.gui.pages.sampling.sampling_card import SamplingPanel
from llmexplorer.gui.pages.sampling.window_diagram import WindowDiagram
from llmexplorer.gui.pages.words.word import WordPanel
from llmexplorer.gui.state.state import State
from llmexplorer.gui.text.editor import Editor
from llmexplorer.gui.text.overview import Overview
from llmexplorer.gui.text.token_input import TokenInput
from llmexplorer.gui.text.token_view import TokenView
from llmexplorer.gui.widgets.card_stack import CardStack, card
from llmexplorer.gui.widgets.controls import column, holder, named, row, rule

_EDITOR_HEIGHT = 110
_LATER_TABS = {
    "Predictions": ("sampling.predictions", "PredictionsPanel"),
    "Split words": ("words.split_words", "SplitWordsPanel"),
    "Word-level": ("words.word_level", "WordLevelPanel"),
    "Vocabulary": ("words.vocabulary", "VocabularyPanel"),
    "Train BPE": ("words.train", "TrainPanel"),
    "Compare": ("words.compare", "ComparePanel"),
    "Documents": ("corpus.documents", "DocumentsPanel"),
    "Statistics": ("corpus.statistics", "StatisticsPanel"),
    "Hits": ("corpus.hits", "HitsPanel"),
}


class _OnFirstShow(QWidget):
    """A tab that costs nothing, not even an import, until it is looked at."""

    def __init__(self, state: State, module: str, panel: str) -> None:
        super().__init__()
        self._state, self._module, self._panel = state, module, panel
        self._layout = column()
        self.setLayout(self._layout)

    def showEvent(self, event: QShowEvent) -> None:
        if not self._layout.count():
            module = import_module(f"llmexplorer.gui.pages.{self._module}")
            content = getattr(module, self._panel)(self._state)
            self._layout.addWidget(content)
            content.show()


class Workbench(QSplitter):
    def __init__(self, state: State) -> None:
        super().__init__(childrenCollapsible=False, handleWidth=8)
        self.editor = Editor()
        self.token_view = TokenView(state)
        TokenInput(self.token_view, state)
        self.navigator = Navigator(state)
        self.diagram = WindowDiagram(state)
        self.word = WordPanel(state)
        self.tabs = named(QTabWidget(), "tabs", "Views of the corpus")
        self.tabs.addTab(self.diagram, "Windows")
        self.tabs.addTab(BatchesPanel(state), "Batches")
        for title, (module, panel) in _LATER_TABS.items():
            self.tabs.addTab(_OnFirstShow(state, module, panel), title)

        text = row(self.token_view, Overview(state, self.token_view), margin=2, spacing=0)
        text_card = holder(column(text, rule(), self.navigator, spacing=0), "card")
        self._left = _stacked(self.editor, text_card, card(self.tabs))
        self._right = CardStack(SamplingPanel(state), self.word)
        self.addWidget(self._left)
        self.addWidget(self._right)
        self.setStretchFactor(0, 1)
        self.editor.hide()
        self.reset_layout()

    def reset_layout(self) -> None:
        self.setSizes([1070, 350])
        self._left.setSizes([1100, 4600, 3100])
        self._right.setSizes([3700, 4000])
        self.tabs.setCurrentIndex(0)

    def _splitters(self) -> dict[str, QSplitter]:
        return {"columns": self, "left": self._left, "right": self._right}

    def saved_layout(self) -> dict[str, str]:
        sizes = {name: " ".join(map(str, each.sizes())) for name, each in self._splitters().items()}
        return sizes | {"tab": self.tabs.tabText(self.tabs.currentIndex())}

    def restore_layout(self, saved: dict[str, str]) -> None:
        for name, splitter in self._splitters().items():
            with suppress(KeyError, ValueError):
                # The editor is 0 high while it is hidden.
                sizes = [int(size) or _EDITOR_HEIGHT for size in saved[name].split()]
                if len(sizes) == splitter.count() and all(0 < size < 20_000 for size in sizes):
                    splitter.setSizes(sizes)
        with suppress(KeyError, ValueError):
            self.show_tab(saved["tab"])

    def tab_titles(self) -> list[str]:
        return [self.tabs.tabText(position) for position in range(self.tabs.count())]

    def show_tab(self, title: str) -> None:
        self.tabs.setCurrentIndex(self.tab_titles().index(title))


def _stacked(*parts: QWidget) -> QSplitter:
    splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=8)
    for part in parts:
        splitter.addWidget(part)
    return splitter
