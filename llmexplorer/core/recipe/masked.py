"""The documents with a turn that must never be a target, which bare IDs cannot express."""

import numpy as np

from llmexplorer.core.base.arrays import Flags
from llmexplorer.core.base.problems import Fix, Kind, Problem
from llmexplorer.core.base.units import counted
from llmexplorer.core.corpus.corpus import Corpus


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
    flags, held_out = has_masked_turn(corpus), corpus.facts.held_out_token
    count = int(flags.sum())
    if not count:
        return None
    cause = "a turn with weight 0, which must not be a target, and bare token IDs cannot mask it."
    fix = Fix("Use batches", {"format": "batches"})
    if flags[: None if held_out is None else corpus.document_of(held_out)].all():
        message = f"Every {'' if flags.all() else 'training '}record has {cause}"
        return Problem(Kind.MASKED_RECORDS, message, fix, {"records": count}, blocks_export=True)
    message = f"Skipped {counted(count, 'record')} with {cause}"
    return Problem(Kind.MASKED_RECORDS, message, fix, {"records": count})
