"""Which documents are held out for validation."""

import os

from PySide6.QtWidgets import QFileDialog, QWidget

from llmexplorer.gui.pages.corpus.recipe.rows import Title
from llmexplorer.gui.state.folders import corpus_folder
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import (
    STRETCH,
    Segments,
    ShareSpinBox,
    column,
    label,
    named,
    row,
    with_width,
)
from llmexplorer.gui.widgets.wrapping_row import WrappingRow

_LABELS = {"hash": "hash", "tokens": "end", "characters": "characters", "files": "files"}
_MEANINGS = {
    "hash": "Hold out whole documents by a hash of their text, so that copies share a side",
    "tokens": "Hold out the last tokens",
    "characters": "Cut the text by characters and tokenize each side alone, as in chapter 5",
    "files": "Choose files whose documents are the validation side",
}
_MANY_DOCUMENTS = 10_000  # of which 1 % is enough to hold out


class ValidationRow(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self._ways = Segments("split_by", "Validation", _LABELS)
        for way, meaning in _MEANINGS.items():
            self._ways.buttons[way].setToolTip(meaning)
        self._ways.chosen.connect(self._choose)
        self._share = named(ShareSpinBox(), "recipe_validation", "The share that is held out")
        with_width(self._share, 78).setKeyboardTracking(False)
        self._share.share_changed.connect(lambda share: state.change_spec(validation=share))
        self._files = Title("", False, lambda: self._choose("files"))
        line = WrappingRow(label("validation"), STRETCH, row(self._ways, self._share), spacing=4)
        self.setLayout(column(line, self._files, spacing=2))

    def refresh(self) -> None:
        recipe, corpus = self._state.recipe, self._state.corpus
        paths = recipe.validation_from
        self._ways.show_value("files" if paths else recipe.split_by)
        is_lone_text = corpus.document_count <= 1
        for way, applies in [("characters", is_lone_text), ("hash", not is_lone_text)]:
            self._ways.buttons[way].setVisible(applies or recipe.split_by == way)
        self._ways.buttons["files"].setEnabled(corpus.request is not None)
        self._share.show_share(self._state.spec.validation)
        self._share.setVisible(not paths)
        self._files.show_text("from " + ", ".join(map(os.path.basename, paths)))
        self._files.setVisible(bool(paths))

    def _choose(self, way: str) -> None:
        state = self._state
        if way != "files":
            usual = 0.01 if state.corpus.document_count >= _MANY_DOCUMENTS else 0.1
            share = state.spec.validation or usual
            state.change_settings({"split_by": way, "validation_from": (), "validation": share})
        elif paths := QFileDialog.getOpenFileNames(self, "Validate on", corpus_folder(state))[0]:
            state.change_settings(
                {"split_by": "tokens", "validation_from": tuple(paths), "validation": 0.0}
            )
        self.refresh()
