"""The controls for the reading options, and those for a file of token IDs."""

import csv
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.base.settings import settings_of
from llmexplorer.core.base.visible import visible
from llmexplorer.core.corpus.corpus import MOST_JOBS
from llmexplorer.core.sources.options import DTYPES, ReadingOptions
from llmexplorer.core.sources.registry import READ_AS
from llmexplorer.core.tokenizers.registry import BUILT_IN
from llmexplorer.gui.widgets.controls import button, label, named, row, rule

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
_READ_AS = {"By its ending": None, **{reader.title: name for name, reader in READ_AS.items()}}
_DOCUMENT_PER = {"File or record": None, "Line": "line", "Paragraph": "paragraph"}
_SWITCHES = {
    name: each.label or each.help[0].upper() + each.help[1:]
    for name, each in settings_of(ReadingOptions).items()
    if each.is_switch
}
_YOUR_OWN = "Your own…"
_FIELD_HELP = "The field that holds the text. Of several, with commas, a file uses the last it has."
_CLUSTER_HELP = "A Dask scheduler, such as tcp://10.0.0.1:8786, whose workers see these files"
_TEMPLATE_HELP = "alpaca, chatml, or your own, such as {question}\\n{answer}"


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


def as_line(names: str | Sequence[str] | None) -> str:
    """Returns names with commas between them, in quotes where `as_names` needs that."""
    listed = [names] if isinstance(names, str) else names or []
    return ", ".join(
        '"' + name.replace('"', '""') + '"' if "," in name or name[:1] in '" ' else name
        for name in listed
    )


def as_names(line: str) -> tuple[str, ...]:
    cells = next(csv.reader([" ".join(line.splitlines())], skipinitialspace=True))
    return tuple(name for name in cells if name)


