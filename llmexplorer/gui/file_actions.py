"""Opening things, and the questions that opening can raise."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QFileDialog, QWidget

from llmexplorer.core.corpus.corpus import Request
from llmexplorer.core.errors import ExplorerError
from llmexplorer.core.sources.fields import FieldNeeded
from llmexplorer.core.sources.report import GUESS
from llmexplorer.gui.opener import Opener
from llmexplorer.gui.panels.reading import ReadingDialog
from llmexplorer.gui.state import Notice, State


class FileActions(QObject):
    def __init__(self, window: QWidget, state: State, opener: Opener) -> None:
        super().__init__(window)
        self._window, self._state, self._opener = window, state, opener
        opener.opened.connect(self.show_warnings)
        opener.refused.connect(self._explain_refusal)

    def open_paths(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        self._opener.open(Request(tuple(map(Path, paths)), self._state.corpus.tokenizer))

    def choose_files(self) -> None:
        if paths := QFileDialog.getOpenFileNames(self._window, "Open")[0]:
            self.open_paths(paths)

    def choose_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self._window, "Open a folder"):
            self.open_paths([folder])

    def reopen_with_encoding(self) -> None:
        if request := self._state.corpus.request:
            self._ask_how_to_read(request)

    def _ask_how_to_read(self, request: Request, fields: Sequence[str] = ()) -> None:
        dialog = ReadingDialog(self._window, request, fields)
        dialog.chosen.connect(self._opener.open)
        dialog.open()

    def show_warnings(self) -> None:
        if warnings := self._state.corpus.facts.warnings:
            text = "\n".join(warnings)
            is_about_encoding = GUESS in text or "U+FFFD" in text
            action = self.reopen_with_encoding if is_about_encoding else None
            self._state.noticed.emit(Notice(text, "warning", "Reopen with encoding…", action))

    def _explain_refusal(self, request: Request | None, error: ExplorerError) -> None:
        if request and isinstance(error, FieldNeeded) and error.choices:
            self._ask_how_to_read(request, error.choices)
        elif request and any(flag in str(error) for flag in ("--encoding", "--strict")):
            action = partial(self._ask_how_to_read, request)
            self._state.noticed.emit(Notice(str(error), "error", "Reading options…", action))
        else:
            self._state.report(error)
