"""What a way of cutting windows yields and wastes, and the three ways side by side."""

from dataclasses import dataclass

from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.plan.plan import Plan, count_crossing_windows, planning
from llmexplorer.core.plan.rows import corpus_edges_in_loss, has_masks, stretches_on
from llmexplorer.core.recipe.outcome import is_same_task
from llmexplorer.core.recipe.overriding import with_method
from llmexplorer.core.recipe.settings import Recipe
from llmexplorer.core.sampling.methods.tracks import all_tracks, tracks_at
from llmexplorer.core.sampling.spec import METHODS
from llmexplorer.core.sampling.trimming import count_cells


@dataclass(frozen=True)
class Costs:
    """Counts over the training windows, before drop_last."""

    windows: int
    targets: int  # cells that count in the loss
    padding: int  # cells
    crossing: int  # windows in which a span runs from one document into the next
    # Tokens that are neither an input nor a target: those cut off, in a stride's gaps, or in the
    # tail. A document of one token has nothing to predict, so it is no loss.
    lost: int
    cells: int  # of all batches: windows times max_length, unless they are trimmed

    @property
    def padding_share(self) -> float:
        return self.padding / self.cells if self.cells else 0.0


def costs_of(corpus: Corpus, plan: Plan) -> Work[Costs]:
    """Counts exactly, at one step for each document or answer, however many windows there are."""
    side, used, lost = plan.training, 0, 0
    for tracks in all_tracks(side):
        used += int(tracks.cells.sum())
        lost += int((tracks.limits + 1 - tracks.tokens_held)[tracks.limits > 0].sum())
        yield Progress("Counting windows")
    targets = (yield from _unmasked_targets(corpus, plan)) if has_masks(corpus, plan.spec) else used
    crossing = yield from count_crossing_windows(plan.stream, side)
    cells = yield from count_cells(side)
    return Costs(side.count, targets, cells - used, crossing, lost, cells)


def _unmasked_targets(corpus: Corpus, plan: Plan) -> Work[int]:
    count, edges = 0, corpus_edges_in_loss(corpus, plan.spec.loss)
    for starts, stops in stretches_on(edges, plan.stream, plan.training):
        tracks = tracks_at(plan.training, starts)
        count += int((tracks.cells_before(stops - 1) - tracks.cells_before(starts - 1)).sum())
        yield Progress("Counting targets")
    return count


def compare_methods(corpus: Corpus, plan: Plan) -> Work[dict[str, Costs]]:
    """Returns each method's costs, with the settings that `with_method` gives it."""
    from llmexplorer.core.recipe.following import follow  # it brings every step's code

    spec, outcome = plan.spec, plan.outcome
    cache = outcome.cache if outcome else ResultCache(corpus)
    recipe = outcome.recipe if outcome else Recipe()
    costs = {spec.method: (yield from costs_of(corpus, plan))}
    # Methods of its own kind come first, since they can share its outcome.
    for method in sorted({*METHODS} - {spec.method}, reverse=spec.by_document, key=METHODS.index):
        own = with_method(spec, method)
        if outcome:
            is_ready = is_same_task(recipe, outcome.spec, recipe, own)
        else:
            is_ready = not (own.by_document or own.bos)
        if not is_ready:  # the validation cut and the added tokens depend on the method
            outcome = yield from follow(cache, recipe, own)
        costs[method] = yield from costs_of(corpus, (yield from planning(corpus, own, outcome)))
    return {method: costs[method] for method in METHODS}
