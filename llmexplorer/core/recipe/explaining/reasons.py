"""Why a document has its fate, in a few words."""

from llmexplorer.core.recipe.filtering import KEPT
from llmexplorer.core.recipe.outcome import Fate, Outcome


def reason_of(outcome: Outcome, document: int) -> str | None:
    """Returns None for a document that is simply kept, and used once."""
    filtered = outcome.filtered
    if filtered.dropped_by[document] == KEPT:
        return _uses_of(outcome, document)
    step = filtered.removals[filtered.dropped_by[document]].step
    matched = int(filtered.matched[document])
    if step.setting == "drop_if":
        return f"drop: {step.value}"
    if step.setting == "keep_if":
        return f"fails keep: {step.value}"
    if step.setting == "decontaminate":
        return f"overlaps {filtered.matched_string(document)}"
    copies = outcome.first_copies
    is_exact = copies is None or copies[document] == copies[matched]
    return f"{'copy' if is_exact else 'near copy'} of {matched:,}"


def _uses_of(outcome: Outcome, document: int) -> str | None:
    if outcome.uses is None or outcome.fates[document] != Fate.TRAIN:
        return None
    uses = int(outcome.uses[document])
    if uses == 1:
        return None
    return f"weight: used {uses:,} times" if uses else "weight: not used"
