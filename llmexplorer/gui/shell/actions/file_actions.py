"""Opening things, the questions that this can raise, and watching what is open for changes."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.base.resources import SAMPLE_NAME, resource
from llmexplorer.core.base.units import format_size
from llmexplorer.core.base.work import one_step
from llmexplorer.core.cache import entries as cache
from llmexplorer.core.corpus.corpus import LoadRequest
from llmexplorer.core.opening import FROM_COPIES, Opened, OpenRequest
from llmexplorer.core.sources.options import STORED_READING
from llmexplorer.core.sources.report import Report, Skip
from llmexplorer.core.workspace import ENDING, Workspace
from llmexplorer.gui.state.keeping.unfinished import Unfinished
from llmexplorer.gui.state.opener import Opener
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.state.state import State

_WARNINGS_SHOWN = 3
_QUESTIONS = (Kind.FIELD_NEEDED, Kind.UNNAMED_TOKENS)  # asked at once: nothing has gone wrong
_INTERVAL_MS = 2000
_FILES_PER_INTERVAL = 500  # larger folders are looked at less often


class SourceWatch(QObject):
    """Offers to reload changed sources. For a changed test set, the recipe is followed again.

    It polls, since the system's notices miss network drives and files that editors replace.
    """

    def __init__(self, parent: QObject, state: State, reload: Callable[[], object]) -> None:
        super().__init__(parent)
        self._state, self._reload = state, reload
        self._job = Job(self)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._look)
        state.corpus_changed.connect(self._wait)
        self._test_set_job = Job(self)
        self._test_set_timer = QTimer(self, singleShot=True)
        self._test_set_timer.timeout.connect(self._look_at_test_sets)
        state.recipe_changed.connect(self._wait_for_test_sets)

    def _wait(self) -> None:
        corpus = self._state.corpus
        self._job.cancel()
        self._timer.stop()
        if corpus.listing and corpus.complete:
            self._timer.start(_INTERVAL_MS * (1 + corpus.listing.file_count // _FILES_PER_INTERVAL))

    def _look(self) -> None:
        self._job.start(one_step("Looking", self._state.corpus.changed_on_disk), self._tell)

    def _tell(self, changed: bool) -> None:
        if changed:
            text = (
                f"{self._state.corpus.name} has changed on disk. You are looking at it as it was."
            )
            self._state.requests.notice.emit(Notice(text, "warning", "Reload", self._reload))
        else:
            self._wait()

    def _wait_for_test_sets(self) -> None:
        outcome = self._state.outcome
        if outcome and outcome.filtered.overlaps:
            self._test_set_timer.start(_INTERVAL_MS)

    def _look_at_test_sets(self) -> None:
        if outcome := self._state.outcome:
            work = one_step("Looking", outcome.filtered.has_a_test_set_changed)
            self._test_set_job.start(work, self._follow_test_sets)

    def _follow_test_sets(self, changed: bool) -> None:
        if changed:
            self._state.follow_changed_test_sets()
        self._wait_for_test_sets()


def _is_routine(warning: Problem) -> bool:
    """That a dataset's card is left out, or a copy is used, is worth a word and needs no answer."""
    return warning.kind is Kind.USED_COPY or warning.facts.get("reason") == Skip.SIDE_FILE


