"""Choose how sources are read: their encoding, the field of their records, and the switches."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QWidget

from llmexplorer.core.base.errors import SettingError
from llmexplorer.core.base.visible import visible
from llmexplorer.core.corpus.corpus import title_of
from llmexplorer.core.opening import Wanted
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.gui.shell.form_dialog import FormDialog
from llmexplorer.gui.widgets.controls import label, named

_AUTOMATIC = "(detect)"
_ENCODINGS = {
    "utf-8": "Unicode",
    "utf-16": "Unicode, as Notepad has it",
    "utf-16-be": "Unicode",
    "utf-32": "Unicode",
    "cp1252": "Western, Windows",
    "iso8859-1": "Western, Latin-1",
    "mac-roman": "Western, old Mac",
    "cp1250": "Central European",
    "cp1251": "Cyrillic, Windows",
    "koi8-r": "Cyrillic",
    "cp866": "Cyrillic, DOS",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp932": "Japanese, Shift JIS",
    "euc_jp": "Japanese",
    "gb18030": "Simplified Chinese",
    "big5": "Traditional Chinese",
    "cp949": "Korean",
}
_SWITCHES = {
    "keep_newlines": "Keep CR and CRLF line ends as they are",
    "special_as_text": "Read special tokens such as <|endoftext|> as ordinary text",
    "strict": "Refuse bad bytes and broken records",
}


class ReadingDialog(FormDialog):
    chosen = Signal(object)  # what is Wanted now

    def __init__(self, parent: QWidget, wanted: Wanted, fields: Sequence[str] = ()) -> None:
        """With `fields`, it asks which of them holds the text."""
        super().__init__(parent, "Choose the field" if fields else "Reopen with encoding", "Open")
        self._wanted, reading = wanted, wanted.override(ReadingOptions())
        self._encoding = named(QComboBox(editable=True), "reading_encoding", "Encoding")
        self._encoding.addItem(_AUTOMATIC)
        self._encoding.addItems([f"{name} ({use})" for name, use in _ENCODINGS.items()])
        self._encoding.setCurrentText(reading.encoding or _AUTOMATIC)
        self._field = named(QComboBox(editable=not fields), "reading_field", "Field of the records")
        self._field.addItems(list(fields) or [_AUTOMATIC])
        self._field.setCurrentText((reading.field_names or [_AUTOMATIC])[-1])
        self._switches = {
            name: named(QCheckBox(text), name, text) for name, text in _SWITCHES.items()
        }
        question = "Which field holds the text in {}?" if fields else "How to read {}"
        form = QFormLayout()
        form.addRow(
            label(question.format(visible(title_of(wanted.paths), " ")), "heading", wrap=True)
        )
        rows = [("Encoding", self._encoding), ("Field", self._field)]
        for caption, box in reversed(rows) if fields else rows:
            form.addRow(caption, box)
        for name, switch in self._switches.items():
            switch.setChecked(getattr(reading, name))
            form.addRow(switch)
        self.set_body(form)

    def submit(self) -> None:
        encoding, field = self._encoding.currentText(), self._field.currentText()
        if not encoding.strip():
            raise SettingError("Choose an encoding.")
        wanted = self._wanted.with_changes(
            {
                "encoding": None if encoding == _AUTOMATIC else encoding.split()[0],
                "field": None if field in ("", _AUTOMATIC) else field,
                **{name: switch.isChecked() for name, switch in self._switches.items()},
            }
        )
        wanted.override(ReadingOptions())  # raises here, where the user can still mend it
        self.chosen.emit(wanted)
