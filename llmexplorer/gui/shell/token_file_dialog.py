"""Ask what a file of token IDs does not say: its tokenizer, and the type of its numbers."""

from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QFileDialog, QFormLayout, QWidget

from llmexplorer.core.corpus.corpus import Request
from llmexplorer.core.sources.options import DTYPES
from llmexplorer.core.tokenizers.registry import BUILT_IN
from llmexplorer.gui.shell.form_dialog import FormDialog
from llmexplorer.gui.widgets.controls import button, label, named, row


class TokenFileDialog(FormDialog):
    chosen = Signal(object)  # a Request

    def __init__(self, parent: QWidget, request: Request, reason: str, asks_type: bool) -> None:
        super().__init__(parent, "Open token IDs", "Open")
        self._request, self._asks_type = request, asks_type
        self._tokenizer = named(QComboBox(editable=True), "token_file_tokenizer", "Tokenizer")
        self._tokenizer.addItems(BUILT_IN)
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
        dtype = self._type.currentText() if self._asks_type else None
        tokenizer, reading = self._tokenizer.currentText().strip(), self._request.reading
        self.chosen.emit(
            replace(
                self._request, tokenizer=tokenizer or "gpt2", reading=replace(reading, dtype=dtype)
            )
        )