class FileActions(QObject):
    opened = Signal(object)  # the LoadRequest to offer among the recent ones
    typed_text_restored = Signal(str)
    typed_text_resumed = Signal(str)

    def __init__(self, window: QWidget, state: State, opener: Opener) -> None:
        super().__init__(window)
        self._window, self._state, self._opener = window, state, opener
        self._refused: tuple[OpenRequest, Problem] | None = None
        self._clearing, self._previewing = Job(self), Job(self)
        opener.refused.connect(self._explain_refusal)
        state.requests.show_reading.connect(self.show_how_it_was_read)

    def open_paths(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        self.open(OpenRequest(tuple(map(Path, paths))))

    def open_recent(self, request: LoadRequest) -> None:
        self.open(OpenRequest(request.paths, STORED_READING.changed(request.reading)))

    def open(self, request: OpenRequest) -> None:
        self._opener.open(request, then=partial(self._announce, request))

    def resume(self, left: Unfinished, saved: Workspace) -> None:
        """Opens the workspace of the last session, which is no recent file of its own."""
        self._opener.resume(left, self._fill_editor, saved)

    def go_on_with(self, left: Unfinished) -> None:
        """Opens what the last session had begun to open."""
        self._opener.resume(left, partial(self._announce, left.request))

    def _fill_editor(self, opened: Opened) -> None:
        if opened.corpus.is_typed:
            self.typed_text_resumed.emit(opened.corpus.source_text)

    def open_sample(self) -> None:
        self._opener.show_text(resource(SAMPLE_NAME).read_text(encoding="utf-8"), SAMPLE_NAME)

    def choose_files(self) -> None:
        if paths := QFileDialog.getOpenFileNames(self._window, "Open", self._state.folder)[0]:
            self.open_paths(paths)

    def choose_workspace(self) -> None:
        title, kinds = "Open a workspace", f"Workspaces (*{ENDING})"
        if path := QFileDialog.getOpenFileName(self._window, title, self._state.folder, kinds)[0]:
            self.open_paths([path])

    def choose_folder(self) -> None:
        folder = QFileDialog.getExistingDirectory(self._window, "Open a folder", self._state.folder)
        if folder:
            self.open_paths([folder])

    def _announce(self, request: OpenRequest, opened: Opened) -> None:
        corpus, self._refused = opened.corpus, None
        if corpus.is_typed:
            self.typed_text_restored.emit(corpus.source_text)
        self.opened.emit(LoadRequest(request.paths, None, request.reading))
        if corpus.facts.warnings:
            self._show_first_warnings(request, corpus.facts.warnings)

    def _show_first_warnings(self, asked: OpenRequest, warnings: list[Problem]) -> None:
        lines = [warning.message for warning in warnings[:_WARNINGS_SHOWN]]
        if len(warnings) > _WARNINGS_SHOWN:
            lines.append(f"And {len(warnings) - _WARNINGS_SHOWN} more.")
        notice = Notice("\n".join(lines), "note" if all(map(_is_routine, warnings)) else "warning")
        if any(each.kind is Kind.OUTDATED_COPY for each in warnings):
            use_copy = partial(self.open, asked.with_changes({FROM_COPIES: True}))
            notice = notice._replace(action_label="Use the copy", action=use_copy)
        if all(each.kind in (Kind.USED_COPY, Kind.OUTDATED_COPY) for each in warnings):
            self._state.requests.notice.emit(notice)  # how it was read has no part in that
        else:
            mendable = next((each for each in warnings[:_WARNINGS_SHOWN] if each.fix), warnings[0])
            corpus = self._state.corpus
            self._tell(notice, OpenRequest.again(corpus), mendable, corpus.facts.report)

    def _explain_refusal(self, request: OpenRequest, problem: Problem) -> None:
        self._refused = request, problem
        if self._opener.has_yet_to_resume:
            text = f"What was open last time did not come back. {problem.message}"
            self._state.requests.notice.emit(Notice(text, "note"))
        elif problem.kind in _QUESTIONS:
            self._show_reading(request, Report(), problem)
        else:
            self._tell(Notice(problem.message), request, problem, Report())

    def _tell(self, notice: Notice, request: OpenRequest, problem: Problem, report: Report) -> None:
        """Shows the notice with the problem's fix, and with the way to the dialog."""
        fix, show = problem.fix, partial(self._show_reading, request, report, problem)
        if request.paths and fix and fix.asks:
            notice = notice._replace(action_label=f"{fix.label}…", action=show)
        elif request.paths and all(map(os.path.exists, request.paths)):
            notice = notice._replace(details_label="How it was read…", details=show)
            if fix:
                mend = partial(self.open, request.with_changes(fix.changes))
                notice = notice._replace(action_label=fix.label, action=mend)
        self._state.requests.notice.emit(notice)

    def show_how_it_was_read(self) -> None:
        corpus = self._state.corpus
        if corpus.request and self._refused and self._refused[0].paths == corpus.request.paths:
            request, problem = self._refused  # its options are not to be typed again
            self._show_reading(request, corpus.facts.report, problem)
        elif corpus.request:
            self._show_reading(OpenRequest.again(corpus), corpus.facts.report)

    def _show_reading(
        self, request: OpenRequest, report: Report, problem: Problem | None = None
    ) -> None:
        from llmexplorer.gui.shell.reading.dialog import ReadingDialog

        for earlier in self._window.findChildren(ReadingDialog):
            earlier.reject()
        try:
            dialog = ReadingDialog(self._window, self._previewing, request, report)
        except ExplorerError as error:
            self._state.requests.notice.emit(Notice(error.problem.message))
            return
        dialog.chosen.connect(lambda changes: self.open(request.with_changes(changes)))
        dialog.open()
        if problem:
            dialog.ask(problem)

    def clear_cache(self) -> None:
        def tell(freed: int) -> None:
            text = f"Freed {format_size(freed)}. What is open stays in the cache."
            self._state.requests.notice.emit(Notice(text, "note"))

        self._clearing.start(one_step("Clearing", cache.clear), tell)
