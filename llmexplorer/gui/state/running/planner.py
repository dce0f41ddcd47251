"""Keep the plan up with the settings: at once where that is quick, and else in a job."""

from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.plan.plan import Plan, plan_for, planning
from llmexplorer.core.recipe.outcome import Outcome
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.gui.state.running.jobs import Job, after_a_rest

_PLANNED_AT_ONCE = 300  # documents: a few milliseconds to pack


class Planner(QObject):
    """While a job runs, `plan` is the last one for this corpus, and its spec is the older one."""

    arrived = Signal()

    def __init__(self, parent: QObject, corpus: Corpus, spec: SamplingSpec) -> None:
        super().__init__(parent)
        self.plan = plan_for(corpus, spec)
        self.job = Job(self)

    def follow(self, corpus: Corpus, spec: SamplingSpec, outcome: Outcome | None) -> None:
        is_same_corpus = self.plan.stream.corpus_tokens is corpus.tokens
        documents = len(outcome.training) if outcome else 0
        if not spec.by_document or max(documents, corpus.document_count) <= _PLANNED_AT_ONCE:
            self._take_at_once(plan_for(corpus, spec, outcome))
        elif (
            is_same_corpus and outcome is self.plan.outcome and (same := self.plan.with_spec(spec))
        ):
            self._take_at_once(same)
        else:
            if not is_same_corpus:
                self.plan = plan_for(corpus, replace(spec, method="sliding"))
            self.job.start(after_a_rest(planning(corpus, spec, outcome)), self._take)

    def _take_at_once(self, plan: Plan) -> None:
        self.plan = plan
        self.job.cancel()

    def _take(self, plan: Plan) -> None:
        self.plan = plan
        self.arrived.emit()
