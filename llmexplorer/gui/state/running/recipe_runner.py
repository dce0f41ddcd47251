"""Keep the recipe's outcome, and then the plan, up with the settings, in a job if need be."""

from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.parallel.processes import in_process
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.base.work import Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.plan.plan import Plan, plan_for, planning
from llmexplorer.core.recipe.outcome import Outcome, is_same_task
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.gui.state.running.jobs import Job, after_a_rest

_STOPPED = Problem(Kind.BAD_INPUT, "Following the recipe was cancelled.", blocks_export=True)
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


def _prepared(cache: ResultCache, recipe: Recipe, spec: SamplingSpec) -> Work[Outcome]:
    from llmexplorer.core.recipe.following import follow  # it brings every step's code

    outcome = yield from follow(cache, recipe, spec)
    outcome.stream.position_near(0)  # sorts the stream's index now, so that no view waits for it
    return outcome


class RecipeRunner(QObject):
    """While a new outcome is on its way, or if it fails, the last one for this corpus stays."""

    ended = Signal()  # with an outcome or with a problem

    def __init__(self, parent: QObject, corpus: Corpus) -> None:
        super().__init__(parent)
        self.cache = ResultCache(corpus, in_process)
        self.outcome: Outcome | None = None
        self.problem: Problem | None = None
        self._asked: tuple[Recipe, SamplingSpec] | None = None  # until its outcome is there
        self.job = Job(self)
        self.job.failed.connect(self._fail)
        self.job.ended.connect(self._note_a_stop)

    @property
    def is_behind(self) -> bool:
        return self._asked is not None

    @property
    def was_cancelled(self) -> bool:
        return self.problem is _STOPPED

    def matters(self, recipe: Recipe) -> bool:
        """Tells whether there is something to say of it. Even an empty one drops leaks."""
        has_drops = self.outcome is not None and bool(self.outcome.filtered.removals)
        return has_drops or self.problem is not None or not recipe.is_empty

    def follow(self, corpus: Corpus, recipe: Recipe, spec: SamplingSpec) -> None:
        recipe = recipe.in_effect()
        if corpus is not self.cache.corpus:
            self.cache, self.outcome = ResultCache(corpus, in_process), None
            self._stop()
        has_sides = spec.validation or corpus.facts.held_out_token is not None
        is_plain = recipe.is_empty and not spec.by_document and not spec.bos
        if is_plain and not (has_sides and corpus.document_count > 1):
            self.outcome = None
            self._stop()
        elif self.outcome and is_same_task(self.outcome.recipe, self.outcome.spec, recipe, spec):
            self._stop()
        elif not (self._asked and is_same_task(*self._asked, recipe, spec)):
            if is_plain:  # then the plan shows at once, and changes only if there are leaks
                self.outcome = None
            self._asked = recipe, spec
            self.start_again()

    def start_again(self) -> None:
        self.problem = None
        if self._asked and self.cache.corpus.complete:
            self.job.start(_prepared(self.cache, *self._asked), self._take)

    def _stop(self) -> None:
        self._asked = self.problem = None
        self.job.cancel()

    def _take(self, outcome: Outcome) -> None:
        self.outcome, self._asked = outcome, None
        self.ended.emit()

    def _fail(self, error: ExplorerError) -> None:
        self.problem = error.problem
        self.ended.emit()

    def _note_a_stop(self) -> None:
        if self._asked and not self.problem:
            self.problem = _STOPPED
            self.ended.emit()
