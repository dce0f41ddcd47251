"""What is wrong with the sampling, and what the audit of its masks finds, each with its fix."""

from dataclasses import replace
from functools import partial
from itertools import zip_longest

from PySide6.QtWidgets import QWidget

from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.plan.audit import audit
from llmexplorer.core.plan.checks import dropped_windows_note, find_problems
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.running.jobs import Job, after_a_rest_if_large
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import column, named
from llmexplorer.gui.widgets.messages import Banner

_MOST_SHOWN = 8


class SamplingProblems(QWidget):
    """The banners. The card puts `note`, which is about no fault, at its foot."""

    def __init__(self, state: State, with_note: bool = True) -> None:
        super().__init__()
        named(self, "sampling_problems", "Problems of the sampling")
        self._state, self._with_note = state, with_note
        self._banners: list[Banner] = []  # as many as were ever needed
        self.note = Banner(padding=2, steady=True)
        self.note.setParent(self)  # until a card gives it a place
        self._problems: list[Problem] = []
        self._findings: list[Problem] = []  # the last stay while the next are on their way
        self._auditing = Job(self)
        self._auditing.failed.connect(state.report)
        self._layout = column(spacing=5)
        self.setLayout(self._layout)
        state.corpus_replaced.connect(self.pause)

    def pause(self) -> None:
        self._auditing.cancel()
        self._findings = []

    def refresh(self) -> None:
        state = self._state
        self._problems = find_problems(state.plan, state.corpus)
        if not state.corpus.complete or not len(state.corpus):  # more is on its way
            self._problems = [problem for problem in self._problems if not problem.blocks_export]
        if any(problem.blocks_export for problem in self._problems) or state.recipe_runner.problem:
            self.pause()
        elif not state.corpus.facts.is_templated and not state.plan.spec.bos:
            self.pause()  # there is nothing to audit, so no thread need start
        elif state.corpus.complete and not state.is_behind:
            work = after_a_rest_if_large(audit(state.corpus, state.plan), state.corpus)
            self._auditing.start(work, self._take_findings)
        else:
            self._auditing.cancel()
        self._show()

    def _take_findings(self, findings: list[Problem]) -> None:
        if findings or self._findings:
            self._findings = findings
            self._show()

    def _show(self) -> None:
        state, failure = self._state, self._state.recipe_runner.problem
        notices = [self._notice(failure, "error")] if failure else []
        notices += [
            self._notice(problem, "error" if problem.blocks_export else "warning")
            for problem in self._problems
        ]
        notices += map(self._finding, self._findings)
        del notices[_MOST_SHOWN:]
        while len(self._banners) < len(notices):
            self._banners.append(Banner(stacked=True, steady=True))
            self._layout.addWidget(self._banners[-1])
        for banner, notice in zip_longest(self._banners, notices):
            banner.show_notice(notice)
        self.setVisible(bool(notices))
        is_quiet = self._with_note and state.corpus.complete and not notices
        note = dropped_windows_note(state.plan.training) if is_quiet else None
        self.note.show_notice(self._notice(note, "note") if note else None)

    def _notice(self, problem: Problem, kind: str) -> Notice:
        state, fix, notice = self._state, problem.fix, Notice(problem.message, kind)
        if fix and fix.changes:
            notice = replace(
                notice, action_label=fix.label, action=partial(state.change_settings, fix.changes)
            )
        needs_template = problem.kind is Kind.NO_ANSWERS or (fix and "template" in fix.asks)
        if needs_template and state.corpus.request:
            text, show = "How it was read…", state.requests.show_reading.emit
            if notice.action:
                return replace(notice, details_label=text, details=show)
            return replace(notice, action_label=text, action=show)
        return notice

    def _finding(self, finding: Problem) -> Notice:
        notice = self._notice(finding, "error" if finding.blocks_export else "warning")
        if not finding.facts["windows"]:
            return notice
        text = "Next window" if len(finding.facts["windows"]) > 1 else "Show the window"
        return replace(notice, details_label=text, details=partial(self._go_to_next, finding))

    def _go_to_next(self, finding: Problem) -> None:
        """Goes round the windows that a finding lists."""
        state, windows = self._state, finding.facts["windows"]
        is_held_out = finding.facts["side"] == "validation"
        side = state.plan.validation if is_held_out else state.plan.training
        if side:
            current = state.window_index if state.side is side else None
            later = (each for each in windows if current is None or each > current)
            state.go_to_window(next(later, windows[0]), side)
