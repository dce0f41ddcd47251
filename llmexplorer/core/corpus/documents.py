"""Questions about all the documents at once."""

import numpy as np

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.corpus.corpus import Corpus


def document_lengths(corpus: Corpus) -> Indices:
    """Returns each length in tokens, the end-of-text token included."""
    ends = np.append(corpus.tables.document_ends, len(corpus))[: corpus.document_count]
    return np.diff(ends, prepend=0)


def text_lengths(corpus: Corpus) -> Indices:
    """Returns each length in tokens, without the end-of-text token where it ends in one."""
    lengths = document_lengths(corpus)
    ends = corpus.tables.document_ends
    if corpus.facts.is_templated:
        lengths[: len(ends)] -= corpus.tokens[ends - 1] == corpus.tokenizer.end_of_text
    else:
        lengths[: len(ends)] -= 1  # the last may lack one
    return lengths


def document_starts(corpus: Corpus) -> Indices:
    return np.append(0, corpus.tables.document_ends)[: corpus.document_count]
