"""The documents with a turn that must never be a target, which bare IDs cannot express."""

import numpy as np

from llmexplorer.core.base.arrays import Flags
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.units import counted
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.results import ResultCache
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.recipe.steps.kind import Drops, OneReason, StepKind, first_held_out


class SkipMasked(StepKind):
    """No user chooses this step: a format that cannot mask adds it."""

    setting = "skip"
    drops_validation = True

    def run(self, cache: ResultCache, value: str, is_left: Flags) -> Work[Drops]:
        yield Progress("Following the recipe")
        why = OneReason("a turn of weight 0", "is skipped, since it has a turn of weight 0")
        return Drops(has_masked_turn(cache.corpus), why)


def has_masked_turn(corpus: Corpus) -> Flags:
    """Tells it for each document. A turn never reaches from one into the next."""
    masked, flags = corpus.tables.masked, np.zeros(corpus.document_count, np.bool_)
    starts = masked["start"][masked["start"] < masked["stop"]]
    flags[corpus.tables.document_ends.searchsorted(starts, "right")] = True
    return flags


def skipped_for_masks(corpus: Corpus) -> Problem | None:
    """Says what a format that cannot mask leaves out."""
    if not len(corpus.tables.masked):
        return None
    flags = has_masked_turn(corpus)
    count = int(flags.sum())
    if not count:
        return None
    cause = "a turn with weight 0, which must not be a target, and bare token IDs cannot mask it."
    fix = Fix("Use batches", {"format": "batches"})
    if flags[: first_held_out(corpus)].all():
        message = f"Every {'' if flags.all() else 'training '}record has {cause}"
        return Problem(Kind.MASKED_RECORDS, message, fix, {"records": count}, blocks_export=True)
    message = f"Skipped {counted(count, 'record')} with {cause}"
    return Problem(Kind.MASKED_RECORDS, message, fix, {"records": count})
