"""Why a document has its fate, in a few words or in a sentence."""

from llmexplorer.core.recipe.outcome import Fate, Outcome


def reason_of(outcome: Outcome, document: int) -> str | None:
    """Returns None for a document that is simply kept, and used once."""
    if outcome.fates[document] == Fate.DROPPED:
        return outcome.filtered.reason_of(document).brief
    if outcome.uses is None or outcome.fates[document] != Fate.TRAIN:
        return None
    uses = int(outcome.uses[document])
    if uses == 1:
        return None
    return f"weight: used {uses:,} times" if uses else "weight: not used"


def fate_sentence(outcome: Outcome, document: int) -> tuple[str, int | None]:
    """Returns words to follow "Document 12", and the document that they end with, if any."""
    if outcome.fates[document] == Fate.DROPPED:
        dropped = outcome.filtered.reason_of(document)
        return dropped.sentence, dropped.original
    if outcome.fates[document] == Fate.TRAIN:
        reason, validation = reason_of(outcome, document), outcome.validation
        if validation is not None and document in validation.documents[:1]:
            return "starts in training, and ends in validation", None
        return f"is in training · {reason}" if reason else "is in training", None
    if document in outcome.leaked:
        return "is in validation, and its text is also in training", None
    return "is in validation", None
