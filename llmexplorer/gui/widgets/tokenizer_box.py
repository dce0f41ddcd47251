"""Choose a tokenizer: a built-in one, a file, or one from the Hub."""

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QFileDialog,
    QInputDialog,
    QSizePolicy,
    QStyleOptionComboBox,
)

from llmexplorer.core.base.visible import visible
from llmexplorer.core.tokenizers.base import Tokenizer
from llmexplorer.core.tokenizers.registry import BUILT_IN, with_models
from llmexplorer.gui.widgets.controls import named
from llmexplorer.gui.widgets.zoom import px

_FROM_FILE, _FROM_HUB = "From a file…", "From the Hugging Face Hub…"
_FRAME, _NARROWEST, _WIDEST = 40, 96, 210  # the frame is the padding and the arrow


class TokenizerBox(QComboBox):
    """A list that shows a choice only once that tokenizer is in use, since loading may fail."""

    requested = Signal(str)

    def __init__(self, name: str, accessible_name: str, placeholder: str = "Choose…") -> None:
        super().__init__()
        self._caption = placeholder  # shorter than its line in the list
        self.setPlaceholderText(placeholder)
        tooltip = "gpt2 is bundled. The others are downloaded once, and kept."
        named(self, name, accessible_name, tooltip)
        for source in BUILT_IN:
            self.addItem(with_models(source), source)
        self.insertSeparator(self.count())
        self.addItems([_FROM_FILE, _FROM_HUB])
        self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        self._in_use = -1
        self.activated.connect(self._choose)

    def show_tokenizer(self, tokenizer: Tokenizer) -> None:
        if self.findData(tokenizer.source) < 0:
            self.insertItem(len(BUILT_IN), visible(tokenizer.name, " "), tokenizer.source)
        self._in_use = self.findData(tokenizer.source)
        self._caption = visible(with_models(tokenizer.name, 1).split("/")[-1], " ")
        self.setCurrentIndex(self._in_use)
        self.updateGeometry()
        self.update()

    def sizeHint(self) -> QSize:
        width = self.fontMetrics().horizontalAdvance(self._caption) + px(_FRAME) + 2
        return QSize(min(width, px(_WIDEST)), super().sizeHint().height())

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint().boundedTo(QSize(px(_NARROWEST), self.maximumHeight()))

    def showPopup(self) -> None:
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + px(_FRAME))
        super().showPopup()

    def initStyleOption(self, option: QStyleOptionComboBox) -> None:
        super().initStyleOption(option)
        metrics, room, caption = self.fontMetrics(), self.width() - px(_FRAME), self._caption
        if metrics.horizontalAdvance(caption) > room:  # the model gives way to the name
            caption = caption.partition(" · ")[0]
        option.currentText = metrics.elidedText(caption, Qt.TextElideMode.ElideRight, room)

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
