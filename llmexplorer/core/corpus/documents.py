"""Questions about all the documents at once."""

import numpy as np

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.corpus.corpus import Corpus


def document_lengths(corpus: Corpus) -> Indices:
    """Returns each length in tokens, the end-of-text token included."""
    ends = np.append(corpus.tables.document_ends, len(corpus))[: corpus.document_count]
    return np.diff(ends, prepend=0)
