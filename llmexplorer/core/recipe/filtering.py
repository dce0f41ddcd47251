"""Run the steps that drop documents, and note for each document the first that did."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Flags, Indices
from llmexplorer.core.base.errors import ExplorerError
from llmexplorer.core.base.problems import Problem
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.columns.rules import holds
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import document_lengths
from llmexplorer.core.recipe.masked import has_masked_turn, skipped_for_masks
from llmexplorer.core.recipe.settings import Recipe, Step
from llmexplorer.core.similarity.exact_copies import first_copies

if TYPE_CHECKING:
    from llmexplorer.core.similarity.overlap import Overlaps

KEPT = NO_MATCH = -1
_SKIP_MASKED = Step("skip", "records with a turn of weight 0")


class Removal(NamedTuple):
    step: Step
    documents: int
    tokens: int  # with their end-of-text tokens


@dataclass(frozen=True, eq=False)
class Filtered:
    removals: list[Removal]  # one for each step in effect
    dropped_by: NDArray[np.int16]  # each document's step, as a place in `removals`, or KEPT
    # For a copy, the kept document that it repeats; for an overlap, the test set's string.
    matched: Indices
    warnings: list[Problem] = field(default_factory=list)
    overlaps: dict[Step, "Overlaps"] = field(default_factory=dict)  # one for each test set

    def step_of(self, document: int) -> Step | None:
        place = self.dropped_by[document]
        return None if place == KEPT else self.removals[place].step

    def matched_string(self, document: int) -> str | None:
        """Names the test set's string that a document was dropped for: "quiz.jsonl : 12"."""
        step = self.step_of(document)
        if step is None or step not in self.overlaps:
            return None
        return self.overlaps[step].labels[int(self.matched[document])]

    def has_a_test_set_changed(self) -> bool:
        if not self.overlaps:
            return False
        from llmexplorer.core.similarity.overlap import has_changed

        return any(has_changed(step.value, each.stamp) for step, each in self.overlaps.items())


def first_held_out(corpus: Corpus) -> int:
    """Returns the first document of the files that were named as validation, or the count."""
    token = corpus.facts.held_out_token
    return corpus.document_count if token is None else corpus.document_of(token)


def filter_documents(cache: ResultCache, recipe: Recipe, can_mask: bool = True) -> Work[Filtered]:
    corpus, steps = cache.corpus, list(recipe.in_effect().steps())
    if not can_mask and (skipped := skipped_for_masks(corpus)):
        if skipped.blocks_export:
            raise ExplorerError(skipped)
        steps.insert(0, _SKIP_MASKED)  # first, lest a copy be dropped in favour of one of these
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
    for step in steps:
        is_left = dropped_by == KEPT
        matches = None
        if step == _SKIP_MASKED:
            drops = has_masked_turn(corpus)
        elif step.setting == "dedupe":
            matches = yield from _originals(cache, is_left, held_out)
            if step.value == "near":
                is_distinct = is_left & (matches == NO_MATCH)
                nearest = yield from _near_originals(cache, is_distinct, held_out)
                # An exact copy of a near copy points to the document that stays for both.
                further = nearest[np.where(matches == NO_MATCH, np.arange(len(matches)), matches)]
                matches = np.where(further == NO_MATCH, matches, further)
            drops = matches != NO_MATCH
        elif step.setting == "decontaminate":
            from llmexplorer.core.similarity.overlap import overlaps_with  # it brings the readers

            overlaps[step] = yield from overlaps_with(cache, step.value)
            matches = overlaps[step].strings
            drops = matches != NO_MATCH
        else:
            drops = yield from holds(cache, step.value)
            if step.setting == "keep_if":
                drops = ~drops
        drops = drops & is_left
        if step != _SKIP_MASKED:
            drops[held_out:] = False
        dropped_by += drops * np.int16(len(removals) - KEPT)  # quicker than through a mask
        if matches is not None:
            matched = np.where(drops, matches, matched)
        tokens = np.einsum("i,i", lengths, drops)  # `@` would first copy the flags into numbers
        removals.append(Removal(step, int(np.count_nonzero(drops)), int(tokens)))
        yield Progress("Following the recipe")
    warnings = [warning for each in overlaps.values() for warning in each.warnings]
    return Filtered(removals, dropped_by, matched, warnings, overlaps)


def _originals(cache: ResultCache, is_left: Flags, held_out: int) -> Work[Indices]:
    """Returns for each copy the document that stays in its place, and else NO_MATCH."""
    groups = yield from cache.find(first_copies)
    originals = np.full(len(groups), NO_MATCH, np.int64)
    repeated = _repeated(groups)
    left = repeated.compress(is_left.take(repeated))
    left = np.roll(left, -left.searchsorted(held_out))  # validation has the first right to stay
    groups_left = groups.take(left)
    firsts = np.empty(len(groups), np.int64)  # only these groups' places are used
    firsts[groups_left] = len(left)
    np.minimum.at(firsts, groups_left, np.arange(len(left)))
    keepers = left.take(firsts.take(groups_left))
    copies = np.flatnonzero(keepers != left)
    originals[left[copies]] = keepers[copies]
    return originals


def _repeated(groups: Indices) -> Indices:
    """Returns the documents whose text occurs more than once, given each one's first copy."""
    is_repeated = groups != np.arange(len(groups))
    is_repeated[groups.compress(is_repeated)] = True
    return np.flatnonzero(is_repeated)


def _near_originals(cache: ResultCache, is_left: Flags, held_out: int) -> Work[Indices]:
    """Returns for each near copy the document that stays in its place, and else NO_MATCH."""
    from llmexplorer.core.similarity.near_copies import near_copies
    from llmexplorer.core.similarity.signatures import candidates_of

    candidates = yield from cache.find(candidates_of)
    candidates = candidates[is_left[candidates["document"]]]
    protected = int((candidates["document"] >= held_out).sum())
    pairs = yield from cache.find(near_copies, np.roll(candidates, protected), protected)
    originals = np.full(len(is_left), NO_MATCH, np.int64)
    originals[pairs["copy"]] = pairs["original"]
    return originals
