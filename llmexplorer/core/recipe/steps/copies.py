"""Keep one document of each group of copies: the first, unless another is in validation."""

from functools import partial

import numpy as np

from llmexplorer.core.base.arrays import Flags, Indices
from llmexplorer.core.base.work import Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.recipe.steps.kind import NO_MATCH, Drops, Reason, StepKind, first_held_out


class Dedupe(StepKind):
    setting, takes = "dedupe", "choice"
    help = "keep the first of each group of copies"
    offers = (("Drop &exact copies", "exact"), ("Drop exact and &near copies", "near"))
    leaves_no_copies = True

    def label(self, value: str) -> str:
        return "exact copies" if value == "exact" else "exact and near copies"

    def covers(self, value: str, other: str) -> bool:
        return value in (other, "near")

    def run(self, cache: ResultCache, value: str, is_left: Flags) -> Work[Drops]:
        from llmexplorer.core.similarity.exact_copies import first_copies

        groups, held_out = (yield from cache.find(first_copies)), first_held_out(cache.corpus)
        originals = exact_originals(groups, is_left, held_out)
        if value == "near":
            nearest = yield from _near_originals(cache, is_left & (originals == NO_MATCH), held_out)
            # An exact copy of a near copy points to the document that stays for both.
            further = nearest[np.where(originals == NO_MATCH, np.arange(len(groups)), originals)]
            originals = np.where(further == NO_MATCH, originals, further)
        why = partial(_why, groups if value == "near" else None)
        return Drops(originals != NO_MATCH, why, originals)


def _why(groups: Indices | None, document: int, original: int) -> Reason:
    copy = "copy" if groups is None or groups[document] == groups[original] else "near copy"
    return Reason(f"{copy} of {original:,}", f"is dropped as a {copy} of", original)


def exact_originals(groups: Indices, is_left: Flags, held_out: int) -> Indices:
    """Returns for each copy the document that stays in its place, and else NO_MATCH.

    `groups` has each document's first copy, `is_left` marks the documents that are still kept,
    and validation starts at the document `held_out`. Here 0, 2 and 3 have one text:

    >>> groups, is_left = np.array([0, 1, 0, 0]), np.ones(4, bool)
    >>> exact_originals(groups, is_left, held_out=4).tolist()
    [-1, -1, 0, 0]
    >>> exact_originals(groups, is_left, held_out=3).tolist()
    [3, -1, 3, -1]
    """
    is_repeated = groups != np.arange(len(groups))
    is_repeated[groups.compress(is_repeated)] = True
    left = np.flatnonzero(is_repeated & is_left)
    left = np.roll(left, -left.searchsorted(held_out))  # validation has the first right to stay
    groups_left = groups.take(left)
    firsts = np.empty(len(groups), np.int64)  # only these groups' places are used
    firsts[groups_left] = len(left)
    np.minimum.at(firsts, groups_left, np.arange(len(left)))
    keepers = left.take(firsts.take(groups_left))
    copies = np.flatnonzero(keepers != left)
    originals = np.full(len(groups), NO_MATCH, np.int64)
    originals[left[copies]] = keepers[copies]
    return originals


def _near_originals(cache: ResultCache, is_left: Flags, held_out: int) -> Work[Indices]:
    """Returns for each near copy the document that stays in its place, and else NO_MATCH."""
    from llmexplorer.core.similarity.near_copies import candidates_of, near_copies

    candidates = yield from cache.find(candidates_of)
    candidates = candidates[is_left[candidates["document"]]]
    protected = int((candidates["document"] >= held_out).sum())
    pairs = yield from cache.find(near_copies, np.roll(candidates, protected), protected)
    originals = np.full(len(is_left), NO_MATCH, np.int64)
    originals[pairs["copy"]] = pairs["original"]
    return originals
