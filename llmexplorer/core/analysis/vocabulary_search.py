"""Search and sort a vocabulary."""

from functools import lru_cache

import numpy as np

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.bulk.packed import Packed
from llmexplorer.core.tokenizers.vocabulary import Vocabulary


@lru_cache(2)
def _packed(vocabulary: Vocabulary) -> Packed:
    return Packed(vocabulary.pieces)


@lru_cache(2)
def _alphabetical_places(vocabulary: Vocabulary) -> Indices:
    heads = np.array([piece.lstrip(b" ").lower() for piece in vocabulary.pieces], "S16")
    return np.argsort(np.argsort(heads, kind="stable"))


def look_up(
    vocabulary: Vocabulary, query: str, by: str, descending: bool, counts: Indices | None
) -> Indices:
    """Returns the IDs of the tokens that hold `query`, after the token whose ID it is, if any.

    `by` is "id", "text", "length" or "count".
    """
    ids = _packed(vocabulary).containing(query)
    ids = ids[vocabulary.lengths[ids] > 0]
    if by == "text":
        key = _alphabetical_places(vocabulary)[ids]
    elif by == "length":
        key = vocabulary.lengths[ids]
    elif by == "count" and counts is not None:
        key = counts[ids]
    else:
        key = ids
    ids = ids[np.argsort(-key if descending else key, kind="stable")]
    if query.strip().isdecimal() and len(query) < 12:
        named = int(query)
        if named < len(vocabulary) and vocabulary.pieces[named]:
            return np.append(named, ids[ids != named])
    return ids
