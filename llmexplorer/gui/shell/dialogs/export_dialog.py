"""Export: choose, watch it being written, and get the code that loads it or makes it again."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import zip_longest

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QGuiApplication, QKeyEvent, QShowEvent
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.parallel.processes import in_process
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.units import counted, format_size
from llmexplorer.core.base.work import Work
from llmexplorer.core.exports.formats.documents.document_format import document_count
from llmexplorer.core.exports.layout.format import Export
from llmexplorer.core.exports.layout.manifest import TRAIN
from llmexplorer.core.exports.reading.stored_export import verify
from llmexplorer.core.exports.writing import snippets
from llmexplorer.core.exports.writing.export import (
    Exported,
    estimated_size,
    export_of,
    problems_of,
    refusal_of,
    write_export,
)
from llmexplorer.core.plan.audit import audit
from llmexplorer.core.plan.plan import Plan
from llmexplorer.core.plan.summary import batch_shape
from llmexplorer.core.recipe.overriding import without_idle_settings
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.gui.shell.dialogs.export_form import ExportForm
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets import theme
from llmexplorer.gui.widgets.controls import (
    STRETCH,
    button,
    column,
    holder,
    label,
    named,
    row,
    rule,
    scrolling,
    yielding_label,
)
from llmexplorer.gui.widgets.messages import Banner, JobProgress
from llmexplorer.gui.widgets.zoom import follow_zoom, px

_MOST_HINTS = 3
_FILES_NAMED = 3
_STILL_WRITING = Notice("The export is still being written. Press Cancel to stop it.", "note")


class ExportDialog(QDialog):
    """It is not modal: the app stays in use, and the sizes here follow its settings."""

    def __init__(self, parent: QWidget, state: State) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        self._state = state
        self._is_waiting = False  # for the corpus to be read, or the plan to be made
        self._awaited = state.origin, state.edits  # the text that a waiting export is of
        self._awaits_edit = False  # then the next corpus is the one to export
        self._may_replace = False  # once the wait is over
        self._job = Job(self)
        self._is_verifying = False  # else the job writes
        self._audit = Job(self)
        self._audited: Plan | None = None
        self._findings: tuple[Problem, ...] = ()
        self._form = ExportForm(state)
        self._size = named(label(role="heading", wrap=True), "export_size", "")
        self._hints, self._banner = [Banner() for _ in range(_MOST_HINTS)], Banner()
        self._last = Banner()  # names the last export and offers Verify, until the next one
        self._code = named(QPlainTextEdit(readOnly=True), "export_code", "Python that loads it")
        self._code.setTabChangesFocus(True)
        self._copied = named(yielding_label(), "export_copied", "")
        self._copied_time = QTimer(self, singleShot=True, interval=4000)
        self._copied_time.timeout.connect(self._copied.clear)
        copy = button(
            "Copy this code", lambda: self._to_clipboard(self._code.toPlainText()), "link"
        )
        self._result = holder(
            column(row(label("To load it:"), STRETCH, copy), self._code, spacing=2)
        )
        self._result.hide()
        self._start = named(button("Export", self._begin, "primary"), "export_start", "Export")
        buttons = row(
            button("Copy as Python", self.copy_as_python),
            button("Copy as command", self.copy_as_command),
            self._copied,
            button("Close", self._close_unless_writing),
            self._start,
        )
        progress = JobProgress(self._job, self._job.request_stop)
        parts = [self._form, rule(), self._size, *self._hints, self._result]
        self._body = holder(column(*parts, STRETCH, spacing=10))
        self._area = scrolling(self._body)
        self._footer = column(self._last, self._banner, progress, buttons, spacing=10)
        layout = column(self._area, self._footer, margin=16, spacing=10)  # the footer never scrolls
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self._start.setDefault(True)
        follow_zoom(self, self._take_zoom)
        self._job.failed.connect(self._fail)
        self._job.ended.connect(self._refresh)
        self._job.ended.connect(self._withdraw_reminder)
        self._job.started.connect(self._fit_height)
        self._form.unfolded.connect(self._fit_height)
        self._form.changed.connect(self._take_change)
        state.sampling_changed.connect(self._refresh)
        state.window_changed.connect(self._refresh)
        state.view_changed.connect(self._follow_view)
        state.recipe_changed.connect(self._refresh)
        state.corpus_replaced.connect(self._follow_corpus)
        self._refresh()

    def _take_zoom(self) -> None:
        self._code.setFont(theme.text_font(px(12)))
        self._fit_code()
        self.setMinimumWidth(min(px(700), self.screen().availableSize().width()))
        QTimer.singleShot(0, self, self._fit_height)

    def _fit_code(self) -> None:
        lines = self._code.blockCount() + 2  # with room for the frame, and for a path that wraps
        self._code.setFixedHeight(max(px(134), lines * self._code.fontMetrics().lineSpacing()))

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._refresh()
        self._fit_height()

    def _follow_view(self) -> None:
        if self.isVisible():  # the tab has a say in which batch is the current one
            self._refresh()

    def _take_change(self) -> None:
        if not self._is_waiting:  # a question that was asked may no longer apply
            self._tell(None)
        self._refresh()

    def _follow_corpus(self) -> None:
        if not self._awaits_edit:
            self._stop_waiting()
        self._awaits_edit = False

    def _stop_waiting(self) -> None:
        if self._is_waiting:
            self._is_waiting = False
            self._tell(None)

    def _stop_waiting_for_other_text(self) -> None:
        if self._is_waiting and self._awaited != (self._state.origin, self._state.edits):
            self._is_waiting = False
            self._tell(Notice("Nothing was exported, since the files or edits changed.", "note"))

    def _refresh(self) -> None:
        self._stop_waiting_for_other_text()
        self._form.setEnabled(not self._job.running)
        self._start.setEnabled(not self._job.running)
        if self._job.running:
            return
        self._form.refresh()
        try:
            self._describe(self._export())
        except ExplorerError as error:
            has_button = error.problem.fix is not None
            self._size.setText("This format does not fit." if has_button else error.problem.message)
            self._show_hints([error.problem, *self._ways_to_keep_format()] if has_button else [])
        if self._is_waiting and (self._recipe_problem or not self._wait_needed):
            self._begin(self._may_replace)

    def _ways_to_keep_format(self) -> list[Problem]:
        """Offers the sampling that a format without windows can hold."""
        chosen, spec = self._form.format, self._state.spec
        if chosen.has_windows or not (spec.by_document or spec.loss != "all"):
            return []
        action = "Use sliding windows" if spec.by_document else "Learn from all tokens"
        fix = Fix(action, {"method": "sliding", "truncate": False, "trim": False, "loss": "all"})
        message = f"To keep {chosen.name}, export whole documents without masks."
        return [Problem(Kind.BAD_INPUT, message, fix)]

    @property
    def _is_behind(self) -> bool:
        """Tells whether the plan is still that of an earlier recipe."""
        runner = self._state.recipe_runner  # without its outcome, a plan still has its leaks
        return runner.is_behind and (not self._state.recipe.is_empty or bool(runner.problem))

    @property
    def _recipe_problem(self) -> Problem | None:
        return self._state.recipe_runner.problem if self._is_behind else None

    @property
    def _wait_needed(self) -> str | None:
        if not self._state.corpus.complete or self._state.is_editing:
            return "The export will start when the whole corpus is read."
        if self._is_behind:
            return "The export will start when the recipe is followed."
        return "The export will start when the windows are cut." if self._is_planning else None

    @property
    def _is_planning(self) -> bool:
        """Tells whether the plan is still that of earlier settings."""
        state = self._state
        return state.is_planning or (state.is_behind and not state.recipe_runner.problem)

    def _export(self, force: bool = False) -> Export:
        settings = replace(self._form.settings(), force=force)
        if refusal := refusal_of(settings.format, self._state.spec):
            raise ExplorerError(refusal)
        return Export(self._state.corpus, self._state.plan, settings)

    def _findings_of(self, export: Export) -> tuple[Problem, ...]:
        """Returns what the audit has found in this plan. If need be, it starts the audit."""
        if not (export.settings.format.has_windows and export.corpus.complete and self.isVisible()):
            return ()
        if self._audited is not export.plan:
            self._audited, self._findings = export.plan, ()
            self._audit.start(audit(export.corpus, export.plan), self._take_findings)
        return self._findings

    def _take_findings(self, findings: list[Problem]) -> None:
        self._findings = tuple(findings)
        self._refresh()

    def _show_hints(self, problems: list[Problem]) -> None:
        for hint, problem in zip_longest(self._hints, problems[:_MOST_HINTS]):
            hint.show_notice(self._notice(problem, "warning") if problem else None)
        self._fit_height()
        QTimer.singleShot(0, self, self._fit_height)  # a new button leaves the text less width

    def _describe(self, export: Export) -> None:
        if (self._is_behind or self._is_planning) and export.corpus.complete:
            problem = self._recipe_problem
            waiting = "Following the recipe…" if self._is_behind else "Cutting the windows…"
            waiting = "Editing the text…" if self._state.is_editing else waiting
            self._size.setText(problem.message if problem else waiting)
            self._show_hints([])
            return
        spec = export.plan.spec
        what = counted(export.plan.training.token_count, "token")
        if export.settings.format.has_windows:
            batches = counted(len(export.batches(TRAIN)), "batch")
            what = f"{batches} of {batch_shape(spec)}"
        if export.settings.format.holds_documents:
            stream = export.plan.stream
            what = counted(document_count(stream), "document") + " as text"
        elif export.plan.validation:
            what += " and the validation side"
        size = format_size(estimated_size(export))
        about = "about " if export.settings.format.holds_documents else ""
        so_far = "" if export.corpus.complete else " so far"
        beside = ", with metadata" if export.settings.format.has_windows else ""
        self._size.setText(f"{what} · {about}{size} on disk{so_far}{beside}")
        problems = problems_of(replace(export, audit_problems=self._findings_of(export)))
        self._show_hints([problem for problem in problems if not problem.blocks_export])

    def _begin(self, force: bool = False) -> None:
        self._result.hide()
        self._is_waiting, self._may_replace = False, force
        self._state.follow_changed_test_sets()
        try:
            if self._recipe_problem:
                raise ExplorerError(self._recipe_problem)
            export = self._export(force)
        except ExplorerError as error:
            self._fail(error)
            return
        if self._wait_needed:
            self._is_waiting, self._awaited = True, (self._state.origin, self._state.edits)
            self._awaits_edit = self._state.is_editing
            self._tell(Notice(self._wait_needed, "note"))
        else:
            self._tell(None)
            self._last.show_notice(None)
            self._is_verifying = False
            self._job.start(_written(export, self._state.recipe), self._succeed)
            self._refresh()

    def _fail(self, error: ExplorerError) -> None:
        is_question = error.problem.kind is Kind.ALREADY_EXISTS
        self._tell(self._notice(error.problem, "warning" if is_question else "error"))

    def _notice(self, problem: Problem, kind: str) -> Notice:
        if problem.fix is None or problem.fix.asks:
            return Notice(problem.message, kind)
        return Notice(problem.message, kind, problem.fix.label, partial(self._mend, problem.fix))

    def _mend(self, fix: Fix) -> None:
        self._tell(None)
        changes = dict(fix.changes)
        if "format" in changes:
            self._form.choose_format(changes.pop("format"))
        if changes.pop("force", False):
            self._begin(force=True)
        self._state.change_settings(changes)

    def _succeed(self, written: tuple[Export, Exported]) -> None:
        export, done = written
        out = export.settings.out

        def check() -> None:
            self._tell(None)
            self._is_verifying = True
            self._job.start(in_process(verify, out), tell_verdict)
            self._refresh()

        def tell_verdict(faults: list[str]) -> None:
            sound = Notice(f"Verified: {out.name} is whole and consistent.", "note")
            self._tell(Notice(faults[0]) if faults else sound)

        self._code.setPlainText(snippets.loading_code(export, done.files))
        self._fit_code()
        self._result.show()
        names = ", ".join(file.name for file in done.files)
        if len(done.files) > _FILES_NAMED:
            names = counted(len(done.files), "file")
        folder = done.files[0].absolute().parent
        self._last.show_notice(Notice(f"Wrote {names} in {folder}", "note", "Verify", check))
        self._tell(None)
        QTimer.singleShot(0, self, lambda: self._area.ensureWidgetVisible(self._result))

    def _tell(self, notice: Notice | None) -> None:
        self._banner.show_notice(notice)
        self._fit_height()

    def _fit_height(self) -> None:
        """Takes the height that the wrapped text needs. What the screen cannot hold scrolls."""
        layout = self._body.layout()
        if self.isVisible() and layout:
            layout.activate()
            width = self.width() - 2 * px(16)
            self._footer.invalidate()
            footer = max(self._footer.heightForWidth(width), self._footer.minimumSize().height())
            needed = layout.totalHeightForWidth(width) + footer + 2 * px(16) + px(10)
            room = self.screen().availableGeometry()
            self.resize(self.width(), min(needed, room.height() - 60))
            below = self.frameGeometry().bottom() - room.bottom()
            if below > 0:  # it grows downwards, which would take the buttons off the screen
                self.move(self.x(), max(room.top(), self.y() - below))

    def copy_as_python(self) -> None:
        self._copy(snippets.as_python)

    def copy_as_command(self) -> None:
        self._copy(snippets.as_command)

    def _copy(self, write: Callable[[Export], str]) -> None:
        try:
            if self._is_behind:
                raise ExplorerError(self._recipe_problem or "The recipe is still being followed.")
            if self._is_planning:
                raise ExplorerError("The windows are still being cut. Copy again in a moment.")
            self._to_clipboard(write(self._export()))
        except ExplorerError as error:
            notice = Notice(error.problem.message)
            (self._tell if self.isVisible() else self._state.requests.notice.emit)(notice)
        else:
            if not self.isVisible():
                self._state.requests.notice.emit(
                    Notice("Copied. It makes this very export.", "note")
                )

    def _to_clipboard(self, text: str) -> None:
        QGuiApplication.clipboard().setText(text)
        if self.isVisible():
            self._copied.setText("Copied.")
            self._copied_time.start()

    @property
    def _is_writing(self) -> bool:
        return self._job.running and not self._is_verifying

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._close_unless_writing()
        else:
            super().keyPressEvent(event)

    def _close_unless_writing(self) -> None:
        if self._is_writing:
            self._tell(_STILL_WRITING)
        else:
            self.reject()

    def _withdraw_reminder(self) -> None:
        if self._banner.notice is _STILL_WRITING:
            self._tell(None)

    def reject(self) -> None:
        """Always closes, since quitting the app must not be held up."""
        if self._is_writing or self._is_waiting:
            text = "The export was cancelled, since its dialog was closed."
            self._state.requests.notice.emit(Notice(text, "note"))
        self._stop_waiting()
        self._job.cancel()
        self._tell(None)
        self._result.hide()
        self._form.fold()
        super().reject()


def _written(export: Export, recipe: Recipe) -> Work[tuple[Export, Exported]]:
    spec = export.plan.spec
    has_idle_settings = without_idle_settings(recipe, spec) != (recipe, spec)
    # A command would store no idle setting, and a format without windows may move the cut.
    if has_idle_settings or not export.settings.format.has_windows:
        export = yield from export_of(export.corpus, recipe, export.plan.spec, export.settings)
    return export, (yield from write_export(export))
