"""Questions about all the documents at once."""

from bisect import bisect_left

import numpy as np

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.sampling.sliding import Windows

_BLOCK_DOCUMENTS = 1 << 18


def document_lengths(corpus: Corpus) -> Indices:
    """In tokens, the end-of-text token included."""
    ends = np.append(corpus.tables.document_ends, len(corpus))[: corpus.document_count]
    return np.diff(ends, prepend=0)


def count_crossing_windows(corpus: Corpus, windows: Windows) -> Work[int]:
    """The windows that reach into a second document: those with an end-of-text token as input."""
    ends, spec = corpus.tables.document_ends, windows.spec
    count = counted_up_to = 0
    first, last = bisect_left(ends, windows.first_token + 1), bisect_left(ends, windows.end_token)
    for start in range(first, last, _BLOCK_DOCUMENTS):
        offsets = ends[start : min(start + _BLOCK_DOCUMENTS, last)] - 1 - windows.first_token
        # As `Windows.holding`, for all of them at once, and leaving out what is counted already.
        stops = np.minimum(offsets // spec.stride + 1, windows.count)
        starts = (offsets - spec.max_length) // spec.stride + 1
        starts = np.maximum(starts, np.append(counted_up_to, stops[:-1]))
        count, counted_up_to = count + int(np.maximum(0, stops - starts).sum()), int(stops[-1])
        yield Progress("Counting windows", start, last)
    return count
