"""The documents that share something under a recipe: a fate, a step, or a leak."""

from typing import Final, Literal

import numpy as np

from llmexplorer.core.base.arrays import Flags, Indices
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.recipe.outcome import Fate, Outcome
from llmexplorer.core.recipe.settings import Step

LEAKED: Final = "leaked"
Group = Fate | Step | Literal["leaked"]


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
