"""Choose what to export and where, watch it being written, and get the code that loads it."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import (
    QDialog,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QRadioButton,
    QWidget,
)

from llmexplorer.core.checks import find_problems
from llmexplorer.core.errors import ExplorerError
from llmexplorer.core.exports.destination import AlreadyExists
from llmexplorer.core.exports.exporting import Exported, export, export_size
from llmexplorer.core.exports.settings import ExportSettings
from llmexplorer.core.exports.snippets import loading_code
from llmexplorer.core.units import counted, format_size
from llmexplorer.gui import theme
from llmexplorer.gui.jobs import Job
from llmexplorer.gui.messages import Banner, JobProgress
from llmexplorer.gui.state import Notice, State
from llmexplorer.gui.widgets import STRETCH, WideSpinBox, button, column, holder, label, named, row


class ExportDialog(QDialog):
    """Not modal: the window stays in use, and the sizes here follow its settings."""

    def __init__(self, parent: QWidget, state: State) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        self._state = state
        self._is_waiting = False  # for the corpus to finish loading
        self.job = Job(self)
        self._form = holder(self._build_form())
        self._size = named(label(role="heading", wrap=True), "export_size", "")
        self._banner = named(Banner(), "export_banner", "")
        self._code = named(QPlainTextEdit(readOnly=True), "export_code", "Python that loads it")
        self._code.setFont(theme.text_font(12))
        self._code.setTabChangesFocus(True)
        copy = button("Copy this code", self._copy_code, "link")
        self._result = holder(column(row(label("To load it:"), STRETCH, copy), self._code))
        self._result.hide()
        self._start = named(button("Export", self._begin, "primary"), "export_start", "Export")
        self._start.setDefault(True)
        progress = named(JobProgress(self.job, self.job.request_stop), "export_progress", "")
        buttons = row(STRETCH, button("Close", self.reject), self._start)
        parts = [self._form, self._size, self._banner, progress, self._result, STRETCH, buttons]
        self.setLayout(column(*parts, margin=16, spacing=10))
        self.setMinimumWidth(660)
        self.job.failed.connect(self._fail)
        self.job.ended.connect(self._refresh)
        state.window_changed.connect(self._refresh)
        state.corpus_replaced.connect(self._suggest_name)
        self._suggest_name()
        self._refresh()

    def _build_form(self) -> QFormLayout:
        self._all = named(QRadioButton("All"), "export_all", "All batches")
        self._all.setChecked(True)
        self._current = named(QRadioButton(), "export_current", "The current batch")
        self._some = named(QRadioButton("From"), "export_range", "A range of batches")
        self._first = named(WideSpinBox(), "export_first", "First batch")
        self._last = named(WideSpinBox(), "export_last", "Last batch")
        for choice in (self._all, self._current, self._some):
            choice.toggled.connect(self._refresh)
        for bound in (self._first, self._last):
            bound.setFixedWidth(104)
            bound.valueChanged.connect(self._refresh)
        self._path = named(QLineEdit(), "export_path", "Where to save")
        self._path.textEdited.connect(lambda: self._banner.show_notice(None))
        form = QFormLayout()
        form.setContentsMargins(0, 0, 0, 0)
        bounds = [self._some, self._first, label("to"), self._last]
        form.addRow("Batches", row(self._all, self._current, *bounds, STRETCH, spacing=10))
        form.addRow("Save as", row(self._path, button("Browse…", self._browse)))
        return form

    def _suggest_name(self) -> None:
        self._is_waiting = False
        request = self._state.corpus.request
        source = request.paths[0].absolute() if request else Path.home() / "text"
        self._path.setText(str(source.parent / f"{source.name.split('.')[0]}-batches.pt"))

    def _browse(self) -> None:
        path, _ = QFileDialog.getSaveFileName(
            self, "Export as", self._path.text(), options=QFileDialog.Option.DontConfirmOverwrite
        )
        if path:
            self._path.setText(path)

    def _settings(self) -> ExportSettings:
        batches = slice(None)
        if self._current.isChecked():
            batches = slice(current := self._state.batch_index or 0, current + 1)
        elif self._some.isChecked():
            batches = slice(self._first.number(), self._last.number() + 1)
        return ExportSettings(Path(self._path.text()).expanduser(), batches=batches)

    def _refresh(self) -> None:
        state, training = self._state, self._state.plan.training
        self._form.setEnabled(not self.job.running)
        self._start.setEnabled(not self.job.running)
        if self.job.running:
            return
        self._current.setText(f"The current one ({state.batch_index or 0:,})")
        self._current.setEnabled(state.batch_index is not None and state.side is training)
        for bound in (self._first, self._last):
            bound.show_number(bound.number(), max(0, training.batch_count - 1))
            bound.setEnabled(self._some.isChecked())
        settings = self._settings()
        chosen = range(training.batch_count)[settings.batches]
        self._size.setText(
            f"{counted(len(chosen), 'batch')} of ({state.spec.batch_size}, {state.spec.max_length})"
            f" · {format_size(export_size(state.corpus, state.spec, settings))}"
            + ("" if state.corpus.complete else " so far")
        )
        if self._is_waiting and state.corpus.complete:
            self._begin()

    def _begin(self, force: bool = False) -> None:
        state = self._state
        self._result.hide()
        self._is_waiting = not state.corpus.complete
        blockers = [problem for problem in find_problems(state.plan) if problem.blocks_export]
        if self._is_waiting:
            self._tell(Notice("The export will start when the whole corpus is read.", "note"))
        elif not self._path.text().strip():
            self._tell(Notice("Say where to save the export."))
        elif blockers:

            def mend() -> None:
                state.change_spec(**blockers[0].fix)
                self._tell(None)

            fix = mend if blockers[0].fix else None
            self._tell(Notice(blockers[0].message, "error", blockers[0].fix_label, fix))
        else:
            self._tell(None)
            settings = replace(self._settings(), force=force)
            work = export(state.corpus, state.spec, settings)
            self.job.start(work, lambda done: self._succeed(settings, done))
            self._refresh()

    def _fail(self, error: ExplorerError) -> None:
        if isinstance(error, AlreadyExists):
            question = f"{self._settings().out.name} holds an earlier export. Replace it?"
            self._tell(Notice(question, "warning", "Replace", lambda: self._begin(force=True)))
        else:
            self._tell(Notice(str(error)))

    def _succeed(self, settings: ExportSettings, done: Exported) -> None:
        self._code.setPlainText(loading_code(settings))
        self._result.show()
        amount = f"{counted(done.windows, 'window')} in {counted(done.batches, 'batch')}"
        self._tell(Notice(f"Wrote {amount} to {settings.out}", "note"))

    def _tell(self, notice: Notice | None) -> None:
        self._banner.show_notice(notice)
        self.resize(self.width(), self.sizeHint().height())

    def _copy_code(self) -> None:
        QGuiApplication.clipboard().setText(self._code.toPlainText())

    def reject(self) -> None:
        self._is_waiting = False
        self.job.cancel()
        self._tell(None)
        super().reject()
