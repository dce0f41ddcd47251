"""Search and sort a vocabulary."""

from functools import lru_cache

import numpy as np

from llmexplorer.core.base.arrays import Indices
from llmexplorer.core.base.packed import Packed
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
    """The IDs of the tokens that hold `query`, after the token whose ID it is, if any.

    `by` is "id", "text", "length" or "count".
    """
    ids = _packed(vocabulary).containing(query)
    ids = ids[vocabulary.lengths[ids] > 0]
    values = {"length": vocabulary.lengths, "count": counts}.get(by)
    values = _alphabetical_places(vocabulary) if by == "text" else values
    key = ids if values is None else values[ids]
    ids = ids[np.argsort(-key if descending else key, kind="stable")]
    number = int(query) if query.strip().isdecimal() and len(query) < 12 else len(vocabulary)
    if number < len(vocabulary) and vocabulary.pieces[number]:
        return np.append(number, ids[ids != number])
    return ids
