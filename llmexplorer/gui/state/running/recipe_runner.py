"""Follow the recipe in a job whenever it, the corpus or the split has changed."""

from PySide6.QtCore import QObject, Signal

from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.parallel.processes import in_process
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.base.work import Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.recipe.outcome import Outcome, follow, is_same_task
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.gui.state.running.jobs import Job

_STOPPED = Problem(Kind.BAD_INPUT, "Following the recipe was cancelled.", blocks_export=True)


def _prepared(cache: ResultCache, recipe: Recipe, spec: SamplingSpec) -> Work[Outcome]:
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
            if is_plain:  # then the plan needs none, and is right at once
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
