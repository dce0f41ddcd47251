"""The batches that an export of a plan would hold, one at a time, for a model to see."""

from collections.abc import Iterator
from dataclasses import dataclass

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.work import Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.plan.checks import find_problems
from llmexplorer.core.plan.plan import Plan, plan_with
from llmexplorer.core.plan.rows import Rows, rows_of
from llmexplorer.core.recipe.overriding import without_idle_settings
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.batches import Batches
from llmexplorer.core.sampling.shuffle import order_batches
from llmexplorer.core.sampling.spec import SamplingSpec
from llmexplorer.core.sampling.trimming import batch_width
from llmexplorer.core.sampling.windows import Windows


@dataclass(frozen=True, eq=False)
class BatchRows:
    """One side's batches in their order. `batches[3]` is made when it is asked for."""

    corpus: Corpus
    plan: Plan
    order: Batches

    def __len__(self) -> int:
        return self.order.windows.batch_count

    def __getitem__(self, batch: int) -> Rows:
        batch = range(len(self))[batch]
        rows = self.order.windows.rows_of(range(batch, batch + 1))
        return self.of_windows(self.order.windows_at(rows))

    def __iter__(self) -> Iterator[Rows]:
        return (self[batch] for batch in range(len(self)))

    def of_windows(self, window_indices: Indices) -> Rows:
        """Returns the batch that these windows make, trimmed if the sampling says so."""
        windows = self.order.windows
        width = batch_width(windows, window_indices)
        whole = rows_of(self.corpus, self.plan, windows.spans_of(window_indices))
        return Rows(*(each[:, :width].copy() for each in whole))


def plan_as_exported(corpus: Corpus, recipe: Recipe, spec: SamplingSpec) -> Work[Plan]:
    """Returns the plan that an export would write, or raises for what would stop that export."""
    plan = yield from plan_with(corpus, *without_idle_settings(recipe, spec))
    for problem in find_problems(plan, corpus):
        if problem.blocks_export:
            raise ExplorerError(problem)
    return plan


def batch_rows(corpus: Corpus, plan: Plan, side: Windows | None) -> Work[BatchRows]:
    """Returns the batches of `plan.training` or of `plan.validation`."""
    if side is None:
        fix = Fix("Hold out 10 %", {"validation": 0.1})
        raise ExplorerError(Problem(Kind.NO_VALIDATION, "There is no validation side.", fix))
    return BatchRows(corpus, plan, (yield from order_batches(side)))
