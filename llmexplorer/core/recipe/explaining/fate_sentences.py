"""A document's fate and its reason, worded to follow "Document 12"."""

import os

from llmexplorer.core.recipe.explaining.reasons import reason_of
from llmexplorer.core.recipe.outcome import Fate, Outcome


def fate_sentence(outcome: Outcome, document: int) -> tuple[str, int | None]:
    """Returns the words, and the document with which they end, if they name one."""
    if outcome.fates[document] == Fate.DROPPED:
        return _why_dropped(outcome, document)
    if outcome.fates[document] == Fate.TRAIN:
        reason, validation = reason_of(outcome, document), outcome.validation
        if validation is not None and document in validation.documents[:1]:
            return "starts in training, and ends in validation", None
        return f"is in training · {reason}" if reason else "is in training", None
    if document in outcome.leaked:
        return "is in validation, and its text is also in training", None
    return "is in validation", None


def _why_dropped(outcome: Outcome, document: int) -> tuple[str, int | None]:
    filtered = outcome.filtered
    step = filtered.removals[filtered.dropped_by[document]].step
    if step.setting == "drop_if":
        return f"is dropped, since {step.value}", None
    if step.setting == "keep_if":
        return f"is dropped, since it fails {step.value}", None
    if step.setting == "decontaminate":
        return f"is dropped, since it overlaps {os.path.basename(step.value)}", None
    other, copies = int(filtered.matched[document]), outcome.first_copies
    is_exact = copies is None or copies[document] == copies[other]
    return f"is dropped as a {'copy' if is_exact else 'near copy'} of", other
