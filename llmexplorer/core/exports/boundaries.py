"""Where documents end, for an export whose end-of-text tokens do not tell.

A templated record is one document, however many such tokens it holds, and even if it has none.
"""

import base64
import zlib
from collections.abc import Iterable

import numpy as np

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.exports.meta import Meta
from llmexplorer.core.sampling.stream import Stream
from llmexplorer.core.sampling.windows import Windows

KEY = "document_lengths"


def describe_side(corpus: Corpus, stream: Stream, side: Windows) -> Meta:
    """Returns a side's place in its stream and, where they are needed, its documents' lengths."""
    description: Meta = {"first_token": side.first_token, "token_count": side.token_count}
    if corpus.facts.is_templated:
        ends = stream.document_ends
        first, stop = ends.searchsorted([side.first_token, side.end_token], "right")
        lengths = np.diff(ends[first:stop], prepend=side.first_token).astype("<i8")
        description[KEY] = base64.b64encode(zlib.compress(lengths.tobytes())).decode()
    return description


def stored_document_ends(sides: Iterable[Meta]) -> Indices | None:
    """Returns the ends of the documents of these sides laid end to end, if they were stored."""
    ends, before = [], 0
    for side in sides:
        if KEY not in side:
            return None
        lengths = np.frombuffer(zlib.decompress(base64.b64decode(side[KEY])), "<i8")
        ends.append(before + np.cumsum(lengths))
        before += side["token_count"]
    return np.concatenate(ends)
