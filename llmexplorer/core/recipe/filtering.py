"""Run the steps that drop documents, and note for each document the first that did."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Problem
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.corpus.documents import document_lengths
from llmexplorer.core.recipe.settings import SKIP_MASKED, Recipe, Step
from llmexplorer.core.recipe.steps.kind import NO_MATCH, Reason, Why, first_held_out
from llmexplorer.core.recipe.steps.masked import skipped_for_masks

if TYPE_CHECKING:
    from llmexplorer.core.similarity.overlap import Overlaps

KEPT = -1


class Removal(NamedTuple):
    step: Step
    documents: int
    tokens: int  # with their end-of-text tokens
    why: Why


@dataclass(frozen=True, eq=False)
class Filtered:
    removals: list[Removal]  # one for each step in effect
    dropped_by: NDArray[np.int16]  # each document's step, as a place in `removals`, or KEPT
    # For a copy, the kept document that it repeats; for an overlap, the test set's string.
    matched: Indices
    overlaps: dict[Step, "Overlaps"] = field(default_factory=dict)  # one for each test set

    @property
    def warnings(self) -> list[Problem]:
        return [warning for each in self.overlaps.values() for warning in each.warnings]

    def reason_of(self, document: int) -> Reason:
        """Tells why a dropped document was dropped."""
        removal = self.removals[int(self.dropped_by[document])]
        return removal.why(document, int(self.matched[document]))

    def has_a_test_set_changed(self) -> bool:
        if not self.overlaps:
            return False
        from llmexplorer.core.similarity.overlap import has_changed

        return any(has_changed(step.value, each.stamp) for step, each in self.overlaps.items())


def filter_documents(cache: ResultCache, recipe: Recipe, can_mask: bool = True) -> Work[Filtered]:
    """Runs the steps of `recipe` over the corpus of `cache`, each on what the others have left.

    Without `can_mask`, the documents with a turn of weight 0 are left out first.
    """
    corpus, steps = cache.corpus, list(recipe.in_effect().steps())
    if not can_mask and (skipped := skipped_for_masks(corpus)):
        if skipped.blocks_export:
            raise ExplorerError(skipped)
        steps.insert(0, SKIP_MASKED)  # first, lest a copy be dropped in favour of one of these
    if not steps:  # then one value serves for all documents
        count = corpus.document_count
        return Filtered(
            [], np.broadcast_to(np.int16(KEPT), count), np.broadcast_to(NO_MATCH, count)
        )
    lengths, held_out = cache.remember(document_lengths), first_held_out(corpus)
    dropped_by = np.full(len(lengths), KEPT, np.int16)
    matched: Indices = np.broadcast_to(NO_MATCH, len(lengths))  # until a step matches
    removals: list[Removal] = []
    overlaps: dict[Step, Overlaps] = {}
    for place, step in enumerate(steps):
        is_left = dropped_by == KEPT
        found = yield from step.kind.run(cache, step.value, is_left)
        drops = found.documents & is_left
        if not step.kind.drops_validation:
            drops[held_out:] = False
        dropped_by[np.flatnonzero(drops)] = place  # indices are quicker than the flags themselves
        if found.matched is not None:
            matched = np.where(drops, found.matched, matched)
        if found.overlaps is not None:
            overlaps[step] = found.overlaps
        tokens = np.einsum("i,i", lengths, drops)  # `@` would first copy the flags into numbers
        removals.append(Removal(step, int(np.count_nonzero(drops)), int(tokens), found.why))
        yield Progress("Following the recipe")
    return Filtered(removals, dropped_by, matched, overlaps)
