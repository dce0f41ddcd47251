"""The documents sorted by a column. Equal ones keep the order of the corpus."""

import numpy as np

from llmexplorer.core.base.arrays import Indices, blocks
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.cache.results import Array, ResultCache
from llmexplorer.core.columns.column import Column, Strings, Values
from llmexplorer.core.columns.registry import FILE
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import document_starts, text_lengths
from llmexplorer.core.corpus.fields import Type

_OPENING_TOKENS = 20  # that decide the order of the texts


def sorted_documents(
    corpus: Corpus, by: Column, descending: bool, cache: ResultCache | None = None
) -> Work[Indices]:
    """Returns the documents of `corpus` in the order of the column `by`.

    Only `loss` needs the cache, which knows the model.
    """
    cache = cache or ResultCache(corpus)
    yield Progress("Sorting")
    values = yield from _openings(corpus) if by.kind == "text" else by.values(cache)
    if by == FILE and descending:  # this is the order of places, so it turns within a file too
        return order_of(values, False)[::-1]
    return order_of(values, descending)


def order_of(values: Values, descending: bool) -> Indices:
    """Puts numbers before truth values and strings. Documents without a value always go last.

    >>> order_of(Values.of_numbers(np.array([2, np.nan, 7, 2])), descending=True).tolist()
    [2, 0, 3, 1]
    """
    families = np.where(values.types >= Type.TRUTH, values.types, 0).astype(np.int8)
    keys: list[Array] = [values.numbers, families]  # the last decides first
    if len(values.strings.data):
        # A long number's digits are its string, which tells apart those that round to one float.
        is_ranked = (values.types == Type.TEXT) | (np.abs(values.numbers) >= 2**53)
        ranks = values.strings.ranks() * is_ranked
        keys.insert(0, np.where(values.numbers < 0, -ranks, ranks))
    has_value = values.types != Type.LACKING
    keys = [np.where(has_value, -key if descending else key, 0) for key in keys]
    return np.lexsort(
        [*(values.by_document(key, 0) for key in keys), values.by_document(~has_value, True)]
    )


def _openings(corpus: Corpus) -> Work[Values]:
    vocabulary, tokens = corpus.tokenizer.vocabulary, np.asarray(corpus.tokens)
    starts, lengths = document_starts(corpus), text_lengths(corpus)
    text, sizes = bytearray(), np.zeros(len(starts), np.int64)
    offsets = np.arange(_OPENING_TOKENS)
    for block in blocks(range(len(starts)), 8 * _OPENING_TOKENS):
        some = slice(block.start, block.stop)
        ids = tokens.take(starts[some, None] + offsets, mode="clip")
        is_inside = offsets < lengths[some, None]
        text += vocabulary.bytes_of(ids[is_inside])
        sizes[some] = (vocabulary.lengths[ids] * is_inside).sum(axis=1)
        yield Progress("Sorting", block.start, len(starts))
    return Values.of_strings(Strings(np.frombuffer(text, np.uint8), np.append(0, sizes.cumsum())))
