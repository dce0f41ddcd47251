"""What is in a corpus, in numbers."""

import numpy as np

from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.sampling import Indices
from llmexplorer.core.work import Progress, Work

_BLOCK_TOKENS = 1 << 20


def count_tokens(corpus: Corpus) -> Work[Indices]:
    """How often each ID occurs."""
    counts = np.zeros(corpus.tokenizer.n_vocab, np.int64)
    for start in range(0, len(corpus), _BLOCK_TOKENS):
        counts += np.bincount(corpus.tokens[start : start + _BLOCK_TOKENS], minlength=len(counts))
        yield Progress("Counting tokens", start, len(corpus))
    return counts
