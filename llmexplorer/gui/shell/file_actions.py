"""Opening things, and the questions that opening can raise."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.resources import SAMPLE_NAME, resource
from llmexplorer.core.base.units import counted, format_size
from llmexplorer.core.base.visible import visible
from llmexplorer.core.base.work import one_step
from llmexplorer.core.corpus import cache
from llmexplorer.core.corpus.corpus import Request
from llmexplorer.core.opening import Opened, Wanted
from llmexplorer.core.sources.options import STORED_READING, ReadingOptions
from llmexplorer.gui.state.jobs import Job
from llmexplorer.gui.state.opener import Opener
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.state import State

_WARNINGS_SHOWN = 3
_QUESTIONS = (Kind.FIELD_NEEDED, Kind.UNNAMED_TOKENS)  # asked at once: nothing has gone wrong


class FileActions(QObject):
    opened = Signal(object)  # the Request to offer among the recent ones
    typed_text_restored = Signal(str)

    def __init__(self, window: QWidget, state: State, opener: Opener) -> None:
        super().__init__(window)
        self._window, self._state, self._opener = window, state, opener
        self._clearing = Job(self)
        opener.refused.connect(self._explain_refusal)

    def open_paths(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        self.open(Wanted(tuple(map(Path, paths))))

    def open_recent(self, request: Request) -> None:
        self.open(Wanted(request.paths, STORED_READING.changed(request.reading)))

    def open(self, wanted: Wanted) -> None:
        self._opener.open(wanted, then=partial(self._announce, wanted))

    def open_sample(self) -> None:
        self._opener.show_text(resource(SAMPLE_NAME).read_text(encoding="utf-8"), SAMPLE_NAME)

    def choose_files(self) -> None:
        if paths := QFileDialog.getOpenFileNames(self._window, "Open", self._folder())[0]:
            self.open_paths(paths)

    def choose_folder(self) -> None:
        folder = QFileDialog.getExistingDirectory(self._window, "Open a folder", self._folder())
        if folder:
            self.open_paths([folder])

    def _folder(self) -> str:
        request = self._state.corpus.request
        return str(request.paths[0].parent) if request else ""

    def _announce(self, wanted: Wanted, opened: Opened) -> None:
        corpus = opened.corpus
        if corpus.is_typed:
            self.typed_text_restored.emit(corpus.source_text)
        self.opened.emit(Request(wanted.paths, None, wanted.override(ReadingOptions())))
        if corpus.facts.warnings:
            self._show_first_warnings(Wanted.again(corpus), corpus.facts.warnings)

    def _show_first_warnings(self, wanted: Wanted, warnings: list[Problem]) -> None:
        text = "\n".join(warning.message for warning in warnings[:_WARNINGS_SHOWN])
        more = len(warnings) - _WARNINGS_SHOWN
        if more > 0:
            notice = Notice(text, "warning", f"And {more} more…", self.show_all_warnings)
        else:
            mendable = next((each for each in warnings if each.fix), warnings[0])
            notice = self._notice(text, "warning", wanted, mendable)
        self._state.requests.notice.emit(notice)

    def show_all_warnings(self) -> None:
        from llmexplorer.gui.shell.details_dialog import DetailsDialog

        warnings = [visible(each.message, " ") for each in self._state.corpus.facts.warnings]
        message = f"Reading gave {counted(len(warnings), 'warning')}."
        DetailsDialog(self._window, "Reading warnings", message, "\n\n".join(warnings)).show()

    def _explain_refusal(self, wanted: Wanted, problem: Problem) -> None:
        if problem.kind in _QUESTIONS:
            self._mend(wanted, problem)
        else:
            notice = self._notice(problem.message, "error", wanted, problem)
            self._state.requests.notice.emit(notice)

    def _notice(self, text: str, kind: str, wanted: Wanted, problem: Problem) -> Notice:
        if problem.fix is None or not wanted.paths:
            return Notice(text, kind)
        label = problem.fix.label + ("…" if problem.fix.asks else "")
        return Notice(text, kind, label, partial(self._mend, wanted, problem))

    def _mend(self, wanted: Wanted, problem: Problem) -> None:
        """Opens again with the problem's fix, after asking for what only the user knows."""
        fix = problem.fix or Fix("")
        wanted = wanted.with_changes(fix.changes)
        if {"tokenizer", "dtype"}.intersection(fix.asks):
            self._ask_about_tokens(wanted, problem.message, "dtype" in fix.asks)
        elif fix.asks:
            self._ask_how_to_read(wanted, problem.facts.get("choices", ()))
        else:
            self.open(wanted)

    def _ask_about_tokens(self, wanted: Wanted, reason: str, asks_type: bool) -> None:
        from llmexplorer.gui.shell.token_file_dialog import TokenFileDialog

        dialog = TokenFileDialog(self._window, wanted, visible(reason, " "), asks_type)
        dialog.chosen.connect(self.open)
        dialog.open()

    def reopen_with_encoding(self) -> None:
        if self._state.corpus.request:
            self._ask_how_to_read(Wanted.again(self._state.corpus))

    def _ask_how_to_read(self, wanted: Wanted, fields: Sequence[str] = ()) -> None:
        from llmexplorer.gui.shell.reading_dialog import ReadingDialog

        dialog = ReadingDialog(self._window, wanted, fields)
        dialog.chosen.connect(self.open)
        dialog.open()

    def clear_cache(self) -> None:
        def tell(freed: int) -> None:
            text = f"Freed {format_size(freed)}. What is open stays in the cache."
            self._state.requests.notice.emit(Notice(text, "note"))

        self._clearing.start(one_step("Clearing", cache.clear), tell)