class Suggesting(QComboBox):
    """A line to type in, with a list of values to pick. Empty means automatic."""

    def __init__(self, name: str, accessible_name: str, tooltip: str = "") -> None:
        super().__init__(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        named(self, name, accessible_name, tooltip)
        self.line = QLineEdit(placeholderText="Automatic")
        self.setLineEdit(self.line)
        self.setCompleter(None)  # type: ignore[arg-type]
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.addItem("Automatic", "")
        self.setEditText("")

    def offer(self, values: Mapping[str, str]) -> None:
        """Adds the values, by caption, that the list lacks. What is typed stays."""
        with QSignalBlocker(self):
            for caption, value in values.items():
                if self.findData(value) < 0:
                    self.addItem(caption, value)

    def show_text(self, text: str) -> None:
        if text != self.currentText():
            with QSignalBlocker(self):
                self.setEditText(text)


class TextForm(QWidget):
    changed = Signal(object)  # settings, and their new values

    def __init__(self) -> None:
        super().__init__()
        self._answered: tuple[str, ...] = ()  # the fields that other files need
        self._field = Suggesting("reading_field", "Field that holds the text", _FIELD_HELP)
        self._template = Suggesting("reading_template", "Template", _TEMPLATE_HELP)
        self._template.offer({"alpaca": "alpaca", "chatml": "chatml"})
        self._template.offer({_YOUR_OWN: "{question}\\n{answer}"})
        self._encoding = Suggesting("reading_encoding", "Encoding")
        self._encoding.offer({f"{name} ({use})": name for name, use in _ENCODINGS.items()})
        self._lists = {
            "read_as": self._list("read_as", "Read as", _READ_AS),
            "document_per": self._list("document_per", "Document per", _DOCUMENT_PER),
        }
        self._switches = {
            name: named(QCheckBox(text), name, text) for name, text in _SWITCHES.items()
        }
        self._jobs = QSpinBox(maximum=MOST_JOBS)
        self._jobs.setSpecialValueText("As many as help")
        named(self._jobs, "reading_jobs", "Files at once")
        self._cluster = QLineEdit(placeholderText="None: this machine")
        named(self._cluster, "reading_cluster", "Cluster", _CLUSTER_HELP)
        self._text_note = named(label(role="muted", wrap=True), "text_note", "How text is chosen")
        self._encoding_note = label(role="muted", wrap=True)
        self._lay_out()
        self._connect()

    def _list(self, setting: str, caption: str, values: Mapping[str, str | None]) -> QComboBox:
        box = named(QComboBox(), f"reading_{setting}", caption)
        for text, value in values.items():
            box.addItem(text, value)
        box.activated.connect(lambda: self.changed.emit({setting: box.currentData()}))
        return box

    def _lay_out(self) -> None:
        self._rows = form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.setVerticalSpacing(7)
        form.addRow("Field", self._field)
        form.addRow("Template", self._template)
        form.addRow(self._text_note)
        form.addRow(rule())
        form.addRow("Encoding", self._encoding)
        form.addRow(self._encoding_note)
        form.addRow(rule())
        form.addRow("Read as", self._lists["read_as"])
        form.addRow("Document per", self._lists["document_per"])
        for switch in self._switches.values():
            form.addRow(switch)
        form.addRow(rule())
        form.addRow("Files at once", self._jobs)
        form.addRow("Cluster", self._cluster)
        for note in (self._text_note, self._encoding_note):  # so that the controls do not jump
            note.setMinimumHeight(2 * note.fontMetrics().lineSpacing())

    def _connect(self) -> None:
        self._field.line.textEdited.connect(self._type_fields)
        self._field.activated.connect(self._pick_field)
        for setting, box in (("template", self._template), ("encoding", self._encoding)):
            box.line.textEdited.connect(
                lambda text, setting=setting: self.changed.emit({setting: text or None})
            )
            box.activated.connect(
                lambda at, setting=setting, box=box: self.changed.emit(
                    {setting: box.itemData(at) or None}
                )
            )
        for name, switch in self._switches.items():
            switch.clicked.connect(lambda is_on, name=name: self.changed.emit({name: is_on}))
        self._jobs.valueChanged.connect(lambda count: self.changed.emit({"jobs": count or None}))
        self._cluster.textEdited.connect(
            lambda address: self.changed.emit({"cluster": address.strip() or None})
        )

    def _type_fields(self, line: str) -> None:
        self._answered = ()
        self.changed.emit({"field": as_names(line) or None})

    def _pick_field(self, position: int) -> None:
        name = self._field.itemData(position)
        if not name:
            self._answered = ()
        # First, since a file uses the last that it has: earlier answers keep their effect.
        fields = tuple(dict.fromkeys([name, *self._answered])) if name else None
        self.changed.emit({"field": fields})

    def show_only(self, settings: Collection[str] | None) -> None:
        """Hides the controls of all other settings. None shows every one."""
        own = {"jobs": self._jobs, "cluster": self._cluster}
        wanted = [self.control_for(name) or own.get(name) for name in settings or ()]
        for line in range(self._rows.rowCount()):
            item = self._rows.itemAt(line, QFormLayout.ItemRole.FieldRole)
            is_wanted = item is not None and item.widget() in wanted
            self._rows.setRowVisible(line, settings is None or is_wanted)

    def keep_fields(self) -> None:
        """Makes the next field that is picked add to the present ones."""
        self._answered = as_names(self._field.currentText())

    def offer_fields(self, names: Sequence[str]) -> None:
        self._field.offer({visible(name, " "): name for name in names})
        if names:  # a start that fits these records
            own = "\\n".join(f"{{{name}}}" for name in names[:2])
            self._template.setItemData(self._template.findText(_YOUR_OWN), own)

    def control_for(self, setting: str) -> QWidget | None:
        boxes = {"field": self._field, "template": self._template, "encoding": self._encoding}
        return {**boxes, **self._lists, **self._switches}.get(setting)

    def show_settings(self, settings: Mapping[str, Any]) -> None:
        fields, read_as = as_line(settings.get("field")), settings.get("read_as")
        typed = self._field.currentText()
        if not self._field.line.isModified() or as_names(fields) != as_names(typed):
            self._field.show_text(fields)
        self._template.show_text(settings.get("template") or "")
        self._encoding.show_text(settings.get("encoding") or "")
        for name, box in self._lists.items():
            box.setCurrentIndex(max(0, box.findData(settings.get(name))))
        for name, switch in self._switches.items():
            switch.setChecked(bool(settings.get(name)))
        with QSignalBlocker(self._jobs):
            if self._jobs.value() != (settings.get("jobs") or 0):
                self._jobs.setValue(settings.get("jobs") or 0)
        if self._cluster.text().strip() != (settings.get("cluster") or ""):
            self._cluster.setText(settings.get("cluster") or "")
        self._field.setEnabled(read_as != "text")
        self._template.setEnabled(read_as != "text")
        self._lists["document_per"].setEnabled(read_as in (None, "text"))

    def explain(
        self,
        settings: Mapping[str, Any],
        warnings: Sequence[Problem],
        templates: Sequence[str],
        has_records: bool | None,
    ) -> None:
        """Says what was chosen automatically. `has_records` is None where nothing could be read."""
        about_text = _about_text(settings, warnings, templates, has_records)
        self._text_note.setText(visible(about_text, " "))
        guesses = _facts(warnings, Kind.GUESSED_ENCODING, "encoding")
        if settings.get("encoding"):
            self._encoding_note.setText("Every text file is read in this encoding.")
        elif guesses:
            self._encoding_note.setText(
                f"Guessed: {guesses}. If the text looks wrong, pick another."
            )
        else:
            self._encoding_note.setText("Nothing had to be guessed.")


def _about_text(
    settings: Mapping[str, Any],
    warnings: Sequence[Problem],
    templates: Sequence[str],
    has_records: bool | None,
) -> str:
    if settings.get("template"):
        return "In your own template, {name} is a field, and the last field is the answer."
    if settings.get("field"):
        return "Of several fields, with commas between them, a file uses the last that it has."
    names = {"field": _facts(warnings, Kind.CHOSEN_TEXT, "field"), "template": "; ".join(templates)}
    chosen = [f"the {kind} {listed}" for kind, listed in names.items() if listed]
    if chosen:
        return f"Chosen automatically: {' and '.join(chosen)}."
    if has_records is None:
        return "A record's text is one field, or several through a template."
    return "Chosen automatically: the field 'text'." if has_records else "Plain text has no fields."


def _facts(warnings: Sequence[Problem], kind: Kind, name: str) -> str:
    values = [each.facts[name] for each in warnings if each.kind is kind and name in each.facts]
    return ", ".join(value[:30] for value in list(dict.fromkeys(values))[:3])
