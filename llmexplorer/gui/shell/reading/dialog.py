"""The dialog "How it was read". Its preview follows each change; only Open changes the corpus."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtWidgets import QComboBox, QDialog, QFrame, QWidget

from llmexplorer.core import preview
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.visible import visible
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import title_of
from llmexplorer.core.exports.reading.token_files import open_questions, token_paths
from llmexplorer.core.opening import OpenRequest
from llmexplorer.core.preview import FoundFile, Preview
from llmexplorer.core.sources.options import ReadingOptions
from llmexplorer.core.sources.report import Report, Skip
from llmexplorer.core.tokenizers.registry import load_tokenizer
from llmexplorer.gui.shell.reading.files import FilesPane
from llmexplorer.gui.shell.reading.form import TextForm, TokenForm
from llmexplorer.gui.shell.reading.preview_pane import PreviewPane
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.running.jobs import Job
from llmexplorer.gui.widgets.controls import (
    STRETCH,
    button,
    column,
    holder,
    label,
    named,
    row,
    scrolling,
    yielding_label,
)
from llmexplorer.gui.widgets.zoom import px

QUESTIONS = (Kind.FIELD_NEEDED, Kind.UNNAMED_TOKENS)  # nothing has gone wrong
_PAUSE = 0.08  # seconds in which the next key may replace a request
_RESHAPING = {"include", "exclude", "read_as", "field", "template"}  # these outdate most warnings
_ABOUT_BYTES = (Kind.GUESSED_ENCODING, Kind.BAD_BYTES, Kind.NUL_BYTES)


@dataclass(frozen=True)
class _Look:
    preview: Preview
    options: ReadingOptions | None = None  # with the ticks as globs
    reasons: Sequence[Skip | None] = ()
    tick_problem: Problem | None = None
    is_of_skipped_file: bool = False  # whose problem does not stand in the way


def _look_at_texts(
    request: OpenRequest,
    files: Sequence[FoundFile],
    ticks: Mapping[str, bool],
    only: FoundFile | None,
) -> Work[_Look]:
    time.sleep(_PAUSE)
    yield Progress("Choosing")
    options, tick_problem = request.reading, None
    try:
        options = preview.with_ticks(files, options, ticks) if ticks else options
    except ExplorerError as error:
        tick_problem = error.problem
    reasons = preview.reasons_for(files, options)
    if request.named_validation and not request.validation_paths:  # those files are read too
        reasons = [None if reason is Skip.VALIDATION else reason for reason in reasons]
    read = (each for each, reason in zip(files, reasons, strict=True) if not reason)
    shown = list(islice(read, preview.MOST_FILES))
    tokenizer = yield from load_tokenizer(request.tokenizer)
    seen = yield from preview.preview_texts([only] if only and shown else shown, options, tokenizer)
    is_skipped = any(reason and each is only for each, reason in zip(files, reasons, strict=True))
    return _Look(seen, options, reasons, tick_problem, is_skipped and bool(shown))


def _look_at_tokens(request: OpenRequest, path: Path) -> Work[_Look]:
    tokenizer = yield from load_tokenizer(request.overrides.get("tokenizer") or "gpt2")
    return _Look(preview.preview_tokens(path, request.overrides.get("dtype"), tokenizer))


class ReadingDialog(QDialog):
    chosen = Signal(object)  # the settings that were changed

    def __init__(self, parent: QWidget, job: Job, request: OpenRequest, report: Report) -> None:
        """`report` is that of the last reading. `job` outlives the dialog, as its thread may."""
        self._request = self._first_request = preview.sources_of(request)
        self._token_files = token_paths(self._request.paths)
        super().__init__(parent)
        self.setWindowTitle("How it was read")
        self.setObjectName("reading_dialog")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._job, self._known = job, report.warnings()
        self._changed: set[str] = set()
        self._found: list[FoundFile] | None = None
        self._only: FoundFile | None = None  # the file that is previewed alone
        self._asking_file = ""
        self._asked: Problem | None = None
        self._is_first_look = True
        unfold = button("Show all options", self._show_all_options, "link")
        self._all_options = named(unfold, "reading_all_options", "Show all options")
        self._all_options.hide()
        self._files, self._pane = FilesPane(), PreviewPane()
        self._note_binary(report)
        questions = open_questions(self._token_files[0]) if self._token_files else set()
        self._form: TokenForm | TextForm = (
            TokenForm("dtype" in questions) if self._token_files else TextForm()
        )
        self._open = named(button("Open", self._submit, "primary"), "reading_open", "Open")
        self._lay_out()
        self._form.changed.connect(self._change)
        self._files.changed.connect(self._change)
        self._files.model.ticked.connect(self._show_ticked)
        self._files.table.chosen.connect(self._preview_row)
        self._pane.all_files.clicked.connect(lambda: self._preview_row(QModelIndex()))
        job.failed.connect(self._show_failure)
        self.finished.connect(job.cancel)
        usual = {"tokenizer": "gpt2"}
        if self._token_files and "dtype" in questions:
            usual["dtype"] = preview.likely_dtype(self._token_files[0])
        self._change({name: request.overrides.get(name) or usual[name] for name in questions})

    def _lay_out(self) -> None:
        def card(*items: QWidget | None) -> QFrame:
            return holder(column(*items, margin=12, spacing=8), "card")

        parts = label("Options", "heading"), self._form, row(self._all_options, STRETCH)
        form = holder(column(*parts, STRETCH, margin=10))
        options = holder(column(scrolling(form), margin=2), "card")
        options.setFixedWidth(max(px(320), form.minimumSizeHint().width() + px(16)))
        self._files_card = card(self._files)
        cards = row(self._files_card, options, card(self._pane), spacing=8)
        cards.setStretch(0, 4)
        cards.setStretch(2, 5)
        paths = self._request.paths
        is_one_file = len(paths) == 1 and paths[0].is_file()
        self._files_card.setVisible(not self._token_files and not is_one_file)
        title = yielding_label()
        title.setText(visible(title_of(self._request.paths), " ")[:80])
        buttons = row(title, button("Cancel", self.reject), self._open)
        self.setLayout(column(cards, buttons, margin=12, spacing=10))
        self._open.setDefault(True)
        size = (860, 420) if self._token_files else (1200, 620)
        room = self.screen().availableGeometry()
        self.resize(min(px(size[0]), room.width() - 20), min(px(size[1]), room.height() - 60))

    def ask(self, problem: Problem) -> None:
        """Shows a problem or warning, with the focus on the control that mends it."""
        if problem not in self._known and problem.kind is not Kind.UNNAMED_TOKENS:
            self._known.insert(0, problem)
        self._asked, self._asking_file = problem, problem.facts.get("file", "")
        self._take_question(problem)
        self._focus_on(problem.fix or Fix(""))

    def _take_question(self, problem: Problem) -> None:
        if problem.kind is Kind.FIELD_NEEDED and isinstance(self._form, TextForm):
            self._form.offer_fields(problem.facts.get("choices", ()))
            self._form.keep_fields()
        elif problem.fix and "template" in problem.fix.asks and isinstance(self._form, TextForm):
            self._form.offer_fields(problem.facts.get("choices", ()))

    def _focus_on(self, fix: Fix) -> None:
        for name in fix.asks[:1]:
            if control := self._form.control_for(name) or self._files.globs.get(name):
                control.setFocus()

    def _change(self, changes: Mapping[str, Any]) -> None:
        self._take(changes)
        self._refresh()

    def _take(self, changes: Mapping[str, Any]) -> None:
        before = self._request.overrides
        self._request = self._request.with_changes(changes)
        self._changed |= changes.keys() | (before.keys() - self._request.overrides.keys())
        self._form.show_settings(self._request.overrides)
        self._files.show_settings(self._request.overrides)

    def _preview_row(self, index: QModelIndex) -> None:
        self._only = self._files.model.files[index.row()] if index.isValid() else None
        if not index.isValid():
            self._files.table.clearSelection()
        self._refresh()

    def _show_ticked(self) -> None:
        """The press on a tick box also chose its row, but what matters now is what is read."""
        self._preview_row(QModelIndex())

    def _refresh(self) -> None:
        self._open.setEnabled(True)
        self._pane.all_files.setVisible(self._only is not None)
        if self._token_files:
            self._job.start(_look_at_tokens(self._request, self._token_files[0]), self._show)
        elif self._found is not None:
            ticks = dict(self._files.model.ticks)
            self._job.start(
                _look_at_texts(self._request, self._found, ticks, self._only), self._show
            )
        elif not self._job.running:
            self._job.start(preview.find_files(self._request.paths), self._take_files)

    def _take_files(self, files: list[FoundFile]) -> None:
        self._found = files
        if self._asking_file:  # the preview must reach it
            later = files[preview.MOST_FILES :]
            self._only = next((each for each in later if each.name == self._asking_file), None)
        self._refresh()

    def _show_failure(self, error: ExplorerError) -> None:
        self._show(_Look(Preview(problem=error.problem)))

    def _show(self, look: _Look) -> None:
        seen, is_first_look = look.preview, self._is_first_look
        self._is_first_look = False
        if is_first_look and seen.problem and self._asked and self._asked.kind is seen.problem.kind:
            seen.problem = self._asked  # the preview may only know that nothing is read, not why
        problem = seen.problem
        if problem is None:
            self._show_all_options()
        elif is_first_look and problem.kind not in QUESTIONS:
            self._show_options_for(problem)
        self._note_binary(seen.report)
        if look.options and self._found is not None:
            if self._files.model.ticks:
                self._take({"include": look.options.include, "exclude": look.options.exclude})
            self._files.show_files(self._found, look.reasons)
            if self._files.has_choices:
                self._files_card.show()
        warnings = self._warnings(look)
        if isinstance(self._form, TextForm):
            self._form.offer_fields(seen.text_choices)
            has_records = any(each.record for each in seen.documents) if seen.documents else None
            settings, templates = self._request.overrides, seen.report.templates
            self._form.explain(settings, warnings, templates, None if problem else has_records)
        if problem:
            self._take_question(problem)
        self._pane.show_preview(seen, self._notice(problem, "error") if problem else None)
        self._pane.show_warnings([self._notice(each) for each in warnings])
        self._open.setEnabled(problem is None or look.is_of_skipped_file)

    def _show_options_for(self, problem: Problem) -> None:
        """Leaves the options that mend the problem, and those set, which may have caused it."""
        if isinstance(self._form, TextForm):
            fix = problem.fix or Fix("")
            in_use = [name for name, value in self._request.overrides.items() if value]
            self._form.show_only({*fix.asks, *fix.changes, *in_use})
            self._all_options.show()

    def _show_all_options(self) -> None:
        if isinstance(self._form, TextForm) and not self._all_options.isHidden():
            self._form.show_only(None)
            self._all_options.hide()

    def _note_binary(self, report: Report) -> None:
        if names := report.skipped.get(Skip.BINARY):
            self._files.model.binary.update(names.first)

    def _warnings(self, look: _Look) -> list[Problem]:
        """Returns the last reading's warnings that still hold, and the preview's new ones."""
        now, first = self._request.overrides, self._first_request.overrides
        changed = {name for name in self._changed if (now.get(name) or 0) != (first.get(name) or 0)}
        problem = look.preview.problem
        known = [
            each
            for each in self._known
            if not _is_outdated(each, changed) and not (problem and problem.kind is each.kind)
        ]
        kinds = {each.kind for each in known}
        new = [each for each in look.preview.report.warnings() if each.kind not in kinds]
        return [*filter(None, [look.tick_problem]), *known, *new]

    def _notice(self, problem: Problem, kind: str = "warning") -> Notice:
        fix, kind = problem.fix, "note" if problem.kind in QUESTIONS else kind
        if fix is None:
            return Notice(problem.message, kind)
        return Notice(problem.message, kind, fix.label, partial(self._press_fix, fix))

    def _press_fix(self, fix: Fix) -> None:
        if fix.changes:
            self._change(fix.changes)
        self._focus_on(fix)
        control = self._form.control_for(fix.asks[0]) if fix.asks else None
        if isinstance(control, QComboBox) and control.isEnabled():
            control.showPopup()

    def _submit(self) -> None:
        if isinstance(self._form, TokenForm):
            self._form.commit()
        try:
            options = self._request.reading
            if ticks := self._files.model.ticks:
                options = preview.with_ticks(self._files.model.files, options, ticks)
                self._take({"include": options.include, "exclude": options.exclude})
        except ExplorerError as error:
            self._show_failure(error)
            return
        self.accept()
        self.chosen.emit({name: self._request.overrides.get(name) for name in self._changed})


def _is_outdated(warning: Problem, changed: set[str]) -> bool:
    fix = warning.fix or Fix("")
    if changed & {*fix.asks, *fix.changes, "include", "exclude"}:
        return True
    if warning.kind in _ABOUT_BYTES:
        return "encoding" in changed
    is_about_files = warning.kind is Kind.SKIPPED_FILES
    return not is_about_files and bool(changed & _RESHAPING)
