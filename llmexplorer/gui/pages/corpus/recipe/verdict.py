"""What comes of the recipe: its progress, then what it keeps, and what is wrong with that."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QSizePolicy, QWidget

from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.base.units import counted
from llmexplorer.core.plan.recipe_checks import recipe_problems
from llmexplorer.core.recipe.explaining.fates import LEAKED
from llmexplorer.core.recipe.outcome import Fate
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import (
    button,
    column,
    holder,
    label,
    named,
    row,
    rule,
    set_margins,
    yielding_label,
)
from llmexplorer.gui.widgets.messages import Banner, JobProgress

_PATIENCE = 150  # milliseconds; quicker work shows no progress, so that nothing flickers


def token_count(count: int) -> str:
    """`token_count(35_669_252)` is "35.7 M tokens"."""
    if count < 1_000_000:
        return counted(count, "token")
    return f"{count / 1e6:,.1f} M tokens" if count < 999_950_000 else f"{count / 1e9:,.2f} B tokens"


class Total(QWidget):
    """The tokens that an export will hold, or else why that is not known."""

    def __init__(self, state: State, show_verdict: Callable[[], object]) -> None:
        super().__init__()
        self._state = state
        self._training = named(label(role="heading"), "recipe_total", "")
        self._validation = named(yielding_label(), "recipe_held_out", "")
        self._validation.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._why = named(button("Why?", show_verdict, "link"), "why_no_total", "Show the cause")
        line = row(self._training, self._validation, self._why)
        set_margins(line, 12, 5, 10, 5)
        self.setLayout(column(rule(), line))
        self.hide()

    def refresh(self) -> None:
        state, runner = self._state, self._state.recipe_runner
        training, validation = state.plan.training, state.plan.validation
        self.setVisible(runner.matters(state.recipe) or validation is not None)
        self._why.setVisible(runner.problem is not None)
        self._validation.clear()
        if runner.problem is not None:
            self._training.setText("No total")
        elif runner.is_behind or state.is_editing:
            self._training.setText("Counting the tokens…")
        else:
            self._training.setText(f"{counted(training.token_count, 'token')} to train on")
            if validation is not None:
                self._validation.setText(f"{validation.token_count:,} to validate")


class Verdict(QWidget):
    def __init__(self, state: State, reveal: Callable[[], object]) -> None:
        super().__init__()
        self.total = Total(state, reveal)  # the card places it, outside what scrolls
        self._state, self._runner = state, state.recipe_runner
        progress = JobProgress(self._runner.job)
        progress.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        named(progress.cancel, "cancel_recipe", "Cancel following the recipe")
        # The card is too narrow for the stage beside the bar.
        self._progress = holder(column(progress.text, progress, spacing=0))
        self._runner.job.ended.connect(progress.text.clear)
        progress.setVisible(self._runner.job.running)
        self._failure = named(Banner(stacked=True), "recipe_failure", "Why the recipe failed")
        self._kept = named(label(wrap=True), "recipe_kept", "")
        self._sides = named(label(role="muted", wrap=True), "recipe_sides", "")
        self._warnings: list[Banner] = []
        self._layout = column(self._progress, self._failure, self._kept, self._sides, spacing=5)
        self.setLayout(self._layout)
        self._patience = QTimer(self, singleShot=True, interval=_PATIENCE)
        self._patience.timeout.connect(self.refresh)
        self._runner.job.started.connect(self._patience.start)
        self._runner.job.ended.connect(self._patience.stop)

    def refresh(self) -> None:
        state, runner = self._state, self._runner
        if runner.job.running and self._patience.isActive():
            return
        self.total.refresh()
        self._progress.setVisible(runner.job.running)
        self._failure.show_notice(self._failure_notice())
        is_known = not (runner.is_behind or state.is_editing)
        self._kept.setText(self._kept_line())
        self._kept.setVisible(is_known and runner.matters(state.recipe))
        self._sides.setText(self._sides_line())
        self._sides.setVisible(bool(self._sides.text()))
        problems = recipe_problems(state.plan, state.corpus) if is_known else []
        # The quality preset's own row tells of that one.
        problems = [each for each in problems if each.kind != Kind.NOT_ENGLISH_PROSE]
        while len(self._warnings) < len(problems):
            self._warnings.append(named(Banner(stacked=True), "recipe_warning", "A warning"))
            self._layout.addWidget(self._warnings[-1])
        for place, banner in enumerate(self._warnings):
            banner.show_notice(self._warning(problems[place]) if place < len(problems) else None)

    def _kept_line(self) -> str:
        corpus, outcome = self._state.corpus, self._state.outcome
        removals = outcome.filtered.removals if outcome else []
        documents = corpus.document_count - sum(each.documents for each in removals)
        tokens = len(corpus) - sum(each.tokens for each in removals)
        kept = f"{counted(documents, 'document')} kept, {token_count(tokens)}"
        repeats = outcome and outcome.uses is not None and outcome.uses.max(initial=0) > 1
        return f"{kept} before repeats" if repeats else kept

    def _sides_line(self) -> str:
        outcome = self._state.outcome
        if self._runner.is_behind:
            is_waiting = not self._state.corpus.complete and not self._state.recipe.is_empty
            return "The recipe is followed once the corpus is read." if is_waiting else ""
        if outcome is None:
            return ""
        lines = []
        if outcome.cut is not None:
            if outcome.recipe.split_by == "characters":
                lines.append("Each side is tokenized alone, so their sum may differ a little.")
            if not len(outcome.leaked) and self._state.corpus.document_count > 1:
                lines.append("No validation document is also in training.")
        return "\n".join(lines)

    def _failure_notice(self) -> Notice | None:
        state, problem = self._state, self._runner.problem
        if problem is None:
            return None
        way_out: tuple[str, Callable[[], object] | None]
        way_out = "Undo", state.undo if state.can_undo else None
        if state.corpus.cluster and not self._runner.was_cancelled:  # the card has an Undo too
            way_out = "Cluster…", state.requests.show_reading.emit
        kind = "note" if self._runner.was_cancelled else "error"
        return Notice(problem.message, kind, *way_out, "Try again", self._runner.start_again)

    def _warning(self, problem: Problem) -> Notice:
        state, fix, wanted = self._state, problem.fix, _documents_behind(problem)
        return Notice(
            problem.message,
            "error" if problem.blocks_export else "warning",
            fix.label if fix else "",
            partial(state.change_settings, fix.changes) if fix and fix.changes else None,
            "Show",
            None if wanted is None else partial(state.requests.show_documents.emit, wanted),
        )


def _documents_behind(problem: Problem) -> Fate | str | None:
    """Returns what the Documents tab should list to show the problem."""
    if problem.kind == Kind.LEAKED_DOCUMENTS:
        return LEAKED
    if problem.kind == Kind.FEW_FILES:
        return Fate.TRAIN if problem.facts["side"] == "training" else Fate.VALIDATION
    return None
