"""Where in the corpus each fate lies, coarsely enough to be drawn."""

import numpy as np
from numpy.typing import NDArray

from llmexplorer.core.base.arrays import pieces_of
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.recipe.outcome import Fate, Outcome

_DOCUMENTS_AT_ONCE = 25_000


def map_fates(corpus: Corpus, outcome: Outcome, parts: int) -> Work[NDArray[np.float64]]:
    """Returns a row for each `Fate`: its share of each of so many equal parts of the tokens."""
    edges, ends = np.linspace(0, len(corpus), parts + 1), corpus.tables.document_ends
    before = np.zeros((len(Fate), parts + 1))  # how many tokens of each fate precede each edge
    for block in pieces_of(range(len(outcome.fates)), _DOCUMENTS_AT_ONCE):
        start, stop = corpus.document(block[0]).start, corpus.document(block[-1]).stop
        borders = np.concatenate([[start], ends[block.start : block.stop - 1], [stop]])
        lengths, fates = np.diff(borders), outcome.fates[block.start : block.stop]
        for fate in Fate:
            running = np.append(0, np.cumsum(lengths * (fates == fate)))
            before[fate] += np.interp(edges, borders, running)
        yield Progress("Mapping the documents", block.stop, len(outcome.fates))
    held_out = outcome.validation
    if held_out and outcome.fates[held_out.documents[0]] == Fate.TRAIN:  # the cut is inside it
        tail = edges.clip(held_out.starts[0], held_out.stops[0]) - held_out.starts[0]
        before[Fate.VALIDATION] += tail
        before[Fate.TRAIN] -= tail
    shares: NDArray[np.float64] = np.diff(before) * parts / max(1, len(corpus))
    return shares.round(9).clip(0, 1)
