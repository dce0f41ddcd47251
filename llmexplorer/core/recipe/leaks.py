"""Find the texts that are on both sides of the cut, and take them out of training."""

from dataclasses import replace

import numpy as np

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.work import Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.recipe.splits.splitting import Side
from llmexplorer.core.recipe.steps.kind import NO_MATCH, Drops, Reason
from llmexplorer.core.similarity.exact_copies import first_copies


def twins_among(cache: ResultCache, documents: Indices, others: Indices) -> Work[Indices]:
    """Returns for each of `documents` the first of `others` with its text, or NO_MATCH."""
    groups = yield from cache.find(first_copies)
    firsts = np.full(len(groups), len(groups))
    np.minimum.at(firsts, groups.take(others), others)
    twins: Indices = firsts.take(groups.take(documents))
    twins[twins == len(groups)] = NO_MATCH
    return twins


def copies_of_validation(training: Side, held_out: Indices) -> Work[Drops | None]:
    """Returns the training documents that repeat one of `held_out`, if there are any.

    Where nothing else would be left to train on, they stay, and a warning counts them.
    """
    twins = yield from twins_among(training.cache, training.documents, held_out)
    is_copy = twins != NO_MATCH
    if is_copy.all() or not is_copy.any():
        return None
    matched = np.full(training.cache.corpus.document_count, NO_MATCH)
    matched[training.documents] = twins
    return Drops(matched != NO_MATCH, _why, matched)


def _why(document: int, twin: int) -> Reason:
    sentence = "is dropped as a copy of validation"
    return Reason(f"copy of validation document {twin:,}", sentence, twin)


def without(side: Side, drops: Drops) -> Side:
    """A dropped document that the cut falls inside leaves both sides."""
    side = side.take(np.flatnonzero(~drops.documents.take(side.documents)))
    if side.fragment and drops.documents[side.fragment.document]:
        return replace(side, fragment=None)
    return side
