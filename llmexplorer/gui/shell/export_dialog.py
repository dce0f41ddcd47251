"""Export: choose, watch it being written, and get the code that loads it or makes it again."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from llmexplorer.core.base.errors import AlreadyExists, ExplorerError
from llmexplorer.core.base.problems import Problem
from llmexplorer.core.base.processes import in_process
from llmexplorer.core.base.units import counted, format_size
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.exports import exporting, snippets
from llmexplorer.core.exports.settings import ExportSettings
from llmexplorer.core.exports.verifying import verify
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.gui.shell.export_form import ExportForm
from llmexplorer.gui.state.jobs import Job
from llmexplorer.gui.state.requests import Notice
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
)
from llmexplorer.gui.widgets.messages import Banner, JobProgress


class ExportDialog(QDialog):
    """Not modal: the window stays in use, and the sizes here follow its settings."""

    def __init__(self, parent: QWidget, state: State) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        self._state = state
        self._is_waiting = False  # for the corpus to finish loading
        self._job = Job(self)
        self._form = ExportForm(state)
        self._size = named(label(role="heading", wrap=True), "export_size", "")
        self._hint, self._banner = Banner(), Banner()
        self._code = named(QPlainTextEdit(readOnly=True), "export_code", "Python that loads it")
        self._code.setFont(theme.text_font(12))
        self._code.setTabChangesFocus(True)
        self._code.setFixedHeight(118)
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
            STRETCH,
            button("Close", self.reject),
            self._start,
        )
        progress = JobProgress(self._job, self._job.request_stop)
        parts = [self._form, rule(), self._size, self._hint, self._banner, progress, self._result]
        self.setLayout(column(*parts, STRETCH, buttons, margin=16, spacing=10))
        self._start.setDefault(True)
        self.setMinimumWidth(680)
        self._job.failed.connect(self._fail)
        self._job.ended.connect(self._refresh)
        self._form.changed.connect(self._take_change)
        state.window_changed.connect(self._refresh)
        state.corpus_replaced.connect(self._stop_waiting)
        self._refresh()

    def _take_change(self) -> None:
        if not self._is_waiting:  # a question that was asked may no longer apply
            self._tell(None)
        self._refresh()

    def _stop_waiting(self) -> None:
        if self._is_waiting:
            self._is_waiting = False
            self._tell(None)

    def _refresh(self) -> None:
        state = self._state
        self._form.setEnabled(not self._job.running)
        self._start.setEnabled(not self._job.running)
        if self._job.running:
            return
        self._form.refresh()
        try:
            self._describe(self._form.settings())
        except ExplorerError as error:
            self._size.setText(str(error))
        if self._is_waiting and state.corpus.complete:
            self._begin()

    def _describe(self, settings: ExportSettings) -> None:
        corpus, spec, plan = self._state.corpus, self._state.spec, self._state.plan
        batches = counted(len(range(plan.training.batch_count)[settings.batches]), "batch")
        what = f"{batches} of ({spec.batch_size}, {spec.max_length})"
        if settings.is_flat:
            what = counted(plan.training.token_count, "token")
        what += " and the validation side" if plan.validation else ""
        size = format_size(exporting.export_size(corpus, spec, settings))
        self._size.setText(f"{what} · {size}{'' if corpus.complete else ' so far'}")
        hint = exporting.smaller_format_hint(corpus, spec, settings)
        notice = Notice(
            hint or "", "warning", "Use tokens", lambda: self._form.choose_format("tokens")
        )
        self._hint.show_notice(notice if hint else None)

    def _begin(self, force: bool = False) -> None:
        corpus, spec = self._state.corpus, self._state.spec
        self._result.hide()
        self._is_waiting = not corpus.complete
        try:
            settings = replace(self._form.settings(), force=force)
        except ExplorerError as error:
            self._fail(error)
            return
        if self._is_waiting:
            self._tell(Notice("The export will start when the whole corpus is read.", "note"))
        elif problem := exporting.obstacle(self._state.plan, settings):
            fix = (lambda: self._mend(problem)) if problem.fix else None
            self._tell(
                Notice(problem.message, "error", problem.fix.label if problem.fix else "", fix)
            )
        else:
            self._tell(None)
            work = exporting.export(corpus, spec, settings)
            self._job.start(
                work, lambda done: self._succeed(settings, done, corpus.tokens.dtype.name)
            )
            self._refresh()

    def _mend(self, problem: Problem) -> None:
        self._state.change_spec(**(problem.fix.changes if problem.fix else {}))
        self._tell(None)

    def _fail(self, error: ExplorerError) -> None:
        if isinstance(error, AlreadyExists):
            question = f"{self._form.settings().out.name} holds an earlier export. Replace it?"
            self._tell(Notice(question, "warning", "Replace", lambda: self._begin(force=True)))
        else:
            self._tell(Notice(str(error)))

    def _succeed(self, settings: ExportSettings, done: exporting.Exported, token_type: str) -> None:
        def check() -> None:
            self._job.start(in_process(verify, settings.out), tell_verdict)
            self._refresh()

        def tell_verdict(problems: list[str]) -> None:
            sound = Notice(f"Verified: {settings.out.name} is whole and consistent.", "note")
            self._tell(Notice(problems[0]) if problems else sound)

        self._code.setPlainText(snippets.loading_code(settings, done.files, token_type))
        self._result.show()
        self._tell(
            Notice(
                f"Wrote {counted(len(done.files), 'file')}: {settings.out}", "note", "Verify", check
            )
        )

    def _tell(self, notice: Notice | None) -> None:
        self._banner.show_notice(notice)
        if self.isVisible() and (layout := self.layout()):  # wrapped text needs its own height
            layout.activate()
            self.resize(self.width(), layout.totalHeightForWidth(self.width()))

    def copy_as_python(self) -> None:
        self._copy(snippets.as_python)

    def copy_as_command(self) -> None:
        self._copy(snippets.as_command)

    def _copy(self, write: Callable[[Corpus, SamplingSpec, ExportSettings], str]) -> None:
        try:
            self._to_clipboard(write(self._state.corpus, self._state.spec, self._form.settings()))
            notice = Notice("Copied. It makes this very export.", "note")
        except ExplorerError as error:
            notice = Notice(str(error))
        (self._tell if self.isVisible() else self._state.requests.notice.emit)(notice)

    def _to_clipboard(self, text: str) -> None:
        QGuiApplication.clipboard().setText(text)

    def reject(self) -> None:
        self._stop_waiting()
        self._job.cancel()
        self._tell(None)
        self._result.hide()
        super().reject()
