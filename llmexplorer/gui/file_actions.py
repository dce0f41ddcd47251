"""Opening things, and the questions that opening can raise."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QFileDialog, QWidget

from llmexplorer.core.corpus.corpus import Request
from llmexplorer.core.errors import ExplorerError
from llmexplorer.core.exports.token_files import names_its_tokenizer, names_its_type, token_paths
from llmexplorer.core.sources.fields import FieldNeeded
from llmexplorer.core.sources.report import GUESS
from llmexplorer.core.visible import visible
from llmexplorer.gui.opener import Opener
from llmexplorer.gui.panels.reading import ReadingDialog
from llmexplorer.gui.panels.token_file import TokenFileDialog
from llmexplorer.gui.state import Notice, State


class FileActions(QObject):
    def __init__(self, window: QWidget, state: State, opener: Opener) -> None:
        super().__init__(window)
        self._window, self._state, self._opener = window, state, opener
        opener.opened.connect(self.show_warnings)
        opener.refused.connect(self._explain_refusal)

    def open_paths(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        self.open_request(Request(tuple(map(Path, paths))))

    def open_request(self, request: Request) -> None:
        """Text is read with the tokenizer in use. Token files name their own, or we ask."""
        try:
            files = token_paths(request.paths)
            asks_type = bool(files and not request.reading.dtype and not names_its_type(files[0]))
            asks = files and (asks_type or not (request.tokenizer or names_its_tokenizer(files[0])))
        except ExplorerError as error:
            self._state.report(error)
            return
        if asks:
            reason = f"{request.title} is opened as token IDs, but does not say whose they are."
            self._ask_about_tokens(request, reason, asks_type)
        elif files or request.tokenizer:
            self._opener.open(request)
        else:
            self._opener.open(replace(request, tokenizer=self._state.corpus.tokenizer))

    def _ask_about_tokens(self, request: Request, reason: str, asks_type: bool) -> None:
        dialog = TokenFileDialog(self._window, request, visible(reason, " "), asks_type)
        dialog.chosen.connect(self._opener.open)
        dialog.open()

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
        elif request and "--tokenizer" in str(error):
            retry = partial(
                self._ask_about_tokens, request, "Which is right?", "--dtype" in str(error)
            )
            self._state.noticed.emit(Notice(str(error), "error", "Choose the tokenizer…", retry))
        elif request and any(flag in str(error) for flag in ("--encoding", "--strict")):
            action = partial(self._ask_how_to_read, request)
            self._state.noticed.emit(Notice(str(error), "error", "Reading options…", action))
        else:
            self._state.report(error)
