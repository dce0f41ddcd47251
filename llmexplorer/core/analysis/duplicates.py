"""The groups of identical documents, and what their copies cost."""

from dataclasses import dataclass

import numpy as np

from llmexplorer.core.base.arrays import Indices, Records, records
from llmexplorer.core.base.work import Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import text_lengths
from llmexplorer.core.similarity.exact_copies import first_copies

MOST_GROUPS = 100_000  # that are listed; all are counted


@dataclass(frozen=True, eq=False)
class Duplicates:
    """A group's first document is free. The others are extra, and their tokens are its cost."""

    group_count: int
    extra_copies: int
    extra_tokens: int
    # The costliest first: its `first` document, `copies`, `length`, `cost`, and where its
    # documents `start` in `members`. Lengths and costs leave the end-of-text tokens out.
    groups: Records
    members: Indices

    def documents_of(self, group: np.void) -> Indices:
        return self.members[group["start"] :][: group["copies"]]


def find_duplicates(corpus: Corpus) -> Work[Duplicates]:
    """Groups the documents with the same tokens. Empty ones are left out."""
    firsts = yield from first_copies(corpus)
    lengths, counts = text_lengths(corpus), np.bincount(firsts, minlength=len(firsts))
    originals = np.flatnonzero((counts > 1) & (lengths > 0))
    extra = counts[originals] - 1
    costs = extra * lengths[originals]
    chosen = np.argsort(-costs, kind="stable")[:MOST_GROUPS]
    listed = originals[chosen]
    members = np.flatnonzero(np.isin(firsts, listed))
    members = members[np.argsort(firsts[members], kind="stable")]
    groups = records(
        first=listed,
        copies=counts[listed],
        length=lengths[listed],
        cost=costs[chosen],
        start=firsts[members].searchsorted(listed),
    )
    return Duplicates(len(originals), int(extra.sum()), int(costs.sum()), groups, members)
