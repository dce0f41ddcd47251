"""The controls for a file of token IDs."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QFileDialog, QFormLayout, QWidget

from llmexplorer.core.sources.options import DTYPES
from llmexplorer.core.tokenizers.registry import BUILT_IN
from llmexplorer.gui.widgets.controls import button, label, named, row


class TokenForm(QWidget):
    """What a file of token IDs may not say: its tokenizer, and the type of its numbers."""

    changed = Signal(object)  # settings, and their new values

    def __init__(self, has_type: bool) -> None:
        super().__init__()
        self._shown_tokenizer = ""
        self._tokenizer = named(QComboBox(editable=True), "token_file_tokenizer", "Tokenizer")
        self._tokenizer.addItems(BUILT_IN)
        self._tokenizer.activated.connect(self.commit)
        self._type = named(QComboBox(), "token_file_type", "Type of the IDs")
        self._type.addItems(DTYPES)
        self._type.currentTextChanged.connect(lambda dtype: self.changed.emit({"dtype": dtype}))
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        chooser = row(self._tokenizer, button("File…", self._browse))
        chooser.setStretch(0, 1)
        form.addRow("Tokenizer", chooser)
        form.addRow("Type", self._type)
        form.setRowVisible(self._type, has_type)
        note = (
            "This file holds token IDs. They give sensible text only with the tokenizer and the "
            "type that wrote them."
        )
        form.addRow(label(note, "muted", wrap=True))

    def commit(self) -> None:
        """Reports the typed name. That waits until now, since half a name would be looked up."""
        name = self._tokenizer.currentText().strip() or "gpt2"
        if name != self._shown_tokenizer:
            self.changed.emit({"tokenizer": name})

    def _browse(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Open a tokenizer", "", "*.json")[0]:
            self._tokenizer.setCurrentText(path)
            self.commit()

    def control_for(self, setting: str) -> QWidget | None:
        return {"tokenizer": self._tokenizer, "dtype": self._type}.get(setting)

    def show_settings(self, settings: Mapping[str, Any]) -> None:
        chosen = settings.get("tokenizer") or "gpt2"
        name = str(getattr(chosen, "source", chosen))
        if name != self._shown_tokenizer:
            self._shown_tokenizer = name
            self._tokenizer.setCurrentText(name)
        with QSignalBlocker(self._type):
            self._type.setCurrentText(settings.get("dtype") or DTYPES[0])
