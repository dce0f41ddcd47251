"""The gravest of what is wrong with the sampling or its masks, with its fix."""

from functools import partial

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.plan.checks import find_problems
from llmexplorer.gui.state.requests import Notice
from llmexplorer.gui.state.running.jobs import Job, after_a_rest_if_large
from llmexplorer.gui.state.state import State
from llmexplorer.gui.widgets.controls import column, named
from llmexplorer.gui.widgets.messages import SoleBanner, show_gravest_banner


class SamplingProblems(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        named(self, "sampling_problems", "Problems of the sampling")
        self._state = state
        self._banner = SoleBanner(stacked=True, padding=4, steady=True)
        self._problems: list[Problem] = []
        self._findings: list[Problem] = []  # the last stay while the next are on their way
        self._auditing = Job(self)
        self._auditing.failed.connect(state.report)
        self.setLayout(column(self._banner))
        state.corpus_replaced.connect(self.pause)

    def showEvent(self, event: QShowEvent) -> None:
        show_gravest_banner(self.window())

    def hideEvent(self, event: QHideEvent) -> None:
        show_gravest_banner(self.window())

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
            from llmexplorer.core.plan.audit import audit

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
        failure = self._state.recipe_runner.problem
        notices = [self._notice(failure, "error")] if failure else []
        blocking = "error" if len(self._state.corpus) > 1 else "note"  # no setting is at fault
        notices += [
            self._notice(problem, blocking if problem.blocks_export else "warning")
            for problem in self._problems
        ]
        # A cut answer is why a window has no target, so its fix mends both.
        findings = sorted(self._findings, key=lambda each: each.kind is not Kind.CUT_ANSWER)
        notices += map(self._finding, findings)
        errors = [notice for notice in notices if notice.kind == "error"]
        self._banner.show_notice(next(iter(errors or notices), None))
        self.setVisible(bool(notices))

    def _notice(self, problem: Problem, kind: str) -> Notice:
        state, fix, notice = self._state, problem.fix, Notice(problem.message, kind)
        if fix and fix.changes:
            notice = notice._replace(
                action_label=fix.label, action=partial(state.change_settings, fix.changes)
            )
        needs_template = problem.kind is Kind.NO_ANSWERS or (fix and "template" in fix.asks)
        if needs_template and state.corpus.request:
            text, show = "How it was read…", state.requests.show_reading.emit
            if notice.action:
                return notice._replace(details_label=text, details=show)
            return notice._replace(action_label=text, action=show)
        return notice

    def _finding(self, finding: Problem) -> Notice:
        notice = self._notice(finding, "error" if finding.blocks_export else "warning")
        if not finding.facts["windows"]:
            return notice
        text = "Next window" if len(finding.facts["windows"]) > 1 else "Show the window"
        return notice._replace(details_label=text, details=partial(self._go_to_next, finding))

    def _go_to_next(self, finding: Problem) -> None:
        """Goes round the windows that a finding lists."""
        state, windows = self._state, finding.facts["windows"]
        is_held_out = finding.facts["side"] == "validation"
        side = state.plan.validation if is_held_out else state.plan.training
        if side:
            current = state.window_index if state.side is side else None
            later = (each for each in windows if current is None or each > current)
            state.go_to_window(next(later, windows[0]), side)
