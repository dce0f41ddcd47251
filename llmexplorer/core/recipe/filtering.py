"""Run the steps that drop documents, and note for each document the first that did."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Kind, Problem
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.corpus.documents import document_lengths
from llmexplorer.core.recipe.settings import SKIP_MASKED, Recipe, Step
from llmexplorer.core.recipe.steps.kind import NO_MATCH, Drops, Reason, Why, first_held_out
from llmexplorer.core.recipe.steps.masked import skipped_for_masks
from llmexplorer.core.recipe.steps.prose import prose_warnings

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
    removals: list[Removal]  # one for each step in effect, then the implied ones that drop any
    dropped_by: NDArray[np.int16]  # each document's step, as a place in `removals`, or KEPT
    # For a copy, the kept document that it repeats; for an overlap, the test set's string.
    matched: Indices
    overlaps: dict[Step, "Overlaps"] = field(default_factory=dict)  # one for each test set
    idle_rules: tuple[str, ...] = ()  # they hold for no document
    unfit: tuple[Problem, ...] = ()  # the quality rules are not made for these documents

    @property
    def warnings(self) -> list[Problem]:
        of_test_sets = [warning for each in self.overlaps.values() for warning in each.warnings]
        of_rules = map(_idle_rule_warning, dict.fromkeys(self.idle_rules))
        return [*self.unfit, *of_rules, *of_test_sets]

    def count_of(self, step: Step) -> int:
        return sum(each.documents for each in self.removals if each.step == step)

    def with_drops(self, cache: ResultCache, step: Step, found: Drops) -> "Filtered":
        """Adds an implied step, if it drops any of the documents that are left."""
        drops = found.documents & (self.dropped_by == KEPT)
        if not drops.any():
            return self
        tokens = int(cache.remember(document_lengths).sum(where=drops))
        removal = Removal(step, int(np.count_nonzero(drops)), tokens, found.why)
        matched = self.matched
        if found.matched is not None:
            matched = np.where(drops, found.matched, matched)
        dropped_by = np.where(drops, np.int16(len(self.removals)), self.dropped_by)
        return replace(
            self, removals=[*self.removals, removal], dropped_by=dropped_by, matched=matched
        )

    def reason_of(self, document: int) -> Reason:
        """Tells why a dropped document was dropped."""
        removal = self.removals[int(self.dropped_by[document])]
        return removal.why(document, int(self.matched[document]))

    def has_a_test_set_changed(self) -> bool:
        if not self.overlaps:
            return False
        from llmexplorer.core.similarity.overlap import has_changed

        return any(has_changed(step.value, each.stamp) for step, each in self.overlaps.items())


def _idle_rule_warning(rule: str) -> Problem:
    message = f"The rule '{rule}' holds for no document. Check its name and its value."
    return Problem(Kind.IDLE_RULE, message, facts={"rule": rule})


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
    idle_rules = []
    is_left = np.ones(len(lengths), np.bool_)
    first_of_quality = next((step for step in steps if step.setting == "quality"), None)
    unfit: tuple[Problem, ...] = ()
    for place, step in enumerate(steps):
        if step is first_of_quality:
            unfit = tuple(prose_warnings(cache, is_left))
        found = yield from step.kind.run(cache, step.value, is_left)
        drops = found.documents & is_left
        if not step.kind.drops_validation:
            drops[held_out:] = False
        dropped = np.flatnonzero(drops)  # indices are quicker than the flags themselves
        dropped_by[dropped] = place
        is_left = is_left ^ drops
        if found.matched is not None:
            matched = np.where(drops, found.matched, matched)
        if found.is_idle:
            idle_rules.append(step.value)
        if found.overlaps is not None:
            overlaps[step] = found.overlaps
        removals.append(Removal(step, len(dropped), int(lengths.take(dropped).sum()), found.why))
        yield Progress("Following the recipe")
    return Filtered(removals, dropped_by, matched, overlaps, tuple(idle_rules), unfit)
