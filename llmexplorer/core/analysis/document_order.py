"""The documents sorted by a property or a field. Equal ones keep the order of the corpus."""

from typing import Literal

import numpy as np

from llmexplorer.core.analysis.files import count_files
from llmexplorer.core.analysis.string_ranks import string_ranks
from llmexplorer.core.base.arrays import Indices, blocks
from llmexplorer.core.base.work import Progress, Work
from llmexplorer.core.corpus.corpus import Corpus
from llmexplorer.core.corpus.documents import document_starts, text_lengths
from llmexplorer.core.corpus.fields import CELL, Type

Property = Literal["opening", "tokens", "place"]
_OPENING_TOKENS = 20  # that decide the order of the texts


def by_property(corpus: Corpus, name: Property, descending: bool) -> Work[Indices]:
    if name == "tokens":
        keys = text_lengths(corpus)
    elif name == "opening":
        keys = yield from _opening_ranks(corpus)
    else:
        files = (yield from count_files(corpus)).rows
        name_ranks = np.repeat(files["name_rank"], files["documents"])
        keys = name_ranks * corpus.document_count + np.arange(corpus.document_count)
    return np.argsort(-keys if descending else keys, kind="stable")


def by_field(corpus: Corpus, name: str, descending: bool) -> Work[Indices]:
    """Puts numbers before truth values and texts. Documents that lack the field always go last."""
    column = corpus.column(name)
    rows = corpus.tables.texts["token"].searchsorted(document_starts(corpus), "right") - 1
    rows = rows.clip(max=len(column.cells))  # those past the column's end share one blank row
    cells = np.append(column.cells, np.zeros(1, CELL))[rows]
    kinds, values = cells["type"], cells["number"].copy()
    has_string = (kinds == Type.TEXT) | (kinds == Type.LONG_WHOLE)
    starts = np.append(0, column.cells["text_end"])[rows[has_string]]
    ranks = np.zeros(len(rows), np.int64)
    ranks[has_string] = yield from string_ranks(column.text, starts, cells["text_end"][has_string])
    ranks[values < 0] *= -1  # digits tell apart the long numbers that round to one float
    families = np.where(kinds >= Type.TRUTH, kinds, 0).astype(np.int64)
    is_lacking = kinds == Type.LACKING
    values[is_lacking] = 0
    sign = -1 if descending else 1
    return np.lexsort([sign * ranks, sign * values, sign * families, is_lacking])


def _opening_ranks(corpus: Corpus) -> Work[Indices]:
    vocabulary, tokens = corpus.tokenizer.vocabulary, np.asarray(corpus.tokens)
    starts, lengths = document_starts(corpus), text_lengths(corpus)
    text, sizes = bytearray(), np.zeros(len(starts), np.int64)
    offsets = np.arange(_OPENING_TOKENS)
    for block in blocks(range(len(starts)), 8 * _OPENING_TOKENS):
        some = slice(block.start, block.stop)
        ids = tokens.take(starts[some, None] + offsets, mode="clip")
        is_inside = offsets < lengths[some, None]
        text += b"".join([vocabulary.pieces[each] for each in ids[is_inside].tolist()])
        sizes[some] = (vocabulary.lengths[ids] * is_inside).sum(axis=1)
        yield Progress("Sorting", block.start, len(starts))
    stops = np.cumsum(sizes)
    return (yield from string_ranks(np.frombuffer(text, np.uint8), stops - sizes, stops))
