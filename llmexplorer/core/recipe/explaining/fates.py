"""Each document's fate and why, in words, and the documents that share one."""

from typing import Final, Literal

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import Flags, Indices
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import (
    document_lengths,
    document_starts,
)
from llmexplorer.core.recipe.outcome import Fate, Outcome
from llmexplorer.core.recipe.settings import Step

LEAKED: Final = "leaked"
Group = Fate | Step | Literal["leaked"]


def reason_of(outcome: Outcome, document: int) -> str | None:
    """Returns None for a document that is simply kept, and used once."""
    if outcome.fates[document] == Fate.DROPPED:
        return outcome.filtered.reason_of(document).brief
    if outcome.uses is None or outcome.fates[document] != Fate.TRAIN:
        return None
    uses = int(outcome.uses[document])
    cause = "weight" if outcome.recipe.weight else "mix" if outcome.recipe.mix else "budget"
    return None if uses == 1 else f"{cause}: used {uses:,} times"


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


def members_of(outcome: Outcome, group: Group) -> Flags:
    members = np.zeros(len(outcome.fates), np.bool_)
    if isinstance(group, Fate):
        members |= outcome.fates == int(group)
    elif isinstance(group, Step):
        for position, removal in enumerate(outcome.filtered.removals):
            if removal.step == group:
                members |= outcome.filtered.dropped_by == position
    else:
        members[outcome.leaked] = True
    return members


def by_fate(outcome: Outcome, descending: bool) -> Work[Indices]:
    """Sorts training before validation, and then the dropped documents, step by step."""
    yield Progress("Sorting")
    keys = outcome.fates.astype(np.int16) + outcome.filtered.dropped_by.clip(min=0)
    return np.argsort(-keys if descending else keys, kind="stable")


def map_fates(corpus: Corpus, outcome: Outcome, parts: int) -> Work[NDArray[np.float64]]:
    """Returns a row for each `Fate`: its share of each of so many equal parts of the tokens."""
    yield Progress("Mapping the documents")
    if not len(outcome.fates):
        return np.zeros((len(Fate), parts))
    edges = np.linspace(0, len(corpus), parts + 1)
    starts, lengths = map(outcome.cache.remember, (document_starts, document_lengths))
    # The document in which each edge lies, and how far into it.
    holding = starts[1:].searchsorted(edges.astype(np.int64), "right")
    inside = edges - starts[holding]
    fates_there = outcome.fates[holding]
    before = np.zeros((len(Fate), parts + 1))  # how many tokens of each fate precede each edge
    for fate in (Fate.VALIDATION, Fate.DROPPED):
        chosen = np.flatnonzero(outcome.fates == fate.value)
        running = np.append(0, lengths.take(chosen)).cumsum()
        before[fate] = running[chosen.searchsorted(holding)] + inside * (fates_there == fate)
    before[Fate.TRAIN] = edges - before.sum(axis=0)
    held_out = outcome.validation
    if held_out and outcome.fates[held_out.documents[0]] == Fate.TRAIN:  # the cut is inside it
        tokens = held_out.tokens(0)
        tail = edges.clip(tokens.start, tokens.stop) - tokens.start
        before[Fate.VALIDATION] += tail
        before[Fate.TRAIN] -= tail
    shares: NDArray[np.float64] = np.diff(before) * parts / max(1, len(corpus))
    return shares.round(9).clip(0, 1)
