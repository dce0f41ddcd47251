"""Choose a tokenizer: a built-in one, a file, or one from the Hub."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QFileDialog, QInputDialog

from llmexplorer.core.base.visible import visible
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.registry import BUILT_IN
from llmexplorer.gui.widgets.controls import named

_FROM_FILE, _FROM_HUB = "From a file…", "From the Hugging Face Hub…"


class TokenizerBox(QComboBox):
    """A list that shows a choice only once that tokenizer is in use, since loading may fail."""

    requested = Signal(str)

    def __init__(self, name: str, accessible_name: str) -> None:
        super().__init__(placeholderText="Choose…")
        tooltip = "gpt2 is bundled. The others are downloaded once, and kept."
        named(self, name, accessible_name, tooltip)
        for source in BUILT_IN:
            self.addItem(source, source)
        self.insertSeparator(self.count())
        self.addItems([_FROM_FILE, _FROM_HUB])
        self.setFixedWidth(186)
        self.view().setMinimumWidth(250)
        self._in_use = -1
        self.activated.connect(self._choose)

    def show_tokenizer(self, tokenizer: Tokenizer) -> None:
        if self.findData(tokenizer.source) < 0:
            self.insertItem(len(BUILT_IN), "", tokenizer.source)
        self._in_use = self.findData(tokenizer.source)
        name = visible(tokenizer.name.split("/")[-1], " ")
        self.setItemText(
            self._in_use, f"{name} · {tokenizer.n_vocab:,}" if len(name) < 12 else name
        )
        self.setCurrentIndex(self._in_use)

    def _choose(self, position: int) -> None:
        source, text = self.itemData(position), self.itemText(position)
        self.setCurrentIndex(self._in_use)
        if text == _FROM_FILE:
            source = QFileDialog.getOpenFileName(self, "Open a tokenizer", "", "*.json")[0]
        elif text == _FROM_HUB:
            prompt = "Model, such as google-bert/bert-base-uncased. Its tokenizer is downloaded."
            source = QInputDialog.getText(self, "Tokenizer from the Hub", prompt)[0].strip()
        if source:
            self.requested.emit(source)

    def wheelEvent(self, event: object) -> None:
        """Does nothing, since a slip of the wheel would start a download."""
