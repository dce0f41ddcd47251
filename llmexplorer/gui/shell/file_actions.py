"""Opening things, and the questions that opening can raise."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from llmexplorer.core import workspace
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.resources import SAMPLE_NAME, resource
from llmexplorer.core.base.units import counted, format_size
from llmexplorer.core.base.visible import visible
from llmexplorer.core.base.work import one_step
from llmexplorer.core.corpus import cache
from llmexplorer.core.corpus.building import TYPED_NAME
from llmexplorer.core.corpus.corpus import Request
from llmexplorer.core.exports.token_files import names_its_tokenizer, names_its_type, token_paths
from llmexplorer.core.sources.fields import FieldNeeded
from llmexplorer.core.sources.report import GUESS
from llmexplorer.gui.state.jobs import Job
from llmexplorer.gui.state.opener import Opener
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.state import State

_WARNINGS_SHOWN = 3


class FileActions(QObject):
    opened = Signal(object)  # the Request to offer among the recent ones
    typed_text_restored = Signal(str)

    def __init__(
        self, window: QWidget, state: State, opener: Opener, may_replace_text: Callable[[], bool]
    ) -> None:
        super().__init__(window)
        self._window, self._state, self._opener = window, state, opener
        self._may_replace_text = may_replace_text
        self._clearing = Job(self)
        opener.refused.connect(self._explain_refusal)

    def open_paths(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        self.open_request(Request(tuple(map(Path, paths))))

    def open_sample(self) -> None:
        self._opener.show_text(resource(SAMPLE_NAME).read_text(encoding="utf-8"), SAMPLE_NAME)

    def choose_files(self) -> None:
        if paths := QFileDialog.getOpenFileNames(self._window, "Open", self._folder())[0]:
            self.open_paths(paths)

    def choose_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(
            self._window, "Open a folder", self._folder()
        ):
            self.open_paths([folder])

    def _folder(self) -> str:
        request = self._state.corpus.request
        return str(request.paths[0].parent) if request else ""

    def open_request(self, request: Request) -> None:
        try:
            if workspace.is_workspace(request.paths):
                self._open_workspace(request)
            elif files := token_paths(request.paths):
                self._open_tokens(request, files[0])
            else:
                self._open(replace(request, tokenizer=request.tokenizer or self._opener.tokenizer))
        except ExplorerError as error:
            self._state.report(error)

    def _open(self, request: Request) -> None:
        self._opener.open(request, then=partial(self._announce, request))

    def _announce(self, request: Request) -> None:
        self.opened.emit(request)
        if self._state.corpus.warnings:
            self._show_first_warnings()

    def _open_workspace(self, request: Request) -> None:
        saved = workspace.read(request.paths[0])
        is_typed = not saved.request.paths and saved.text_name == TYPED_NAME

        def restore() -> None:
            if is_typed:
                self.typed_text_restored.emit(saved.text)
            self._state.change_spec(**asdict(saved.spec))
            self._state.go_to_position(saved.position)
            self._announce(request)

        if saved.request.paths:
            self._opener.open(saved.request, then=restore)
        elif not is_typed or self._may_replace_text():
            self._opener.show_text(
                saved.text, saved.text_name, saved.request.tokenizer, then=restore
            )

    def _open_tokens(self, request: Request, first: Path) -> None:
        asks_type = not request.reading.dtype and not names_its_type(first)
        if asks_type or not (request.tokenizer or names_its_tokenizer(first)):
            reason = f"{request.title} is read as token IDs, but does not say whose they are."
            self._ask_about_tokens(request, reason, asks_type)
        else:
            self._open(request)

    def _ask_about_tokens(self, request: Request, reason: str, asks_type: bool) -> None:
        from llmexplorer.gui.shell.token_file_dialog import TokenFileDialog

        dialog = TokenFileDialog(self._window, request, visible(reason, " "), asks_type)
        dialog.chosen.connect(self._open)
        dialog.open()

    def reopen_with_encoding(self) -> None:
        if request := self._state.corpus.request:
            self._ask_how_to_read(request)

    def _ask_how_to_read(self, request: Request, fields: Sequence[str] = ()) -> None:
        from llmexplorer.gui.shell.reading_dialog import ReadingDialog

        dialog = ReadingDialog(self._window, request, fields)
        dialog.chosen.connect(self._open)
        dialog.open()

    def _show_first_warnings(self) -> None:
        warnings = self._state.corpus.warnings
        text, more = "\n".join(warnings[:_WARNINGS_SHOWN]), len(warnings) - _WARNINGS_SHOWN
        notice = Notice(text, "warning")
        if more > 0:
            notice = Notice(text, "warning", f"And {more} more…", self.show_all_warnings)
        elif GUESS in text or "U+FFFD" in text:
            notice = Notice(text, "warning", "Reopen with encoding…", self.reopen_with_encoding)
        self._state.requests.notice.emit(notice)

    def show_all_warnings(self) -> None:
        from llmexplorer.gui.shell.details_dialog import DetailsDialog

        warnings = [visible(warning, " ") for warning in self._state.corpus.warnings]
        message = f"Reading gave {counted(len(warnings), 'warning')}."
        DetailsDialog(self._window, "Reading warnings", message, "\n\n".join(warnings)).show()

    def _explain_refusal(self, request: Request | None, error: ExplorerError) -> None:
        """A message that names a flag gets a button for what the flag does."""
        text = str(error)
        if request and isinstance(error, FieldNeeded) and error.choices:
            self._ask_how_to_read(request, error.choices)
        elif request and "--tokenizer" in text:
            retry = partial(self._ask_about_tokens, request, "Which is right?", "--dtype" in text)
            self._state.requests.notice.emit(Notice(text, "error", "Choose the tokenizer…", retry))
        elif request and ("--encoding" in text or "--strict" in text):
            choose = partial(self._ask_how_to_read, request)
            self._state.requests.notice.emit(Notice(text, "error", "Reading options…", choose))
        else:
            self._state.report(error)

    def clear_cache(self) -> None:
        def tell(freed: int) -> None:
            text = f"Freed {format_size(freed)}. What is open stays in the cache."
            self._state.requests.notice.emit(Notice(text, "note"))

        self._clearing.start(one_step("Clearing", cache.clear), tell)
