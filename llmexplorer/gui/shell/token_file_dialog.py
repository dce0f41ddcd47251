"""Ask what a file of token IDs does not say: its tokenizer, and the type of its numbers."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QFileDialog, QFormLayout, QWidget

from llmexplorer.core.opening import Wanted
from llmexplorer.core.sources.options import DTYPES
from llmexplorer.core.tokenizers.registry import BUILT_IN
from llmexplorer.gui.shell.form_dialog import FormDialog
from llmexplorer.gui.widgets.controls import button, label, named, row


class TokenFileDialog(FormDialog):
    chosen = Signal(object)  # what is Wanted now

    def __init__(self, parent: QWidget, wanted: Wanted, reason: str, asks_type: bool) -> None:
        super().__init__(parent, "Open token IDs", "Open")
        self._wanted, self._asks_type = wanted, asks_type
        self._tokenizer = named(QComboBox(editable=True), "token_file_tokenizer", "Tokenizer")
        self._tokenizer.addItems(BUILT_IN)
        chosen = wanted.overrides.get("tokenizer", "gpt2")
        self._tokenizer.setCurrentText(getattr(chosen, "source", chosen))
        self._tokenizer.setMinimumWidth(240)
        self._type = named(QComboBox(self), "token_file_type", "Type of the IDs")
        self._type.addItems(DTYPES)
        form = QFormLayout()
        form.addRow(label(reason, wrap=True))
        form.addRow("Tokenizer", row(self._tokenizer, button("File…", self._browse)))
        form.addRow("Type", self._type)
        form.setRowVisible(self._type, asks_type)
        self.set_body(form)

    def _browse(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Open a tokenizer", "", "*.json")[0]:
            self._tokenizer.setCurrentText(path)

    def submit(self) -> None:
        changes = {"tokenizer": self._tokenizer.currentText().strip() or "gpt2"}
        if self._asks_type:
            changes["dtype"] = self._type.currentText()
        self.chosen.emit(self._wanted.with_changes(changes))
